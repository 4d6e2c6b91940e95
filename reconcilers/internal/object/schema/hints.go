package schema

import "maps"

type object = map[string]any

// Hints say what Go's tags do not say about built-in types. A type goes by its
// Go name, and a field by that name and its JSON name: "ServiceSpec.ports".
type Hints struct {
	// ListKeys overrides the patch tags: nil for a list that is replaced whole,
	// and no keys for a set.
	ListKeys map[string][]string
	// UniqueNames marks the lists that merge by other keys, but in which no two items may share a name.
	UniqueNames map[string]Naming
	// Atomic marks the structs, and the fields of map type, that are replaced whole.
	Atomic map[string]bool
	// Shared marks the fields that are replaced whole, and to which controllers are known to add.
	Shared map[string]bool
	// Needs maps the fields of a struct that are valid only beside another to what they need.
	Needs map[string]map[string]Need
	// Cleanups cover the fields that need one in another struct.
	Cleanups map[string]Cleanup
	// Choices marks the structs that must have one field of their union.
	Choices map[string]bool
	// Unions lists the fields of which a struct may have only one.
	Unions map[string][]string
	// Variants maps the fields that only one value of a struct's "type" allows to that value.
	Variants map[string]map[string]string

	// Defaults holds the constants that the API server fills in, which no
	// published schema has in full.
	Defaults map[string]any
	// PlacedDefaults holds the defaults that a struct has only as one field of another.
	PlacedDefaults map[string]object
	// DerivedDefaults recognises the defaults that are not constants.
	DerivedDefaults map[string]DefaultRule
	Completions     map[string]Completion
}

// EveryField is the union of all of a struct's fields.
var EveryField = []string{"*"}

// A Need is another field of the same struct that a field depends on.
type Need struct {
	// Field must be there, with Value if that is set. If Not is set, it may instead be anything but that.
	Field      string
	Value, Not any
	// If, if set, is the only value of the dependent field that has the need.
	If any
}

// AppliesTo reports whether the dependent field has the need, given its value.
func (n Need) AppliesTo(value any) bool { return value != nil && (n.If == nil || value == n.If) }

// IsMetBy reports whether a struct has what is needed.
func (n Need) IsMetBy(fields map[string]any) bool {
	if n.Not != nil {
		return fields[n.Field] != n.Not
	}
	return fields[n.Field] != nil && (n.Value == nil || fields[n.Field] == n.Value)
}

// A Cleanup takes a struct as it is live, wanted and about to be written. It returns the last
// without the fields that nobody wants and that the change makes invalid. It changes none of the three.
type Cleanup func(live, wanted, target map[string]any) map[string]any

// WithoutStranded applies a struct's Cleanup, if it has one.
func (n *Node) WithoutStranded(live, wanted, target map[string]any) map[string]any {
	if n == nil || n.cleanup == nil {
		return target
	}
	return n.cleanup(live, wanted, target)
}

// Naming says how the items of a list are named.
type Naming int

const (
	// MaybeNamed allows any number of items without a name.
	MaybeNamed Naming = iota + 1
	// AlwaysNamed counts no name as one more name.
	AlwaysNamed
)

// A DefaultRule reports whether the server would fill in value if parent lacked the field.
type DefaultRule func(value any, parent map[string]any) bool

// A Completion adds to a wanted struct what the server derives from it, where
// the result could not be told from somebody's addition afterwards. It does not change wanted.
type Completion func(wanted map[string]any) map[string]any

func (h *Hints) add(other Hints) {
	extend(&h.ListKeys, other.ListKeys)
	extend(&h.UniqueNames, other.UniqueNames)
	extend(&h.Atomic, other.Atomic)
	extend(&h.Shared, other.Shared)
	extend(&h.Needs, other.Needs)
	extend(&h.Cleanups, other.Cleanups)
	extend(&h.Choices, other.Choices)
	extend(&h.Unions, other.Unions)
	extend(&h.Variants, other.Variants)
	extend(&h.Defaults, other.Defaults)
	extend(&h.PlacedDefaults, other.PlacedDefaults)
	extend(&h.DerivedDefaults, other.DerivedDefaults)
	extend(&h.Completions, other.Completions)
}

func extend[V any](table *map[string]V, entries map[string]V) {
	if *table == nil {
		*table = map[string]V{}
	}
	maps.Copy(*table, entries)
}

func child(parent object, name string) object {
	fields, _ := parent[name].(object)
	return fields
}
