package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fieldpath"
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

// Reach says why no object can have a value at path; it is nil if one may.
func (n *Node) Reach(path fieldpath.Path) error {
	for i, step := range path {
		switch {
		case n == nil:
			return nil
		case n.holds != "" || n.scalar != plain:
			return errors.New(`it leads into a single value; ignore all of that, and write a key with a dot as ["a.b"]`)
		case step.IsItem && n.IsStruct():
			return fmt.Errorf("%s is not a list", path[max(i-1, 0):i])
		case !step.IsItem && len(n.keys) > 0:
			return fmt.Errorf("%s is a list, whose items are written as [%s=VALUE]", path[i-1], n.keys[0])
		case n.IsStruct() && !n.open && n.fields[step.Field] == nil:
			return fmt.Errorf("there is no field %q", step.Field)
		}
		n = n.Field(step.Field)
	}
	return nil
}

// TypeAt is empty unless path leads to a scalar that is known to have one type.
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
