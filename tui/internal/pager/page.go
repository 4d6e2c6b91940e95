package pager

import (
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Page is a screen that only shows a text.
type Page struct {
	*Pager

	env  *screen.Env
	name string
	draw func() []ui.Line
	copy key.Binding
}

// NewPage returns a screen that calls draw whenever something changes.
func NewPage(env *screen.Env, name string, draw func() []ui.Line) *Page {
	return &Page{Pager: New(), env: env, name: name, draw: draw, copy: screen.Bind("c", "copy", "c")}
}

// Name implements screen.Screen.
func (p *Page) Name() string { return p.name }

// Refresh implements screen.Screen.
func (p *Page) Refresh() tea.Cmd {
	p.SetLines(p.draw())
	return nil
}

// Keys implements screen.Screen.
func (p *Page) Keys() []key.Binding { return []key.Binding{p.copy, p.Next, p.Previous} }

// Press implements screen.Screen.
func (p *Page) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	if !key.Matches(msg, p.copy) {
		return nil, p.Pager.Press(msg)
	}
	var text strings.Builder
	for _, line := range p.lines {
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return p.env.Copy("the text", text.String()), true
}

// View implements screen.Screen.
func (p *Page) View() []ui.Pane {
	body := p.Pager.View(p.env.Height)
	return []ui.Pane{{Title: ui.Heading.Text(p.name), Info: p.Position(), Body: body}}
}
