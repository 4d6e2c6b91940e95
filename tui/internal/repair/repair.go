// Package repair is the screen that confirms a repair, carries it out and says
// what came of it, and the one that takes a repair back. No other screen writes to a cluster.
package repair

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// readingTime is for how long "y" is ignored after we ask again, so that a
// doubled or held key cannot confirm what nobody has read.
const readingTime = time.Second

type phase int

const (
	asking phase = iota
	running
	reporting
)

type keyMap struct{ confirm, cancel, stop, close key.Binding }

// Model is the screen.
type Model struct {
	env       *screen.Env
	keys      keyMap
	pager     *pager.Pager
	confirmed func()

	phase      phase
	plan       plan
	askedAgain time.Time
	run        *run
	outcome    outcome

	painter    screen.Worker[drawing]
	summary    []ui.Line
	drawnWidth int
}

// Ask opens a confirmation for those of the items that can be repaired, or says
// why none can. It calls confirmed, which may be nil, when the user agrees.
func Ask(env *screen.Env, items []state.Item, confirmed func()) tea.Cmd {
	p := newPlan(items)
	if env.ReadOnly || len(p.writes) == 0 {
		reason := "no drift was found here"
		if len(p.stays) > 0 {
			reason = cmp.Or(p.stays[0].Message, reason)
		}
		env.Flash(ui.Warn.Text("Nothing to repair: " + reason))
		return nil
	}
	return env.Open(&Model{env: env, plan: p, pager: pager.New(), confirmed: confirmed, keys: keyMap{
		confirm: screen.Bind("y", "repair", "y", "Y"),
		cancel:  screen.Bind("n", "cancel", "n", "N", "esc", "q"),
		stop:    screen.Bind("esc", "start no more clusters", "esc", "q"),
		close:   screen.Bind("enter", "close", "enter", "esc", "q"),
	}})
}

// Name implements screen.Screen.
func (m *Model) Name() string { return "Repair" }

// Modal implements screen.Modal.
func (m *Model) Modal() {}

// Keys implements screen.Screen.
func (m *Model) Keys() []key.Binding {
	return [][]key.Binding{asking: {m.keys.confirm, m.keys.cancel}, running: {m.keys.stop}, reporting: {m.keys.close}}[m.phase]
}

// Refresh implements screen.Screen.
func (m *Model) Refresh() tea.Cmd {
	c, p, left := canvas{m.env.Snapshot, m.env.Width, m.env.Now()}, m.plan, m.outcome.left
	if m.drawnWidth == c.width {
		return nil
	}
	m.drawnWidth = c.width
	size, draw := len(p.writes)+len(p.stays), func() drawing { return c.drawPlan("Repair", p) }
	if m.phase == reporting {
		size, draw = len(left), func() drawing { return drawing{details: c.drawStays(left)} }
	}
	// Drawing an object's changes costs as much as sorting this many rows.
	const weight = 30
	return m.painter.Do(size*weight, draw, func(d drawing) {
		m.summary = d.summary
		m.pager.SetLines(d.details)
	})
}

// Press implements screen.Screen.
func (m *Model) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	switch {
	case m.phase == asking && key.Matches(msg, m.keys.confirm):
		if m.painter.Busy() || m.tooSoon() {
			return nil, true
		}
		return m.start(), true
	case m.phase == asking && key.Matches(msg, m.keys.cancel):
		if m.run == nil {
			return m.env.Back(), true
		}
		return m.conclude(), true
	case m.phase == running && key.Matches(msg, m.keys.stop):
		m.run.stop()
		return nil, true
	case m.phase == reporting && key.Matches(msg, m.keys.close):
		return m.env.Back(), true
	}
	return nil, m.pager.Press(msg)
}

func (m *Model) tooSoon() bool { return m.env.Now().Before(m.askedAgain.Add(readingTime)) }

func (m *Model) start() tea.Cmd {
	if m.confirmed != nil {
		m.confirmed()
	}
	batches := m.plan.batches()
	m.phase, m.outcome.changed = running, nil
	m.run = &run{env: m.env, outcome: &m.outcome, queue: batches, total: len(batches), finished: m.finish}
	return m.run.advance()
}

func (m *Model) finish() tea.Cmd {
	if len(m.outcome.changed) == 0 {
		return m.conclude()
	}
	m.plan, m.askedAgain = newPlan(m.outcome.changed), m.env.Now()
	return m.enter(asking)
}

func (m *Model) conclude() tea.Cmd {
	if len(m.outcome.left) > 0 {
		return m.enter(reporting)
	}
	m.env.Flash(m.tally())
	return m.env.Back()
}

func (m *Model) enter(next phase) tea.Cmd {
	m.phase, m.drawnWidth, m.summary, m.pager = next, 0, nil, pager.New()
	return m.Refresh()
}

func (m *Model) tally() ui.Line {
	var parts []ui.Line
	add := func(role ui.Role, format string, n int) {
		if n > 0 {
			parts = append(parts, role.Textf(format, show.Count(n, "object")))
		}
	}
	add(ui.Good, "✓ Repaired %s", m.outcome.repaired)
	add(ui.Good, "✓ %s in sync already", m.outcome.alreadyInSync)
	add(ui.Bad, "✗ %s not repaired", len(m.outcome.left))
	add(ui.Warn, "! %s changed since shown, and not written", len(m.outcome.changed))
	return ui.Dotted(parts...)
}

// View implements screen.Screen.
func (m *Model) View() []ui.Pane {
	top, below := ui.Pane{Body: ui.Hang(nil, m.tally(), m.env.Width)}, "What is written"
	switch m.phase {
	case asking:
		top.Title = ui.Heading.Text("Confirm again")
		if m.run == nil {
			top.Title, top.Body = ui.Heading.Text("Confirm"), nil
		}
		prompt := show.Answers("repair")
		if m.painter.Busy() {
			prompt = ui.Dim.Text("Preparing the plan…")
		} else if m.tooSoon() {
			prompt = ui.Warn.Text("This is not what you confirmed. Read it again.")
		}
		top.Body = slices.Concat(top.Body, m.summary, []ui.Line{nil, prompt})
	case running:
		top.Title, top.Body = ui.Heading.Text("Repairing"), append([]ui.Line{m.progress()}, top.Body...)
	case reporting:
		top.Title, below = ui.Heading.Text("Result"), "Not repaired"
	}
	body := m.pager.View(m.env.Height - len(top.Body) - 1)
	return []ui.Pane{top, {Title: ui.Strong.Text(below), Info: m.pager.Position(), Body: body}}
}

func (m *Model) progress() ui.Line {
	const width = 30
	filled := width * m.run.done / m.run.total
	return ui.Cat(ui.Accent.Text(strings.Repeat("█", filled)), ui.Border.Text(strings.Repeat("░", width-filled)),
		ui.Plain.Textf("  %d of %s", m.run.done, show.Count(m.run.total, "cluster")))
}
