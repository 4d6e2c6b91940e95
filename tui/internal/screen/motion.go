package screen

import (
	"math"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// Motion holds the keys that move through a list or a text.
type Motion struct{ line, page, half, end key.Binding }

// NewMotion returns the keys of k9s and less. Those of each binding go down and up by turns.
func NewMotion() Motion {
	return Motion{
		line: Bind("j k ↓ ↑", "down, up", "j", "k", "down", "up"),
		page: Bind("ctrl+f ctrl+b", "by a page", "ctrl+f", "ctrl+b", "pgdown", "pgup"),
		half: Bind("ctrl+d ctrl+u", "by half a page", "ctrl+d", "ctrl+u"),
		end:  Bind("G g", "bottom, top", "G", "g", "end", "home"),
	}
}

// Keys lists the bindings.
func (m Motion) Keys() []key.Binding { return []key.Binding{m.line, m.page, m.half, m.end} }

// Distance returns by how many lines a key moves, if it is one of these.
func (m Motion) Distance(msg tea.KeyPressMsg, page int) (int, bool) {
	distances := []int{1, page, page / 2, math.MaxInt32 / 2}
	for i, binding := range m.Keys() {
		if at := slices.Index(binding.Keys(), msg.String()); at%2 == 1 {
			return -distances[i], true
		} else if at >= 0 {
			return distances[i], true
		}
	}
	return 0, false
}
