package undo

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func mergesByItem(list *schema.Node) bool { return len(list.Keys()) > 0 || list.IsSet() }

// asStored guesses what the server made of a write whose answer is not on
// record: it adds the defaults that live has, and drops empty values.
func asStored(node *schema.Node, sent, live any) any {
	switch sent := sent.(type) {
	case plan.Body:
		present, stored := plan.MapAt(live), maps.Clone(sent)
		for name, value := range sent {
			if stored[name] = asStored(node.Field(name), value, present[name]); present[name] == nil && isDropped(node, name, value) {
				delete(stored, name)
			}
		}
		for name, value := range present {
			if sent[name] == nil && (node.Implies(name, value, present) || isEmptyMap(value)) {
				stored[name] = value
			}
		}
		return stored
	case []any:
		present, stored := journal.Keyed(node, live), slices.Clone(sent)
		for i, key := range journal.Keyed(node, sent).Order {
			stored[i] = asStored(node.Item(), sent[i], present.Items[key])
		}
		return stored
	default:
		return sent
	}
}

func isDropped(parent *schema.Node, name string, value any) bool {
	return value == nil || parent.Drops(name, value)
}

func isEmptyMap(value any) bool {
	fields, isMap := value.(plan.Body)
	return isMap && len(fields) == 0
}

// holds reports whether live has all of written, and maybe more. It takes a stand-in for any value.
func holds(node *schema.Node, live, written any) bool {
	switch written := written.(type) {
	case plan.Body:
		present := plan.MapAt(live)
		for name, value := range written {
			if (present[name] != nil || !isDropped(node, name, value)) && !holds(node.Field(name), present[name], value) {
				return false
			}
		}
		return true
	case []any:
		present, wanted := journal.Keyed(node, live), journal.Keyed(node, written)
		lacks := func(key journal.ItemKey) bool {
			return !present.Has(key) || !holds(node.Item(), present.Items[key], wanted.Items[key])
		}
		return (mergesByItem(node) || len(present.Order) == len(written)) && !slices.ContainsFunc(wanted.Order, lacks)
	default:
		return schema.Equal(node, live, written) || journal.IsStandIn(written) && live != nil
	}
}

// eachStandIn visits the stand-ins within a value, each with its path and with what other has there.
func eachStandIn(path fieldpath.Path, value, other any, visit func(path fieldpath.Path, standIn string, other any)) {
	switch value := value.(type) {
	case plan.Body:
		for name, field := range value {
			eachStandIn(append(path, fieldpath.Field(name)), field, plan.MapAt(other)[name], visit)
		}
	case []any:
		others, _ := other.([]any)
		for i, item := range value {
			var counterpart any
			if i < len(others) {
				counterpart = others[i]
			}
			eachStandIn(append(path, fieldpath.Item(i, item, []string{"name"})), item, counterpart, visit)
		}
	case string:
		if journal.IsStandIn(value) {
			visit(slices.Clone(path), value, other)
		}
	}
}

func standInsOf(value any) (paths []fieldpath.Path) {
	eachStandIn(nil, value, nil, func(path fieldpath.Path, _ string, _ any) { paths = append(paths, path) })
	return paths
}

func holdsStandIn(value any) bool { return len(standInsOf(value)) > 0 }
