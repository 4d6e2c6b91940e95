package journal

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An ItemKey identifies an item of a list. Some lists allow a key twice, so
// the items that share one are counted, from 1.
type ItemKey struct {
	key        string
	occurrence int
}

// A KeyedList finds the items of a list by their keys or, without keys, by their positions.
type KeyedList struct {
	Order []ItemKey
	Items map[ItemKey]any
}

// Keyed takes any value that is no list for an empty one.
func Keyed(list *schema.Node, value any) KeyedList {
	items, _ := value.([]any)
	l := KeyedList{Items: make(map[ItemKey]any, len(items))}
	seen := map[string]int{}
	for _, item := range items {
		var key string
		if list.IsSet() {
			key = fmt.Sprint(item)
		}
		for _, name := range list.Keys() {
			field := plan.MapAt(item)[name]
			if field == nil {
				field = list.Item().Default(name)
			}
			key += fmt.Sprint(field, "\x00")
		}
		seen[key]++
		l.Order = append(l.Order, ItemKey{key, seen[key]})
		l.Items[ItemKey{key, seen[key]}] = item
	}
	return l
}

// Has reports whether the list has an item with the key.
func (l KeyedList) Has(key ItemKey) bool {
	_, found := l.Items[key]
	return found
}

// SharedWith lists, in this list's order, the keys that another has too.
func (l KeyedList) SharedWith(other KeyedList) []ItemKey {
	return slices.DeleteFunc(slices.Clone(l.Order), func(key ItemKey) bool { return !other.Has(key) })
}

// Values returns the items in their order.
func (l KeyedList) Values() []any {
	items := make([]any, len(l.Order))
	for i, key := range l.Order {
		items[i] = l.Items[key]
	}
	return items
}
