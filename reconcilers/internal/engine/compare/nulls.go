package compare

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A null mostly stands for a field that is not mentioned. But in the free-form
// part of a custom resource the server stores it, and it has a meaning: among a
// chart's values, it switches a default off.

// MayStoreNulls reports whether a body of this object has a null that the server might store.
func MayStoreNulls(object *plan.Object, body Body) bool {
	if !object.Policy.IsAuthored() && !object.Policy.IsExact() || kinds.Schema(object.Kind.APIVersion, object.Kind.Name) != nil {
		return false
	}
	for name, value := range body {
		if name != "metadata" && name != "status" && holdsNull(value) {
			return true
		}
	}
	return false
}

func holdsNull(value any) bool {
	switch value := value.(type) {
	case Body:
		for _, field := range value {
			if field == nil || holdsNull(field) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, holdsNull)
	}
	return false
}

// WithStoredNulls returns a body with only those nulls that the server stores under a schema.
func WithStoredNulls(node *schema.Node, body Body) Body {
	kept := plan.MapAt(withStoredNulls(node, body))
	// Metadata is the same for every kind, and has its own rules for null.
	kept["metadata"] = body["metadata"]
	return kept
}

func withStoredNulls(node *schema.Node, value any) any {
	switch value := value.(type) {
	case Body:
		kept := make(Body, len(value))
		for name, field := range value {
			if node.IsFreeForm(name) {
				kept[name] = field
			} else if field != nil {
				kept[name] = withStoredNulls(node.Field(name), field)
			}
		}
		return kept
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withStoredNulls(node.Item(), item)
		}
		return items
	default:
		return value
	}
}

// WithoutLostNulls returns want without the nulls that applied has too, and that live lacks.
func WithoutLostNulls(want, applied, live any) any {
	switch want := want.(type) {
	case Body:
		kept := make(Body, len(want))
		for name, field := range want {
			given, wasGiven := plan.MapAt(applied)[name]
			if stored, isStored := plan.MapAt(live)[name]; field != nil || isStored || !wasGiven || given != nil {
				kept[name] = WithoutLostNulls(field, given, stored)
			}
		}
		return kept
	case []any:
		given, _ := applied.([]any)
		stored, _ := live.([]any)
		kept := slices.Clone(want)
		for i := range min(len(want), len(given), len(stored)) {
			kept[i] = WithoutLostNulls(want[i], given[i], stored[i])
		}
		return kept
	default:
		return want
	}
}

// addNulls gives a target the wanted nulls for which it has no value.
func (w *walk) addNulls(at place, target, want any) (any, bool) {
	if at.ignored() || !holdsNull(want) {
		return target, false
	}
	if items, isList := target.([]any); isList {
		return w.addNullsToItems(at, items, want)
	}
	fields, isMap := target.(Body)
	if !isMap {
		return target, false
	}
	changed := false
	for name, wanted := range plan.MapAt(want) {
		below := w.enter(at, fieldpath.Field(name))
		value, present := fields[name]
		differs := wanted == nil && !present && !below.ignored() && len(w.path) > 1
		if present && !w.inMetadata() {
			value, differs = w.addNulls(below, value, wanted)
		}
		w.leave()
		if differs {
			if !changed {
				fields, changed = maps.Clone(fields), true
			}
			fields[name] = value
		}
	}
	return fields, changed
}

// addNullsToItems pairs items by position, unless others have added some.
func (w *walk) addNullsToItems(list place, items []any, want any) ([]any, bool) {
	wanted, _ := want.([]any)
	if len(wanted) != len(items) {
		return items, false
	}
	items, changed := slices.Clone(items), false
	for i, item := range items {
		var differs bool
		items[i], differs = w.addNulls(w.enter(list, fieldpath.Item(i, item, list.node.Keys())), item, wanted[i])
		w.leave()
		changed = changed || differs
	}
	return items, changed
}

// dropsNull reports whether a live null goes, since it is no longer wanted.
func (w *walk) dropsNull(at place, want Body, name string) bool {
	if _, listed := want[name]; listed || !w.Custom || !w.Authored || w.inMetadata() {
		return false
	}
	below := w.enter(at, fieldpath.Field(name))
	defer w.leave()
	return !below.ignored() && at.node.IsFreeForm(name) && w.goes(below, nil)
}
