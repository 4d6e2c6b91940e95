package journal

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// identifying are the fields of metadata that say which object, and which state of it, a form is.
var identifying = []string{"name", "namespace", "uid", "resourceVersion", "generation"}

const applySetPrefix = "applyset.kubernetes.io/"

// changedFields returns each of the states of an object with only the fields in which they differ.
func changedFields(kind plan.Kind, states ...plan.Body) []plan.Body {
	values := make([]any, len(states))
	for i, state := range states {
		values[i] = state
	}
	// An undo may fail to read a custom kind's schema, and would then take a part of a list for all of it.
	changes := differing(kinds.Schema(kind.APIVersion, kind.Name), values)
	reduced := make([]plan.Body, len(states))
	for i, state := range states {
		reduced[i] = withIdentity(plan.MapAt(changes[i]), state)
	}
	return reduced
}

// withIdentity adds what names an object, and what makes it the parent of an ApplySet.
func withIdentity(changes, whole plan.Body) plan.Body {
	body, metadata := pick(whole, "apiVersion", "kind"), pick(plan.MapAt(whole, "metadata"), identifying...)
	maps.Copy(body, changes)
	maps.Copy(metadata, plan.MapAt(changes, "metadata"))
	body["metadata"] = metadata
	annotations := plan.Body{}
	for name, value := range plan.MapAt(whole, "metadata", "annotations") {
		if strings.HasPrefix(name, applySetPrefix) {
			annotations[name] = value
		}
	}
	if len(annotations) > 0 {
		maps.Copy(annotations, plan.MapAt(metadata, "annotations"))
		metadata["annotations"] = annotations
	}
	return body
}

func pick(fields plan.Body, names ...string) plan.Body {
	picked := plan.Body{}
	for _, name := range names {
		if value, ok := fields[name]; ok {
			picked[name] = value
		}
	}
	return picked
}

// differing reduces the states of a value. It takes apart only what is a map, or a list
// with keys, in each state. Every item keeps its keys, which give the order of the list.
func differing(node *schema.Node, states []any) []any {
	switch {
	case allAre[plan.Body](states):
		return differingFields(node, states, nil)
	case allAre[[]any](states) && len(node.Keys()) > 0:
		return differingItems(node, states)
	default:
		return states
	}
}

func allAre[T any](states []any) bool {
	return !slices.ContainsFunc(states, func(state any) bool {
		_, ok := state.(T)
		return !ok
	})
}

func differingFields(node *schema.Node, states []any, keys []string) []any {
	reduced, names := make([]any, len(states)), map[string]bool{}
	for i, state := range states {
		reduced[i] = pick(plan.MapAt(state), keys...)
		for name := range plan.MapAt(state) {
			names[name] = true
		}
	}
	for name := range names {
		fields := make([]any, len(states))
		for i, state := range states {
			fields[i] = plan.MapAt(state)[name]
		}
		if !slices.ContainsFunc(fields[1:], func(field any) bool { return !reflect.DeepEqual(field, fields[0]) }) {
			continue
		}
		for i, field := range differing(node.Field(name), fields) {
			if _, has := plan.MapAt(states[i])[name]; has {
				plan.MapAt(reduced[i])[name] = field
			}
		}
	}
	return reduced
}

func differingItems(node *schema.Node, states []any) []any {
	lists, reduced := make([]KeyedList, len(states)), make([]any, len(states))
	for i, state := range states {
		lists[i] = Keyed(node, state)
	}
	for _, key := range lists[0].Order {
		items := make([]any, len(states))
		for i, list := range lists {
			items[i] = list.Items[key]
		}
		if allAre[plan.Body](items) {
			for i, item := range differingFields(node.Item(), items, node.Keys()) {
				lists[i].Items[key] = item
			}
		}
	}
	for i, list := range lists {
		reduced[i] = list.Values()
	}
	return reduced
}

// Complete is the reverse of changedFields, as far as an undo needs it. It gives the
// states of an update the live object's values in the fields that the update left alone.
func Complete(node *schema.Node, live any, states []any) []any {
	completed := slices.Clone(states)
	each := func(get func(i int) any) []any {
		parts := make([]any, len(states))
		for i := range states {
			parts[i] = get(i)
		}
		return parts
	}
	switch {
	case allAre[plan.Body](states):
		completed = each(func(i int) any { return maps.Clone(plan.MapAt(states[i])) })
		for name, value := range plan.MapAt(live) {
			fields := each(func(i int) any { return plan.MapAt(states[i])[name] })
			if !slices.ContainsFunc(fields, func(field any) bool { return field != nil }) {
				fields = each(func(int) any { return value })
			} else {
				fields = Complete(node.Field(name), value, fields)
			}
			for i, field := range fields {
				if field != nil {
					plan.MapAt(completed[i])[name] = field
				}
			}
		}
	case allAre[[]any](states) && len(node.Keys()) > 0:
		lists := make([]KeyedList, len(states))
		for i, state := range states {
			lists[i] = Keyed(node, state)
		}
		for key, value := range Keyed(node, live).Items {
			for i, item := range Complete(node.Item(), value, each(func(i int) any { return lists[i].Items[key] })) {
				if item != nil {
					lists[i].Items[key] = item
				}
			}
		}
		completed = each(func(i int) any { return lists[i].Values() })
	}
	return completed
}
