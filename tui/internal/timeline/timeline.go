// Package timeline is the screen that lists what has drifted and been repaired,
// newest first.
package timeline

import (
	"math"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/detail"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

type keyMap struct{ open, copy key.Binding }

// Model is the screen.
type Model struct {
	env     *screen.Env
	keys    keyMap
	list    *list.List[state.Event]
	filter  filter.Filter
	worker  screen.Worker[[]state.Event]
	preview show.Preview
	// following keeps the newest event selected, until the user picks one.
	following bool
}

// New returns the screen.
func New(env *screen.Env) *Model {
	m := &Model{env: env, following: true, keys: keyMap{open: screen.Bind("enter", "open", "enter"), copy: screen.Bind("c", "copy", "c")}}
	m.list = list.New(list.Table[state.Event]{
		Columns: []list.Column{{Title: "TIME"}, {Title: "EVENT"}, {Title: "CLUSTER", Min: 12}, {Title: "WHAT", Min: 24}, {Title: "CHANGED BY", Min: 12, Spare: 1}},
		Cells:   func(event state.Event) []ui.Line { return cells(env, event) },
		Same:    func(selected, event state.Event) bool { return selected.Key == event.Key },
	}, "TIME")
	return m
}

// Name implements screen.Screen.
func (m *Model) Name() string { return "Timeline" }

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding { return []key.Binding{m.keys.open, m.keys.copy} }

// Filter implements screen.Filterer.
func (m *Model) Filter() string { return m.filter.String() }

// SetFilter implements screen.Filterer.
func (m *Model) SetFilter(text string) tea.Cmd {
	m.filter = filter.Parse(text)
	return m.Refresh()
}

// Refresh implements screen.Screen.
func (m *Model) Refresh() tea.Cmd {
	snapshot, f := m.env.Snapshot, m.filter
	return m.worker.Do(len(snapshot.Events), func() []state.Event { return rows(snapshot, f) }, func(events []state.Event) {
		m.list.SetRows(events)
		if m.following {
			m.list.Top()
		}
	})
}

func rows(snapshot *state.Snapshot, f filter.Filter) []state.Event {
	events := make([]state.Event, 0, len(snapshot.Events))
	for _, event := range slices.Backward(snapshot.Events) {
		var labels map[string]string
		if cluster := snapshot.Cluster(event.Cluster); cluster != nil {
			labels = cluster.Labels
		}
		if f.Selects(labels) && f.Matches(func() []string {
			fields := []string{string(event.Type), snapshot.Label(event.Cluster)}
			if event.Object == nil {
				return append(fields, event.Cluster, message(event))
			}
			return append(fields, show.SearchFields(event.Cluster, event.Object)...)
		}) {
			events = append(events, event)
		}
	}
	return events
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	event, ok := m.list.Selected()
	switch {
	case !ok:
		return nil, false
	case key.Matches(msg, m.keys.open) && isPast(event.Type):
		m.following = false
		return m.env.Open(m.pageOf(event.Object)), true
	case key.Matches(msg, m.keys.open) && event.Object != nil:
		m.following = false
		return m.env.Open(detail.New(m.env, []state.Item{state.NewItem(event.Cluster, event.Object)}, detail.Diff)), true
	case key.Matches(msg, m.keys.open) && event.Cluster != "":
		m.following = false
		return m.env.Open(objects.New(m.env, event.Cluster)), true
	case key.Matches(msg, m.keys.copy):
		return m.env.Copy("the event", Line(m.env, event).String()), true
	case m.list.Press(msg):
		m.following = m.list.AtTop()
		return nil, true
	}
	return nil, false
}

// isPast reports whether an event is a change from before the inspector started. No source need want its object.
func isPast(event report.EventType) bool {
	return event == report.EventAdded || event == report.EventModified || event == report.EventDeleted
}

// pageOf shows every field of a past change.
func (m *Model) pageOf(object *report.Object) screen.Screen {
	return pager.NewPage(m.env, object.String(), func() []ui.Line {
		return m.pastLines(object, math.MaxInt32)
	})
}

func (m *Model) pastLines(object *report.Object, height int) []ui.Line {
	if len(object.Changes) == 0 && object.Message == "" {
		return []ui.Line{ui.Dim.Text("It was " + strings.ToLower(string(object.State)) + ".")}
	}
	return m.preview.Lines(object, fielddiff.Past, m.env.Width, height, m.env.Now())
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	width, height := m.env.Width, m.env.Height
	top := ui.Pane{Title: ui.Dotted(ui.Heading.Text("Timeline"), show.Filter(m.filter)), Info: m.list.Position()}
	event, ok := m.list.Selected()
	if !ok {
		empty := []ui.Line{ui.Strong.Text("Nothing has happened yet"), ui.Dim.Text("Drift and repairs appear here as they happen")}
		if m.worker.Busy() {
			empty = nil
		} else if m.filter.String() != "" {
			empty = show.NoMatch(m.filter)
		}
		top.Body = ui.Center(width, height, empty...)
		return []ui.Pane{top}
	}
	listHeight, paneHeight := m.list.Split(height)
	top.Body = m.list.View(width, listHeight)
	switch {
	case paneHeight == 0:
		return []ui.Pane{top}
	case isPast(event.Type):
		return []ui.Pane{top, {Title: show.ID(event.Object.ObjectID), Info: ui.Dim.Text("- before, + now"), Body: m.pastLines(event.Object, paneHeight)}}
	case event.Object == nil:
		return []ui.Pane{top, {Title: eventType(event.Type), Body: ui.Hang(nil, ui.Plain.Text(message(event)), width)}}
	}
	return []ui.Pane{top, {
		Title: show.ID(event.Object.ObjectID), Info: ui.Dim.Text("as it was then"),
		Body: m.preview.Lines(event.Object, fielddiff.Of(event.Object), width, paneHeight, m.env.Now()),
	}}
}

// Line draws an event on one line.
func Line(env *screen.Env, event state.Event) ui.Line {
	return ui.Join(ui.Space(2), cells(env, event)...)
}

func cells(env *screen.Env, event state.Event) []ui.Line {
	what, who := ui.Plain.Text(message(event)), ui.Line(nil)
	if event.Object != nil {
		what, who = ui.Cat(ui.Plain.Text(event.Object.Kind+" "), show.Name(event.Object.ObjectID)), show.Managers(event.Object)
	}
	if isPast(event.Type) && len(who) == 0 {
		who = ui.Who.Text(event.Object.Manager)
	}
	if event.Type == report.EventRepaired && len(who) > 0 {
		who = ui.Cat(ui.Dim.Text("undid "), who)
	}
	layout := time.TimeOnly
	if env.Now().Sub(event.Time) >= 24*time.Hour {
		layout = "Jan 2 15:04"
	}
	when := event.Time.In(env.Now().Location()).Format(layout)
	return []ui.Line{ui.Dim.Text(when), eventType(event.Type), ui.Plain.Text(env.Snapshot.Label(event.Cluster)), what, who}
}

func message(event state.Event) string {
	if event.Warning != nil {
		return event.Warning.Message
	}
	return event.Message
}

func eventType(event report.EventType) ui.Line {
	switch word := string(event); event {
	case report.EventDrifted:
		return ui.Warn.Text("● " + word)
	case report.EventRepaired, report.EventResolved:
		return ui.Good.Text("✓ " + word)
	case report.EventContested:
		return ui.Bad.Text("! " + word)
	case report.EventError:
		return ui.Bad.Text("✗ " + word)
	case report.EventWarning:
		return ui.Warn.Text("▲ " + word)
	case report.EventAdded, report.EventModified, report.EventDeleted:
		return ui.Accent.Text("○ " + word)
	case report.EventSkipped:
		return ui.Accent.Text("‖ " + word)
	default:
		return ui.Dim.Text("- " + word)
	}
}
