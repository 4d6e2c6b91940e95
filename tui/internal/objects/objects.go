// Package objects is the screen that lists the objects of one cluster, or those
// of the whole fleet with equal drift grouped.
package objects

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/detail"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/fields"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/repair"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

type keyMap struct {
	open, yaml, fields, repair, repairAll, undo, all, expand, mark, copy, unmark key.Binding
	sort                                                                         list.SortKeys
}

// Model is the screen.
type Model struct {
	env  *screen.Env
	keys keyMap
	// cluster is empty for the whole fleet.
	cluster string
	// origin, if it is set, is the only source whose objects are listed.
	origin state.Origin

	all, grouped bool
	filter       filter.Filter
	marks        map[state.Key]bool

	list    *list.List[row]
	worker  screen.Worker[[]row]
	listed  *state.Snapshot
	preview show.Preview
}

// New returns the screen for a cluster or, given no name, for the fleet.
func New(env *screen.Env, cluster string) *Model {
	m := &Model{env: env, cluster: cluster, grouped: cluster == "", marks: map[state.Key]bool{}, keys: keyMap{
		open:      screen.Bind("enter", "diff", "enter", "d"),
		yaml:      screen.Bind("y", "YAML", "y"),
		repair:    env.RepairKey("r", "repair"),
		repairAll: env.RepairKey("R", "repair all listed"),
		undo:      env.UndoKey(),
		fields:    env.FieldsKey(),
		all:       screen.Bind("a", "all/drifted", "a", "ctrl+z"),
		expand:    screen.Bind("e", "expand/group", "e"),
		mark:      screen.Bind("space", "mark", "space"),
		copy:      screen.Bind("c", "copy name", "c"),
		unmark:    screen.Bind("u", "clear marks", "u", "esc", `ctrl+\`),
		sort:      list.NewSortKeys(byState, byCluster, byKind, byName, byAge),
	}}
	m.keys.expand.SetEnabled(m.grouped)
	m.list = list.New(list.Table[row]{
		Columns: columns(),
		Cells:   m.cells,
		Same:    func(selected, r row) bool { return succeeds(selected, r, m.grouped) },
		Marked:  m.marked,
	}, byState)
	return m
}

// Of returns the screen for all objects of one source, in the whole fleet.
func Of(env *screen.Env, origin state.Origin) *Model {
	m := New(env, "")
	m.origin, m.all = origin, true
	return m
}

// Name implements screen.Screen.
func (m *Model) Name() string {
	if m.origin.Reconciler != "" {
		return m.origin.String()
	}
	if m.cluster == "" {
		return "Objects"
	}
	return m.env.Snapshot.Label(m.cluster)
}

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding {
	k := m.keys
	return slices.Concat([]key.Binding{k.open, k.repair, k.mark, k.all, k.undo, k.fields, k.expand, k.yaml, k.repairAll, k.copy}, k.sort.Keys(), []key.Binding{k.unmark})
}

// Filter implements screen.Filterer.
func (m *Model) Filter() string { return m.filter.String() }

// SetFilter implements screen.Filterer.
func (m *Model) SetFilter(text string) tea.Cmd {
	m.filter = filter.Parse(text)
	return m.relist()
}

// Refresh implements screen.Screen.
func (m *Model) Refresh() tea.Cmd {
	if m.listed == m.env.Snapshot {
		return nil
	}
	return m.relist()
}

func (m *Model) clusters() []*state.Cluster {
	if m.cluster == "" {
		return m.env.Snapshot.Clusters
	}
	if cluster := m.env.Snapshot.Cluster(m.cluster); cluster != nil {
		return []*state.Cluster{cluster}
	}
	return nil
}

func (m *Model) relist() tea.Cmd {
	m.listed = m.env.Snapshot
	q := query{clusters: m.clusters(), origin: m.origin, all: m.all, grouped: m.grouped, filter: m.filter, order: m.list.Order}
	return m.worker.Do(q.size(), q.rows, m.list.SetRows)
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	selected, ok := m.list.Selected()
	switch k := m.keys; {
	case key.Matches(msg, k.all):
		m.all = !m.all
		return m.relist(), true
	case key.Matches(msg, k.expand):
		m.grouped = !m.grouped
		return m.relist(), true
	case k.sort.Press(msg, &m.list.Order):
		return m.relist(), true
	case key.Matches(msg, k.unmark) && len(m.marks) > 0:
		clear(m.marks)
	case key.Matches(msg, k.repair) && len(m.marks) > 0:
		return repair.Ask(m.env, m.markedItems(), func() { clear(m.marks) }), true
	case key.Matches(msg, k.repair):
		return repair.Ask(m.env, selected, nil), true
	case key.Matches(msg, k.repairAll):
		return repair.Ask(m.env, slices.Concat(m.list.Rows()...), func() { clear(m.marks) }), true
	case key.Matches(msg, k.undo) && m.cluster != "":
		return repair.AskUndo(m.env, m.cluster), true
	case key.Matches(msg, k.undo):
		return repair.AskUndoOf(m.env, selected), true
	case !ok:
		return nil, false
	case key.Matches(msg, k.fields):
		return fields.Open(m.env, selected[0]), true
	case key.Matches(msg, k.open):
		return m.env.Open(detail.New(m.env, selected, detail.Diff)), true
	case key.Matches(msg, k.yaml):
		return m.env.Open(detail.New(m.env, selected, detail.Live)), true
	case key.Matches(msg, k.mark):
		m.toggleMark(selected)
		m.list.Down()
	case key.Matches(msg, k.copy):
		return m.env.Copy(selected[0].Name, selected[0].Name), true
	default:
		return nil, m.list.Press(msg)
	}
	return nil, true
}

func (m *Model) marked(r row) bool {
	return len(m.marks) > 0 && slices.ContainsFunc(r, func(item state.Item) bool { return m.marks[item.Key] })
}

func (m *Model) toggleMark(r row) {
	marked := m.marked(r)
	for _, item := range r {
		if marked {
			delete(m.marks, item.Key)
		} else {
			m.marks[item.Key] = true
		}
	}
}

// markedItems includes those that a filter hides. The confirmation lists them all.
func (m *Model) markedItems() []state.Item {
	var items []state.Item
	for _, cluster := range m.clusters() {
		for _, item := range cluster.Faults {
			if m.marks[item.Key] {
				items = append(items, item)
			}
		}
	}
	return items
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	width, height := m.env.Width, m.env.Height
	title, scope := ui.Heading.Text("All clusters"), "drifted objects"
	if m.origin.Reconciler != "" {
		title = ui.Heading.Text(m.origin.String())
	}
	if m.all {
		scope = "all objects"
	}
	if m.cluster == "" && !m.grouped {
		scope += ", ungrouped"
	}
	var notes []ui.Line
	var warnings []report.Warning
	if m.cluster != "" {
		title = ui.Heading.Text(m.env.Snapshot.FullName(m.cluster))
		if cluster := m.env.Snapshot.Cluster(m.cluster); cluster != nil {
			notes, warnings = show.ClusterNotes(cluster.Cluster, width), cluster.Warnings
		}
	}
	top := ui.Pane{
		Title: ui.Dotted(title, ui.Plain.Text(scope), show.Filter(m.filter)),
		Info:  ui.Dotted(show.Marks(len(m.marks)), m.list.Position()),
	}
	selected, ok := m.list.Selected()
	if !ok {
		notes = append(notes, show.Warnings(warnings[:min(len(warnings), height)], width)...)
		top.Body = append(ui.Clip(notes, height-3, ""), ui.Center(width, height-len(notes), m.empty()...)...)
		return []ui.Pane{top}
	}
	if len(warnings) > 0 {
		top.Info = ui.Dotted(ui.Warn.Text("▲ "+show.Count(len(warnings), "warning")), top.Info)
	}
	if len(notes) > 0 {
		top.Body = append(ui.Clip(notes, 3, "d on the cluster shows more"), nil)
	}
	listHeight, paneHeight := m.list.Split(height - len(top.Body))
	top.Body = append(top.Body, m.list.View(width, listHeight)...)
	if paneHeight == 0 {
		return []ui.Pane{top}
	}
	return []ui.Pane{top, m.previewPane(selected, paneHeight)}
}

func (m *Model) previewPane(r row, height int) ui.Pane {
	pane := ui.Pane{Title: show.ID(r[0].ObjectID), Info: ui.Dim.Textf("%s cluster", r[0].Server)}
	if source := show.Source(r[0].Object); source != nil {
		pane.Info = source
	}
	if len(r) > 1 {
		const named = 40 // More do not fit on a line.
		var names []string
		for _, item := range r[:min(len(r), named)] {
			names = append(names, m.env.Snapshot.Label(item.Cluster))
		}
		same := "The same change on %d clusters: "
		if !r[0].State.Drifted() {
			same = "The same on %d clusters: "
		}
		pane.Title = show.ID(r[0].CommonID())
		pane.Body = []ui.Line{ui.Cat(ui.Strong.Textf(same, len(r)), ui.Plain.Text(strings.Join(names, ", ")))}
	}
	pane.Body = append(pane.Body, m.preview.Lines(r[0].Object, fielddiff.Of(r[0].Object), m.env.Width, height-len(pane.Body), m.env.Now())...)
	return pane
}

func (m *Model) empty() []ui.Line {
	clusters := m.clusters()
	var objects, pending, unchecked int
	for _, cluster := range clusters {
		objects += len(cluster.Items)
		if cluster.State == report.ClusterPending {
			pending++
		}
		if cluster.State != report.ClusterInSync {
			unchecked++
		}
	}
	switch {
	case m.cluster != "" && len(clusters) == 0:
		return []ui.Line{ui.Strong.Text("This cluster has left the fleet")}
	case m.filter.String() != "" && !m.worker.Busy():
		return show.NoMatch(m.filter)
	case m.worker.Busy() || objects == 0 && (pending > 0 || !m.env.Snapshot.Discovered):
		return []ui.Line{ui.Dim.Text("Checking…")}
	case m.origin.Reconciler != "":
		return []ui.Line{ui.Strong.Text("No object of this source is listed"), ui.Dim.Text("a switches between all and the drifted")}
	case objects == 0:
		return []ui.Line{ui.Strong.Text("No object was checked")}
	case unchecked > 0:
		return []ui.Line{
			ui.Strong.Textf("No drift in the %s checked", show.Count(objects, "object")),
			ui.Warn.Textf("▲ %s not checked in full", show.Count(unchecked, "cluster")),
		}
	}
	return []ui.Line{ui.Good.Textf("✓ No drift in the %s checked", show.Count(objects, "object")), ui.Dim.Text("a lists them")}
}
