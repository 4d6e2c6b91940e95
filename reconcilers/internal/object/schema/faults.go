package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

// A Type is that of a scalar, as an error names it.
type Type string

// The types.
const (
	Text     Type = "a string"
	Number   Type = "a number"
	Boolean  Type = "true or false"
	Quantity Type = "a quantity, such as 500m or 1Gi"
)

func (t Type) accepts(value any) bool {
	if text, isScalar := spell(value); isScalar && t == Quantity {
		_, err := resource.ParseQuantity(strings.TrimSpace(text))
		return err == nil
	}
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
		return !step.IsItem && parent.lacks(step.Field)
	})
}

// Mistyped returns the places in value that hold something else than their scalar type.
func (n *Node) Mistyped(value any) []fieldpath.Path {
	return n.search(value, func(parent *Node, step fieldpath.Step, value any) bool {
		expected := parent.TypeAt(fieldpath.Path{step})
		return expected != "" && !expected.accepts(value)
	})
}

// Reach says why no object can have a value at the outline of a pattern; it is nil if one may.
func (n *Node) Reach(outline fieldpath.Path) error {
	for i, step := range outline {
		parent := outline[max(i-1, 0):i]
		switch {
		case n == nil:
			return nil
		case n.holds != "" || n.scalar != plain:
			return errors.New(`it leads into a single value; ignore all of that, and write a key with a dot as ["a.b"]`)
		case step.IsItem && !n.list && (n.IsStruct() || n.elem != nil):
			return fmt.Errorf("%s is not a list", parent)
		case !step.IsItem && n.list:
			return fmt.Errorf("%s is a list, whose items are written as [*], [0] or [key=value]", parent)
		case step.Field == "*":
			return nil
		case n.lacks(step.Field):
			return fmt.Errorf("there is no field %q", step.Field)
		}
		n = n.Field(step.Field)
		if k := slices.IndexFunc(step.Keys, n.lacks); k >= 0 {
			return fmt.Errorf("the items of %s have no field %q", parent, step.Keys[k])
		}
	}
	return nil
}

func (n *Node) lacks(field string) bool { return n.IsStruct() && !n.open && n.fields[field] == nil }

// TypeAt is empty unless path leads to a scalar that is known to have one type.
func (n *Node) TypeAt(path fieldpath.Path) Type {
	if n = n.At(path); n == nil {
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
