package schema

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fieldpath"
)

// A Type is that of a scalar, as an error names it.
type Type string

// The types.
const (
	Text    Type = "a string"
	Number  Type = "a number"
	Boolean Type = "true or false"
)

func (t Type) accepts(value any) bool {
	switch value.(type) {
	case nil:
		return true
	case string:
		return t == Text
	case int64, float64:
		return t == Number
	case bool:
		return t == Boolean
	default:
		return false
	}
}

// Unknown returns the fields of value that the schema does not have.
func (n *Node) Unknown(value any) []fieldpath.Path {
	return n.search(value, func(parent *Node, step fieldpath.Step, _ any) bool {
		return parent.fields != nil && !parent.open && !step.IsItem && parent.fields[step.Field] == nil
	})
}

// Mistyped returns the places in value that hold something else than their scalar type.
func (n *Node) Mistyped(value any) []fieldpath.Path {
	return n.search(value, func(parent *Node, step fieldpath.Step, value any) bool {
		expected := parent.TypeAt(fieldpath.Path{step})
		return expected != "" && !expected.accepts(value)
	})
}

// TypeAt is empty unless path leads to a scalar of a built-in kind that has one type.
func (n *Node) TypeAt(path fieldpath.Path) Type {
	for _, step := range path {
		n = n.Field(step.Field)
	}
	if n == nil {
		return ""
	}
	return n.holds
}

// search returns the paths of the faulty values, in order. Items are identified by position.
func (n *Node) search(value any, faulty func(parent *Node, step fieldpath.Step, value any) bool) []fieldpath.Path {
	if n == nil {
		return nil
	}
	var found []fieldpath.Path
	descend := func(step fieldpath.Step, node *Node, value any) {
		if faulty(n, step, value) {
			found = append(found, fieldpath.Path{step})
		}
		for _, path := range node.search(value, faulty) {
			found = append(found, append(fieldpath.Path{step}, path...))
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			descend(fieldpath.Field(name), n.Field(name), field)
		}
		slices.SortStableFunc(found, func(a, b fieldpath.Path) int { return strings.Compare(a[0].Field, b[0].Field) })
	case []any:
		for i, item := range value {
			descend(fieldpath.Item(i, item, nil), n.elem, item)
		}
	}
	return found
}
