// Package detail is the screen for one object: its changed fields, its diff, its
// YAML and the fields that others own.
package detail

import (
	"context"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/fields"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/repair"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Tab is one of the views of an object.
type Tab int

// The tabs.
const (
	Diff Tab = iota
	Live
	Desired
	Others
	tabs
)

const (
	defaultContext = 3
	// wholeObject is more lines than any object has.
	wholeObject = 1 << 24
	// sideBySideWidth is the width from which the diff starts side by side.
	sideBySideWidth = 150
)

type keyMap struct {
	repair, repairAll, undo, fields, nextTab, previousTab, diff, yaml, others key.Binding
	side, full, more, less, next, previous, copy, reload, rule                key.Binding
}

// Model is the screen.
type Model struct {
	*pager.Pager

	env  *screen.Env
	keys keyMap
	// group holds the same drift on one or more clusters; member is the one shown.
	group  []state.Item
	member int

	// watched is what watch mode last said of the object, and shown what is on the screen.
	watched version
	shown   *document
	// cancel ends the read that is under way, if there is one.
	cancel context.CancelFunc

	// rule is the number of the selected ignore rule, from 1; zero for none.
	rule int

	tab     Tab
	context int
	full    bool
	// flipped turns around the layout that the width suggests.
	flipped bool
	painter screen.Worker[page]
	drawn   view
}

type version struct {
	listed   bool
	state    report.ObjectState
	revision uint64
}

// New returns the screen for the first of some items with equal drift.
func New(env *screen.Env, group []state.Item, tab Tab) *Model {
	m := &Model{Pager: pager.New(), env: env, group: group, tab: tab, context: defaultContext, keys: keyMap{
		repair:      env.RepairKey("r", "repair"),
		undo:        env.UndoKey(),
		fields:      env.FieldsKey(),
		repairAll:   env.RepairKey("R", "repair all"),
		nextTab:     screen.Bind("tab", "next tab", "tab", "right", "l"),
		previousTab: screen.Bind("shift+tab", "previous tab", "shift+tab", "left", "h"),
		diff:        screen.Bind("d", "diff", "d"),
		yaml:        screen.Bind("y", "YAML", "y"),
		others:      screen.Bind("o", "others' fields", "o"),
		side:        screen.Bind("s", "side by side", "s"),
		full:        screen.Bind("f", "full", "f"),
		more:        screen.Bind("}", "more context", "}"),
		less:        screen.Bind("{", "less context", "{"),
		next:        screen.Bind("]", "next cluster", "]"),
		previous:    screen.Bind("[", "previous cluster", "["),
		copy:        screen.Bind("c", "copy", "c"),
		rule:        screen.Bind("i", "ignore rule", "i"),
		reload:      screen.Bind("ctrl+r", "read again", "ctrl+r"),
	}}
	m.Next.SetHelp("n", "next hunk or match")
	m.Previous.SetHelp("N", "previous hunk or match")
	if len(group) == 1 {
		m.keys.repairAll.SetEnabled(false)
		m.keys.next.SetEnabled(false)
		m.keys.previous.SetEnabled(false)
	}
	return m
}

// Name implements screen.Screen.
func (m *Model) Name() string { return m.group[m.member].Name }

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding {
	k := m.keys
	return []key.Binding{
		k.repair, k.repairAll, k.undo, k.fields, k.next, k.nextTab, k.side, k.full, k.copy, k.yaml, k.diff, k.others, k.rule,
		m.Next, m.Previous, k.more, k.less, k.previous, k.previousTab, k.reload,
	}
}

// Refresh implements screen.Screen. It reads the object again whenever watch mode
// reports another revision.
func (m *Model) Refresh() tea.Cmd {
	opened := m.group[m.member]
	var latest version
	item, listed := m.env.Snapshot.Item(opened.Ref())
	if listed {
		latest = version{true, item.State, item.Revision}
	} else {
		item = opened
	}
	var read tea.Cmd
	if m.shown == nil || latest != m.watched {
		if m.shown == nil {
			m.shown = &document{item: item}
		}
		m.watched, read = latest, m.read(item)
	}
	return tea.Batch(read, m.draw())
}

// read fetches the bodies. If that fails, what watch mode knows is still shown.
func (m *Model) read(known state.Item) tea.Cmd {
	if m.cancel != nil {
		m.cancel()
	}
	ctx, cancel := context.WithCancel(m.env.Context)
	m.cancel = cancel
	return screen.Go(func() *document {
		object, err := m.env.Fleet.Inspect(ctx, known.Cluster, known.ObjectID)
		if err != nil {
			return &document{item: known, err: err}
		}
		return newDocument(state.NewItem(known.Cluster, &object))
	}, func(read *document) tea.Cmd {
		if ctx.Err() != nil {
			return nil // A later read has taken over.
		}
		cancel()
		m.shown, m.cancel = read, nil
		return m.draw()
	})
}

func (m *Model) draw() tea.Cmd {
	v := view{document: m.shown, tab: m.tab, now: m.env.Now()}
	v.layout.Width, v.layout.Context = m.env.Width, m.context
	v.layout.SideBySide = (m.env.Width >= sideBySideWidth) != m.flipped
	if m.full {
		v.layout.Context = wholeObject
	}
	if v.sameAs(m.drawn) {
		return nil
	}
	m.drawn = v
	return m.painter.Do(m.shown.size(), v.draw, func(p page) { m.SetLines(p.lines, p.hunks...) })
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	switch k := m.keys; {
	case key.Matches(msg, k.repair):
		return repair.Ask(m.env, []state.Item{m.shown.item}, nil), true
	case key.Matches(msg, k.undo):
		return repair.AskUndo(m.env, m.group[m.member].Cluster), true
	case key.Matches(msg, k.fields):
		return fields.Open(m.env, m.shown.item), true
	case key.Matches(msg, k.repairAll):
		return repair.Ask(m.env, m.sameDrift(), nil), true
	case key.Matches(msg, k.nextTab):
		m.open((m.tab + 1) % tabs)
	case key.Matches(msg, k.previousTab):
		m.open((m.tab + tabs - 1) % tabs)
	case key.Matches(msg, k.diff):
		m.open(Diff)
	case key.Matches(msg, k.yaml) && m.tab == Live:
		m.open(Desired)
	case key.Matches(msg, k.yaml):
		m.open(Live)
	case key.Matches(msg, k.others):
		m.open(Others)
	case key.Matches(msg, k.side):
		m.flipped = !m.flipped
	case key.Matches(msg, k.full):
		m.full = !m.full
	case key.Matches(msg, k.more):
		m.context++
	case key.Matches(msg, k.less):
		m.context = max(m.context-1, 0)
	case key.Matches(msg, k.next):
		m.member, m.shown = (m.member+1)%len(m.group), nil
	case key.Matches(msg, k.previous):
		m.member, m.shown = (m.member+len(m.group)-1)%len(m.group), nil
	case key.Matches(msg, k.rule):
		m.selectNextRule()
	case key.Matches(msg, k.copy) && m.rule > 0:
		return m.env.Copy("the rule", m.selectedRule()+"\n"), true
	case key.Matches(msg, k.copy):
		return m.env.Copy(m.shown.clipboard(m.tab)), true
	case key.Matches(msg, k.reload):
		return m.read(m.shown.item), true
	default:
		return nil, m.Pager.Press(msg)
	}
	return m.Refresh(), true
}

func (m *Model) open(tab Tab) {
	m.tab = tab
	m.Top()
}

// sameDrift returns the members of the group as they are now.
func (m *Model) sameDrift() []state.Item {
	items := slices.Clone(m.group)
	for i, item := range items {
		if latest, listed := m.env.Snapshot.Item(item.Ref()); listed {
			items[i] = latest
		}
	}
	items[m.member] = m.shown.item
	return items
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	item := m.shown.item
	var group ui.Line
	if len(m.group) > 1 {
		group = ui.Dim.Textf("%d of %d alike", m.member+1, len(m.group))
	}
	facts := ui.Dotted(ui.Cat(ui.Dim.Text("on "), ui.Strong.Text(m.env.Snapshot.FullName(item.Cluster))), group,
		ui.Dim.Textf("%s cluster", item.Server), ui.Dim.Text(item.Reconciler), ui.Dim.Text(item.APIVersion))
	top := ui.Pane{Title: show.ID(item.ObjectID), Body: []ui.Line{ui.Cat(show.ObjectState(item.Object), ui.Space(1), facts)}}
	if m.cancel != nil {
		top.Info = ui.Dim.Text("reading…")
	}

	var titles ui.Line
	for tab, name := range [tabs]string{"Diff", "Live", "Desired", "Others"} {
		if Tab(tab) == m.tab {
			titles = ui.Cat(titles, ui.Heading.Text("["+name+"]"))
		} else {
			titles = ui.Cat(titles, ui.Dim.Text(" "+name+" "))
		}
	}
	panes, height := []ui.Pane{top}, m.env.Height-len(top.Body)-1
	if m.rule > 0 {
		rule := m.rulePane()
		panes, height = append(panes, rule), height-len(rule.Body)-1
	}
	body := m.Pager.View(max(height, 1))
	return append(panes, ui.Pane{Title: titles, Info: m.Position(), Body: body})
}
