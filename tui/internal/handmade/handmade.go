// Package handmade is the screen that lists the objects that people made and no
// source accounts for, the dangerous first.
package handmade

import (
	"cmp"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

type row struct {
	*report.Warning

	cluster string
}

func (r row) risk() string {
	if r.Level == report.LevelError {
		return "Dangerous"
	}
	return "Ordinary"
}

// Model is the screen.
type Model struct {
	env        *screen.Env
	open, copy key.Binding
	list       *list.List[row]
	filter     filter.Filter
	worker     screen.Worker[[]row]
	listed     *state.Snapshot
}

// New returns the screen.
func New(env *screen.Env) *Model {
	m := &Model{env: env, open: screen.Bind("enter", "manifest", "enter"), copy: screen.Bind("c", "copy name", "c")}
	m.open.SetEnabled(env.Answers.Export != nil)
	m.list = list.New(list.Table[row]{
		Columns: []list.Column{
			{Title: "RISK"}, {Title: "CLUSTER", Min: 10, Spare: 2}, {Title: "KIND", Min: 18}, {Title: "NAMESPACE", Min: 12, Spare: 3},
			{Title: "NAME", Min: 16}, {Title: "MADE BY", Min: 14}, {Title: "AGE", Right: true, Spare: 1},
		},
		Cells: m.cells,
		Same:  func(selected, r row) bool { return selected.cluster == r.cluster && selected.Object == r.Object },
	}, "RISK")
	return m
}

func (m *Model) cells(r row) []ui.Line {
	risk := ui.Dim.Text("  " + r.risk())
	if r.Level == report.LevelError {
		risk = ui.Bad.Text("▲ " + r.risk())
	}
	return []ui.Line{
		risk, ui.Plain.Text(m.env.Snapshot.Label(r.cluster)), ui.Plain.Text(r.Object.Kind), ui.Dim.Text(r.Object.Namespace),
		show.Name(r.Object), ui.Who.Text(r.Manager), ui.Dim.Text(show.Age(r.Time, m.env.Now())),
	}
}

// Name implements screen.Screen.
func (m *Model) Name() string { return "Hand-made" }

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding { return []key.Binding{m.open, m.copy} }

// Filter implements screen.Filterer.
func (m *Model) Filter() string { return m.filter.String() }

// SetFilter implements screen.Filterer.
func (m *Model) SetFilter(text string) tea.Cmd {
	m.filter, m.listed = filter.Parse(text), nil
	return m.Refresh()
}

// Refresh implements screen.Screen.
func (m *Model) Refresh() tea.Cmd {
	snapshot, f := m.env.Snapshot, m.filter
	if m.listed == snapshot {
		return nil
	}
	m.listed = snapshot
	return m.worker.Do(snapshot.Counts.Warnings, func() []row { return rows(snapshot, f) }, m.list.SetRows)
}

func rows(snapshot *state.Snapshot, f filter.Filter) []row {
	var all []row
	for _, cluster := range snapshot.Clusters {
		if !f.Selects(cluster.Labels) {
			continue
		}
		for i := range cluster.Warnings {
			r := row{&cluster.Warnings[i], cluster.Name}
			if r.ID == report.WarningHandMade && f.Matches(func() []string {
				return []string{r.risk(), cluster.Name, cluster.DisplayName, r.Object.Kind, r.Object.Name, r.Manager, r.Message}
			}) {
				all = append(all, r)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b row) int { return cmp.Compare(a.risk(), b.risk()) })
	return all
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	switch selected, ok := m.list.Selected(); {
	case ok && key.Matches(msg, m.open):
		return openManifest(m.env, selected), true
	case ok && key.Matches(msg, m.copy):
		return m.env.Copy(selected.Object.Name, selected.Object.Name), true
	}
	return nil, m.list.Press(msg)
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	width, height := m.env.Width, m.env.Height
	top := ui.Pane{Title: ui.Dotted(ui.Heading.Text("Made by hand"), show.Filter(m.filter)), Info: m.list.Position()}
	selected, ok := m.list.Selected()
	if !ok {
		top.Body = ui.Center(width, height, show.NoRows(m.filter, m.worker.Busy() || m.env.Snapshot.Loading(), "No hand-made object was found")...)
		return []ui.Pane{top}
	}
	listHeight, paneHeight := m.list.Split(height)
	top.Body = m.list.View(width, listHeight)
	if paneHeight == 0 {
		return []ui.Pane{top}
	}
	return []ui.Pane{top, {
		Title: show.ID(selected.Object), Info: ui.Dim.Text(m.env.Snapshot.Label(selected.cluster)),
		Body: ui.Hang(nil, ui.Plain.Text(selected.Message), width),
	}}
}
