package screen

import (
	"math"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// Motion holds the keys that move through a list or a text.
type Motion struct{ down, up, pageDown, pageUp, halfDown, halfUp, top, bottom key.Binding }

// NewMotion returns the keys of k9s and less.
func NewMotion() Motion {
	return Motion{
		down:     Bind("j ↓", "down", "j", "down"),
		up:       Bind("k ↑", "up", "k", "up"),
		pageDown: Bind("ctrl+f pgdn", "page down", "ctrl+f", "pgdown"),
		pageUp:   Bind("ctrl+b pgup", "page up", "ctrl+b", "pgup"),
		halfDown: Bind("ctrl+d", "half a page down", "ctrl+d"),
		halfUp:   Bind("ctrl+u", "half a page up", "ctrl+u"),
		top:      Bind("g home", "top", "g", "home"),
		bottom:   Bind("G end", "bottom", "G", "end"),
	}
}

// Keys lists the bindings.
func (m Motion) Keys() []key.Binding {
	return []key.Binding{m.down, m.up, m.pageDown, m.pageUp, m.halfDown, m.halfUp, m.top, m.bottom}
}

// Distance returns by how many lines a key moves, if it is one of these.
func (m Motion) Distance(msg tea.KeyPressMsg, page int) (int, bool) {
	distances := []int{1, -1, page, -page, page / 2, -page / 2, -math.MaxInt32 / 2, math.MaxInt32 / 2}
	for i, binding := range m.Keys() {
		if key.Matches(msg, binding) {
			return distances[i], true
		}
	}
	return 0, false
}
