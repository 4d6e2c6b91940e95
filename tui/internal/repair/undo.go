package repair

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// An undoScreen plans how to take back a cluster's last repair, asks, and says what came of it.
type undoScreen struct {
	env     *screen.Env
	keys    keyMap
	pager   *pager.Pager
	cluster string

	phase phase
	// undo is nil until the plan is there.
	undo *report.UndoPlan
	// shown is the plan, and then the outcome.
	shown      *report.Cluster
	summary    []ui.Line
	drawnWidth int
}

// AskUndo opens a confirmation for taking back the last repair of a cluster.
func AskUndo(env *screen.Env, cluster string) tea.Cmd {
	u := &undoScreen{env: env, cluster: cluster, pager: pager.New(), keys: keyMap{
		confirm: screen.Bind("y", "undo", "y", "Y"),
		cancel:  screen.Bind("n", "cancel", "n", "N", "esc", "q"),
		close:   screen.Bind("enter", "close", "enter", "esc", "q"),
	}}
	var err error
	planning := screen.Go(func() (undo report.UndoPlan) {
		undo, err = env.PlanUndo(env.Context, cluster)
		return undo
	}, func(undo report.UndoPlan) tea.Cmd { return u.planned(undo, err) })
	return tea.Batch(env.Open(u), planning)
}

func (u *undoScreen) planned(undo report.UndoPlan, err error) tea.Cmd {
	switch {
	case u.phase != asking:
		// The user has left meanwhile.
		return nil
	case err != nil:
		u.env.Flash(ui.Warn.Text("Nothing to undo: " + err.Error()))
		return u.env.Back()
	case len(u.planOf(undo.Plan).writes) == 0:
		u.undo = &undo
		return u.show(reporting, undo.Plan)
	default:
		u.undo = &undo
		return u.show(asking, undo.Plan)
	}
}

func (u *undoScreen) planOf(cluster *report.Cluster) plan {
	items := make([]state.Item, len(cluster.Objects))
	for i := range cluster.Objects {
		items[i] = state.NewItem(u.cluster, &cluster.Objects[i])
	}
	return newPlan(items)
}

func (u *undoScreen) show(next phase, cluster *report.Cluster) tea.Cmd {
	u.phase, u.shown, u.drawnWidth, u.pager = next, cluster, 0, pager.New()
	return u.Refresh()
}

func (u *undoScreen) Name() string { return "Undo" }
func (u *undoScreen) Modal()       {}

func (u *undoScreen) Keys() []key.Binding {
	return [][]key.Binding{asking: {u.keys.confirm, u.keys.cancel}, running: nil, reporting: {u.keys.close}}[u.phase]
}

func (u *undoScreen) Refresh() tea.Cmd {
	c := canvas{u.env.Snapshot, u.env.Width, u.env.Now()}
	if u.shown == nil || u.drawnWidth == c.width {
		return nil
	}
	u.drawnWidth = c.width
	p, repair := u.planOf(u.shown), u.undo.Repair
	var d drawing
	if u.phase == reporting {
		restored := u.shown.Summary().Repaired
		d = drawing{ui.Hang(nil, ui.Strong.Textf("Restored %s", show.Count(restored, "object")), c.width), c.drawStays(slices.Concat(p.writes, p.stays))}
	} else {
		d = c.drawPlan("Restore", p)
	}
	about := ui.Dim.Textf("Repair %s, by %s, %s ago", repair.ID, repair.Origin, duration.HumanDuration(c.now.Sub(repair.Time)))
	u.summary = slices.Concat(d.summary, ui.Hang(nil, about, c.width))
	for _, note := range slices.Concat(u.shown.Errors, u.shown.Skipped) {
		d.details = append(d.details, ui.Hang(ui.Bad.Text("✗ "), ui.Bad.Text(note.Message), c.width)...)
	}
	u.pager.SetLines(append(d.details, show.Warnings(u.shown.Warnings, c.width)...))
	return nil
}

func (u *undoScreen) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	switch {
	case u.phase == asking && key.Matches(msg, u.keys.confirm) && u.undo != nil:
		u.phase = running
		return screen.Go(func() *report.Cluster { return u.undo.CarryOut(u.env.Context) }, u.finish), true
	case u.phase == asking && key.Matches(msg, u.keys.cancel), u.phase == reporting && key.Matches(msg, u.keys.close):
		u.phase = reporting
		return u.env.Back(), true
	}
	return nil, u.pager.Press(msg)
}

func (u *undoScreen) finish(outcome *report.Cluster) tea.Cmd {
	if outcome.State != report.ClusterInSync {
		return u.show(reporting, outcome)
	}
	u.env.Flash(ui.Good.Textf("✓ Restored %s", show.Count(outcome.Summary().Repaired, "object")))
	return u.env.Back()
}

func (u *undoScreen) View() []ui.Pane {
	top, below := ui.Pane{Title: ui.Heading.Text("Undo the last repair"), Body: u.summary}, "What is written"
	switch {
	case u.undo == nil:
		top.Body = []ui.Line{ui.Dim.Text("Preparing the plan…")}
	case u.phase == asking:
		top.Body = slices.Concat(top.Body, []ui.Line{nil, show.Answers("undo")})
	case u.phase == running:
		top.Body = slices.Concat(top.Body, []ui.Line{nil, ui.Dim.Text("Restoring…")})
	default:
		below = "Not restored"
	}
	return []ui.Pane{top, {Title: ui.Strong.Text(below), Info: u.pager.Position(), Body: u.pager.View(u.env.Height - len(top.Body) - 1)}}
}

// AskUndoOf is AskUndo for the cluster of a row. A filter or a repair may have left none.
func AskUndoOf(env *screen.Env, row []state.Item) tea.Cmd {
	if len(row) == 0 {
		return askUndoOfLatest(env)
	}
	if len(row) > 1 {
		env.Flash(ui.Warn.Text("Nothing to undo: this row is on several clusters; an undo is of one"))
		return nil
	}
	return AskUndo(env, row[0].Cluster)
}

// askUndoOfLatest takes the only cluster, or else the one that was repaired last.
func askUndoOfLatest(env *screen.Env) tea.Cmd {
	if len(env.Snapshot.Clusters) == 1 {
		return AskUndo(env, env.Snapshot.Clusters[0].Name)
	}
	for _, event := range slices.Backward(env.Store.Snapshot().Events) {
		if event.Type == report.EventRepaired {
			return AskUndo(env, event.Cluster)
		}
	}
	env.Flash(ui.Warn.Text("Nothing to undo: no cluster is selected, and none has been repaired here"))
	return nil
}
