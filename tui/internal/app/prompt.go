package app

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A prompt is the line typed after a slash, a colon or a question. It is not Bubbles' text
// input, since importing that searches PATH and can run "tmux info" at the start
// of every command.
type prompt struct {
	sign, text string
	// Either may be nil.
	changed, entered func(text string) tea.Cmd
}

func (p *prompt) set(text string) tea.Cmd {
	p.text = text
	if p.changed == nil {
		return nil
	}
	return p.changed(text)
}

func (p *prompt) line(width int) ui.Line {
	return ui.Cat(ui.Key.Text(p.sign), ui.Plain.Text(p.text).TruncateStart(width-len(p.sign)-1))
}

func (m *Model) pressInPrompt(msg tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch msg.String() {
	case "enter":
		m.prompt = nil
		if p.entered == nil {
			return nil
		}
		return p.entered(p.text)
	case "esc":
		m.prompt = nil
		return p.set("")
	case "backspace", "ctrl+h":
		if p.text == "" {
			m.prompt = nil
		}
		_, size := utf8.DecodeLastRuneInString(p.text)
		return p.set(p.text[:len(p.text)-size])
	case "ctrl+w":
		return p.set(p.text[:strings.LastIndexByte(strings.TrimRight(p.text, " "), ' ')+1])
	case "ctrl+u":
		return p.set("")
	case "up", "down", "pgup", "pgdown":
		cmd, _ := m.front().Press(msg)
		return cmd
	}
	return p.set(p.text + msg.Text)
}
