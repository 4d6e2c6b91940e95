// Package clusters is the screen that lists the fleet, worst first.
package clusters

import (
	"maps"
	"math"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/repair"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

type keyMap struct {
	open, repair, undo, mark, all, describe, copy, unmark key.Binding
	sort                                                  list.SortKeys
}

// Model is the screen.
type Model struct {
	env     *screen.Env
	keys    keyMap
	list    *list.List[*state.Cluster]
	filter  filter.Filter
	marks   map[state.Key]bool
	summary summary

	faultsOnly bool
	// settled is set by the first key, or when all clusters have answered. Until
	// then nothing is chosen, and the cursor stays on the worst cluster.
	settled bool
}

// New returns the screen.
func New(env *screen.Env) *Model {
	m := &Model{env: env, marks: map[state.Key]bool{}, keys: keyMap{
		open:     screen.Bind("enter", "objects", "enter"),
		repair:   env.RepairKey("r", "repair"),
		undo:     env.UndoKey(),
		mark:     screen.Bind("space", "mark", "space"),
		all:      screen.Bind("a", "all/faults", "a", "ctrl+z"),
		describe: screen.Bind("d", "describe", "d"),
		copy:     screen.Bind("c", "copy name", "c"),
		unmark:   screen.Bind("u", "clear marks", "u", "esc", `ctrl+\`),
		sort:     list.NewSortKeys(byState, byName, byDrift),
	}}
	m.list = list.New(list.Table[*state.Cluster]{
		Columns: columns(),
		Cells:   m.cells,
		Same:    func(selected, c *state.Cluster) bool { return selected.Key == c.Key },
		Marked:  func(c *state.Cluster) bool { return m.marks[c.Key] },
	}, byState)
	return m
}

// Name implements screen.Screen.
func (m *Model) Name() string { return "Clusters" }

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding {
	k := m.keys
	return slices.Concat([]key.Binding{k.open, k.repair, k.mark, k.describe, k.undo, k.all, k.copy}, k.sort.Keys(), []key.Binding{k.unmark})
}

// Filter implements screen.Filterer.
func (m *Model) Filter() string { return m.filter.String() }

// SetFilter implements screen.Filterer.
func (m *Model) SetFilter(text string) tea.Cmd {
	m.filter = filter.Parse(text)
	return m.Refresh()
}

// Refresh implements screen.Screen.
func (m *Model) Refresh() tea.Cmd {
	rows := slices.DeleteFunc(slices.Clone(m.env.Snapshot.Clusters), func(c *state.Cluster) bool {
		return m.faultsOnly && c.State == report.ClusterInSync && c.Counts.Warnings == 0 ||
			!m.filter.Selects(c.Labels) || !m.filter.Matches(func() []string { return searchFields(c) })
	})
	order := m.list.Order
	slices.SortFunc(rows, func(a, b *state.Cluster) int { return order.Apply(m.compare(order.Column, a, b)) })
	m.list.SetRows(rows)
	if !m.settled {
		m.list.Top()
		m.settled = len(rows) > 0 && !m.env.Snapshot.Loading()
	}
	return nil
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	selected, ok := m.list.Selected()
	m.settled = m.settled || ok
	switch k := m.keys; {
	case key.Matches(msg, k.all):
		m.faultsOnly = !m.faultsOnly
		return m.Refresh(), true
	case k.sort.Press(msg, &m.list.Order):
		return m.Refresh(), true
	case key.Matches(msg, k.unmark) && len(m.marks) > 0:
		clear(m.marks)
	case key.Matches(msg, k.repair) && len(m.marks) > 0:
		return repair.Ask(m.env, m.markedFaults(), func() { clear(m.marks) }), true
	case key.Matches(msg, k.undo) && !ok:
		return repair.AskUndoOf(m.env, nil), true
	case !ok:
		return nil, false
	case key.Matches(msg, k.repair):
		return repair.Ask(m.env, selected.Faults, nil), true
	case key.Matches(msg, k.undo):
		return repair.AskUndo(m.env, selected.Name), true
	case key.Matches(msg, k.open):
		return m.env.Open(objects.New(m.env, selected.Name)), true
	case key.Matches(msg, k.describe):
		return m.env.Open(pager.NewPage(m.env, m.env.Snapshot.Label(selected.Name), func() []ui.Line { return m.describe(selected) })), true
	case key.Matches(msg, k.mark):
		if m.marks[selected.Key] {
			delete(m.marks, selected.Key)
		} else {
			m.marks[selected.Key] = true
		}
		m.list.Down()
	case key.Matches(msg, k.copy):
		return m.env.Copy(selected.Name, selected.Name), true
	default:
		return nil, m.list.Press(msg)
	}
	return nil, true
}

func (m *Model) markedFaults() []state.Item {
	var items []state.Item
	for _, cluster := range m.env.Snapshot.Clusters {
		if m.marks[cluster.Key] {
			items = append(items, cluster.Faults...)
		}
	}
	return items
}

func (m *Model) describe(c *state.Cluster) []ui.Line {
	if latest := m.env.Snapshot.Cluster(c.Name); latest != nil {
		c = latest
	}
	width := m.env.Width
	lines := []ui.Line{ui.Join(ui.Space(2), show.ClusterState(c.Cluster), m.name(c), facts(c)), nil}
	lines = append(lines, m.summary.lines(c, width, math.MaxInt32, m.env.Now())...)
	if len(c.Labels) > 0 {
		lines = append(lines, nil, ui.Strong.Text("Labels"))
	}
	for _, label := range slices.Sorted(maps.Keys(c.Labels)) {
		lines = append(lines, ui.Cat(ui.Accent.Text(label), ui.Plain.Text("="+c.Labels[label])).Wrap(width)...)
	}
	if notes := show.FleetNotes(m.env.Snapshot.Status, width); len(notes) > 0 {
		lines = append(append(lines, nil, ui.Strong.Text("The whole fleet")), notes...)
	}
	return lines
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	width, height := m.env.Width, m.env.Height
	var scope ui.Line
	if m.faultsOnly {
		scope = ui.Plain.Text("faults only")
	}
	top := ui.Pane{
		Title: ui.Dotted(ui.Heading.Text("Clusters"), scope, show.Filter(m.filter)),
		Info:  ui.Dotted(show.Marks(len(m.marks)), m.list.Position()),
	}
	notes := show.FleetNotes(m.env.Snapshot.Status, width)
	selected, ok := m.list.Selected()
	if !ok {
		top.Body = append(ui.Clip(notes, height-3, ""), ui.Center(width, height-len(notes), m.empty()...)...)
		return []ui.Pane{top}
	}
	if len(notes) > 0 {
		top.Body = append(ui.Clip(notes, 3, "d shows more"), nil)
	}
	listHeight, paneHeight := m.list.Split(height - len(top.Body))
	top.Body = append(top.Body, m.list.View(width, listHeight)...)
	if paneHeight == 0 {
		return []ui.Pane{top}
	}
	body := ui.Clip(m.summary.lines(selected, width, paneHeight, m.env.Now()), paneHeight, "d shows more")
	return []ui.Pane{top, {Title: m.name(selected), Info: facts(selected), Body: body}}
}

func (m *Model) empty() []ui.Line {
	switch snapshot := m.env.Snapshot; {
	case !snapshot.Discovered:
		return []ui.Line{ui.Dim.Text("Looking for clusters…")}
	case len(snapshot.Clusters) == 0:
		return []ui.Line{ui.Strong.Text("No clusters"), ui.Dim.Text("New ones appear here as they are found")}
	case m.filter.String() != "":
		return show.NoMatch(m.filter)
	}
	return []ui.Line{ui.Good.Text("✓ Every cluster is in sync"), ui.Dim.Text("a lists them")}
}
