// Package schema tells what an API server makes of a kind's fields: which
// exist, which lists merge by key, which values are defaults, and which
// spellings are equal.
//
// Built-in kinds are described from their Go types and the hints of package
// kinds, which costs no request and next to no time. Other kinds are described from the server's OpenAPI.
package schema

import (
	"iter"
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

// A Node describes a value. The nil Node describes a value of which nothing is
// known, and its methods accept it.
type Node struct {
	// fields is nil unless the value is a struct.
	fields map[string]*Field
	// elem describes a list's items or a map's values.
	elem *Node
	list bool
	// open is set if a struct keeps fields that it does not declare.
	open bool

	keys    []string
	naming  Naming
	set     bool
	atomic  bool
	shared  bool
	scalar  scalar
	holds   Type
	unions  [][]string
	needs   map[string]Need
	cleanup Cleanup
	// The struct must have all of required, and one of choice if that is set.
	required, choice []string
	// variants maps the fields that only one value of "type" allows to that value.
	variants map[string]string
	complete Completion
	rules    []rule
	// published is set if the node comes from a schema, which states every default.
	published bool
}

// A Field describes one field of a struct.
type Field struct {
	node *Node
	// zeroIsAbsent is set if the server cannot tell the zero value from none.
	zeroIsAbsent bool
	// fallback is the default, where it is a constant.
	fallback any
	// isDefault recognises a default that depends on the struct's other fields.
	isDefault DefaultRule
}

// Field describes a struct's field or a map's value.
func (n *Node) Field(name string) *Node {
	if n == nil {
		return nil
	}
	if field, ok := n.fields[name]; ok {
		return field.node
	}
	return n.elem
}

// FieldNames yields the fields that a struct declares.
func (n *Node) FieldNames() iter.Seq[string] { return maps.Keys(n.fields) }

// Item describes a list's items.
func (n *Node) Item() *Node {
	if n == nil {
		return nil
	}
	return n.elem
}

// At describes the value that a path leads to.
func (n *Node) At(path fieldpath.Path) *Node {
	for _, step := range path {
		n = n.Field(step.Field)
	}
	return n
}

// Keys names the fields that identify the items of a list that merges by key.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

// KeyOf returns one of the keys of a list's item as the server would store it, such as the protocol of a port that gives none.
func (n *Node) KeyOf(item any, name string) any {
	fields, _ := item.(map[string]any)
	if value := fields[name]; value != nil && !n.Item().Drops(name, value) {
		return value
	}
	return n.Item().Default(name)
}

// NeedsNames reports whether an item without a name must be the only one of its list.
func (n *Node) NeedsNames() bool { return n != nil && n.naming == AlwaysNamed }

// NamesClash reports whether a list that merges by other keys cannot hold both items, for their names.
func (n *Node) NamesClash(a, b map[string]any) bool {
	return n != nil && (n.naming == AlwaysNamed || n.naming == MaybeNamed && a["name"] != nil) && Equal(nil, a["name"], b["name"])
}

// Complete adds to a wanted struct what the server derives from it. wanted is not changed.
func (n *Node) Complete(wanted map[string]any) map[string]any {
	if n == nil || n.complete == nil {
		return wanted
	}
	return n.complete(wanted)
}

// IsFreeForm reports whether the server stores whatever a map has under a key, nulls included.
func (n *Node) IsFreeForm(name string) bool {
	return n == nil || n.open && n.fields[name] == nil && n.elem == nil
}

// IsSet reports whether a list merges by value.
func (n *Node) IsSet() bool { return n != nil && n.set }

// IsStruct reports whether the value has declared fields.
func (n *Node) IsStruct() bool { return n != nil && n.fields != nil }

// IsAtomic reports whether a map or struct is only ever replaced whole.
func (n *Node) IsAtomic() bool { return n != nil && n.atomic }

// IsShared reports whether controllers are known to add to a value that is replaced whole.
func (n *Node) IsShared() bool { return n != nil && n.shared }

// Needs maps the fields of a struct that are valid only beside another to what they need.
func (n *Node) Needs() map[string]Need {
	if n == nil {
		return nil
	}
	return n.needs
}

// LacksRequired reports whether a struct is without a field that it must have.
func (n *Node) LacksRequired(fields map[string]any) bool {
	if n == nil {
		return false
	}
	lacksChoice := n.choice != nil && !slices.ContainsFunc(n.choice, func(name string) bool { return fields[name] != nil })
	return lacksChoice || slices.ContainsFunc(n.required, func(name string) bool { return fields[name] == nil && n.Default(name) == nil })
}

// Default returns a field's default, if that is a constant.
func (n *Node) Default(name string) any {
	if field := n.field(name); field != nil {
		return field.fallback
	}
	return nil
}

// IsDefault reports whether the server would fill in value if parent lacked the field.
func (n *Node) IsDefault(name string, value any, parent map[string]any) bool {
	field := n.field(name)
	switch {
	case field == nil:
		return false
	case field.isDefault != nil:
		return field.isDefault(value, parent)
	default:
		return field.fallback != nil && Equal(field.node, field.fallback, value)
	}
}

// Drops reports whether the server treats value as if the field were absent.
func (n *Node) Drops(name string, value any) bool {
	field := n.field(name)
	return field != nil && field.zeroIsAbsent && IsEmpty(value)
}

// IsZero reports whether value is the empty string, or for a quantity, zero.
func (n *Node) IsZero(value any) bool {
	return value == "" || value == "0" && n != nil && n.holds == Quantity
}

// IsPlaceholder reports whether a wanted value only marks the place for one that
// is injected, as an empty caBundle does.
func (n *Node) IsPlaceholder(name string, value any) bool {
	if value != "" {
		return false
	}
	field := n.field(name)
	return field != nil && field.node != nil && field.node.scalar == binary
}

// Implies reports whether a field says nothing: the server would send the same
// if nobody had set it.
func (n *Node) Implies(name string, value any, parent map[string]any) bool {
	if value == nil || n.Drops(name, value) || n.IsDefault(name, value, parent) {
		return true
	}
	// An empty struct that may also be absent means something, as in emptyDir: {}.
	fields, _ := value.(map[string]any)
	return len(fields) > 0 && n != nil && !n.published && n.Field(name).ImpliesAll(fields)
}

// ImpliesAll reports whether a struct holds nothing but defaults.
func (n *Node) ImpliesAll(fields map[string]any) bool {
	for name, value := range fields {
		if !n.Implies(name, value, fields) {
			return false
		}
	}
	return true
}

// Excludes reports whether a struct that has the wanted fields cannot also have this one.
func (n *Node) Excludes(wanted map[string]any, name string) bool {
	if n == nil {
		return false
	}
	if only, ok := n.variants[name]; ok {
		chosen, _ := wanted["type"].(string)
		return chosen != "" && chosen != only
	}
	for _, union := range n.unions {
		if slices.Contains(union, name) {
			return slices.ContainsFunc(union, func(member string) bool {
				return member != name && wanted[member] != nil && !n.Drops(member, wanted[member])
			})
		}
	}
	return false
}

// granular describes an atomic type in a field that has it merged field by field.
func (n *Node) granular() *Node {
	if !n.IsAtomic() {
		return n
	}
	node := *n
	node.atomic = false
	return &node
}

func (n *Node) field(name string) *Field {
	if n == nil {
		return nil
	}
	return n.fields[name]
}
