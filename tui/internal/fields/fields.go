// Package fields is the screen that lists the changed fields of one object, and
// repairs, keeps or accepts those that are marked.
package fields

import (
	"errors"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/repair"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A row is a field. Its reason is empty unless it is accepted.
type row = report.AcceptedChange

type keyMap struct{ mark, repair, keep, accept, unmark key.Binding }

// Model is the screen.
type Model struct {
	env  *screen.Env
	keys keyMap
	// item is the object as watch mode last saw it.
	item  state.Item
	list  *list.List[row]
	marks map[string]bool
}

// Open lists the fields of an object, or says that it has none.
func Open(env *screen.Env, item state.Item) tea.Cmd {
	if len(item.Changes)+len(item.Accepted) == 0 {
		env.Flash(ui.Warn.Text("This object has no changed fields"))
		return nil
	}
	m := &Model{env: env, item: item, marks: map[string]bool{}, keys: keyMap{
		mark:   screen.Bind("space", "mark", "space"),
		repair: screen.Bind("r", "repair", "r"),
		keep:   screen.Bind("K", "keep", "K"),
		accept: screen.Bind("A", "accept", "A"),
		unmark: screen.Bind("u", "clear marks", "u"),
	}}
	m.keys.keep.SetEnabled(env.Answers.PlanKeep != nil)
	m.keys.accept.SetEnabled(env.Answers.Accept != nil)
	m.list = list.New(list.Table[row]{
		Columns: []list.Column{{Title: "STATE"}, {Title: "FIELD", Min: 24}, {Title: "BY", Min: 12, Spare: 2}, {Title: "AGE", Right: true, Spare: 1}},
		Cells:   m.cells,
		Same:    func(selected, r row) bool { return selected.Path == r.Path },
		Marked:  func(r row) bool { return m.marks[r.Path] },
	}, "")
	return env.Open(m)
}

func (m *Model) cells(r row) []ui.Line {
	word := ui.Warn.Text("● Drifted")
	if r.Reason != "" {
		word = show.ObjectState(&report.Object{State: report.ObjectAccepted})
	}
	return []ui.Line{word, ui.Plain.Text(r.Field()), ui.Who.Text(r.Writer()), ui.Dim.Text(show.Age(r.Time, m.env.Now()))}
}

// Name implements screen.Screen.
func (m *Model) Name() string { return "Fields" }

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding {
	return []key.Binding{m.keys.mark, m.keys.repair, m.keys.keep, m.keys.accept, m.keys.unmark}
}

// Refresh implements screen.Screen.
func (m *Model) Refresh() tea.Cmd {
	var rows []row
	if item, listed := m.env.Snapshot.Item(m.item.Ref()); listed {
		m.item = item
		for _, change := range item.Changes {
			rows = append(rows, row{Change: change})
		}
		rows = append(rows, item.Accepted...)
	}
	m.list.SetRows(rows)
	return nil
}

// target is the marked fields that still differ or, if none is marked, the selected one.
func (m *Model) target(selected row) screen.Target {
	target := screen.Target{Cluster: m.item.Cluster, Object: m.item.ObjectID}
	for _, r := range m.list.Rows() {
		if m.marks[r.Path] || len(m.marks) == 0 && r.Path == selected.Path {
			target.Fields = append(target.Fields, r.Path)
		}
	}
	return target
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	selected, ok := m.list.Selected()
	switch k, target := m.keys, m.target(selected); {
	case !ok:
		return nil, false
	case key.Matches(msg, k.mark):
		if m.marks[selected.Path] = !m.marks[selected.Path]; !m.marks[selected.Path] {
			delete(m.marks, selected.Path)
		}
		m.list.Down()
	case key.Matches(msg, k.unmark):
		clear(m.marks)
	case !key.Matches(msg, k.repair, k.keep, k.accept):
		return nil, m.list.Press(msg)
	case len(target.Fields) == 0:
		// No fields would mean all of them.
		clear(m.marks)
		m.env.Flash(ui.Warn.Text("The marked fields no longer differ"))
	case key.Matches(msg, k.repair):
		return m.askRepair(target), true
	case key.Matches(msg, k.keep):
		return askKeep(m.env, target, func() { clear(m.marks) }), true
	default:
		shown := m.item.Revision
		m.env.Prompt("Accept for (time, then reason): ", "7d ", func(text string) tea.Cmd { return m.accept(target, shown, text) })
	}
	return nil, true
}

// An answer is what a request in the background has come to.
type answer[T any] struct {
	value T
	err   error
}

func answerOf[T any](value T, err error) answer[T] { return answer[T]{value, err} }

func (m *Model) askRepair(target screen.Target) tea.Cmd {
	return screen.Go(func() answer[report.Object] {
		return answerOf(m.env.Answers.Inspect(m.env.Context, target))
	}, func(a answer[report.Object]) tea.Cmd {
		switch {
		case !m.env.IsInFront(m):
			return nil
		case a.err != nil:
			return showError(m.env, "Nothing was repaired", a.err)
		}
		return repair.Ask(m.env, []state.Item{state.NewItem(target.Cluster, &a.value)}, func() { clear(m.marks) })
	})
}

// accept pins what is live, so it first makes sure that this is what was shown.
func (m *Model) accept(target screen.Target, shown uint64, text string) tea.Cmd {
	duration, reason, _ := strings.Cut(strings.TrimSpace(text), " ")
	m.env.Flash(ui.Dim.Text("Accepting…"))
	return screen.Go(func() answer[[]string] {
		now, err := m.env.Fleet.Inspect(m.env.Context, target.Cluster, target.Object)
		if err == nil && now.Revision != shown {
			err = errors.New("the object has changed since it was shown")
		}
		if err != nil {
			return answer[[]string]{err: err}
		}
		return answerOf(m.env.Answers.Accept(m.env.Context, target, duration, strings.TrimSpace(reason)))
	}, func(a answer[[]string]) tea.Cmd {
		switch {
		case a.err == nil:
			clear(m.marks)
			m.env.Flash(ui.Good.Text("✓ Accepted " + show.Count(len(a.value), "field")))
		case m.env.IsInFront(m):
			return showError(m.env, "Nothing was accepted", a.err)
		default:
			m.env.Flash(ui.Bad.Text("✗ Nothing was accepted: " + a.err.Error()))
		}
		return nil
	})
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	width, height := m.env.Width, m.env.Height
	top := ui.Pane{
		Title: ui.Dotted(show.ID(m.item.ObjectID), ui.Dim.Text("on "+m.env.Snapshot.Label(m.item.Cluster))),
		Info:  ui.Dotted(show.Marks(len(m.marks)), m.list.Position()),
	}
	selected, ok := m.list.Selected()
	if !ok {
		top.Body = ui.Center(width, height, ui.Good.Text("✓ No field differs"))
		return []ui.Pane{top}
	}
	listHeight, paneHeight := m.list.Split(height)
	if top.Body = m.list.View(width, listHeight); paneHeight == 0 {
		return []ui.Pane{top}
	}
	body := slices.Concat(show.Field(selected.Change, width, m.env.Now()), show.Values(selected.Change, fielddiff.Drift, width))
	if selected.Reason != "" {
		body = append(ui.Hang(nil, ui.Accent.Text("It is "+selected.Terms()), width), body...)
	}
	return []ui.Pane{top, {Title: ui.Dotted(show.Legend(fielddiff.Drift)), Body: ui.Clip(body, paneHeight, "more in the diff")}}
}
