package list

import (
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
)

// An Order names the column that rows are sorted by.
type Order struct {
	Column   string
	Reversed bool
}

// Apply turns the result of a comparison around if the order is reversed.
func (o Order) Apply(comparison int) int {
	if o.Reversed {
		return -comparison
	}
	return comparison
}

// SortKeys sort by a column's initial, as in k9s. The same key again reverses.
type SortKeys struct {
	columns  []string
	bindings []key.Binding
}

// NewSortKeys binds the columns with these titles.
func NewSortKeys(columns ...string) SortKeys {
	keys := SortKeys{columns: columns}
	for _, column := range columns {
		keys.bindings = append(keys.bindings, screen.Bind(column[:1], "sort by "+strings.ToLower(column), column[:1]))
	}
	return keys
}

// Keys lists the bindings.
func (k SortKeys) Keys() []key.Binding { return k.bindings }

// Press changes the order, and reports whether the key is one that does.
func (k SortKeys) Press(msg tea.KeyPressMsg, order *Order) bool {
	for i, column := range k.columns {
		if key.Matches(msg, k.bindings[i]) {
			*order = Order{Column: column, Reversed: order.Column == column && !order.Reversed}
			return true
		}
	}
	return false
}
