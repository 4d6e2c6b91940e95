package owners

import (
	"fmt"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A place is one value of an object, in the forms that split goes by.
type place struct {
	node       *schema.Node
	want, live any
	// spared covers the values that stay as others wrote them, wanted or not.
	spared fieldpath.Set
	// skipsYielded leaves out what a controller comes to own by its ordinary work, such as placeholders and shared values.
	skipsYielded bool
}

// split parts the fields of an entry into those that are wanted and the rest. It
// leaves out those that hold only a default, which nobody need own.
//
// The trees are in the FieldsV1 format: "f:name" is a field, "k:{...}" an
// item by its keys, "v:..." an item by its value and "." the value itself.
func split(fields plan.Body, at place) (wanted, rest plan.Body) {
	wanted, rest = plan.Body{}, plan.Body{}
	wantedItems, liveItems := itemIndex{list: at.want}, itemIndex{list: at.live}
	for element, value := range fields {
		below := place{node: at.node.Item(), skipsYielded: at.skipsYielded}
		isDefault := false
		if name, isField := strings.CutPrefix(element, "f:"); isField {
			live := plan.MapAt(at.live)
			below = place{at.node.Field(name), plan.MapAt(at.want)[name], live[name], at.spared.Step(fieldpath.Field(name)), at.skipsYielded}
			isDefault = live[name] != nil && at.node.Implies(name, live[name], live)
		} else if element != "." {
			below.want, below.live = wantedItems.find(element), liveItems.find(element)
			below.spared = at.spared.Step(fieldpath.Item(-1, below.live, at.node.Keys()))
		}
		switch parts := plan.MapAt(value); {
		case element == ".":
		case below.spared.Matched() || below.want == nil && !isDefault:
			rest[element] = value
		case below.want == nil, at.skipsYielded && (kinds.IsBlank(below.want) || below.node.IsShared()):
		case len(parts) == 0:
			wanted[element] = value
		default:
			wantedParts, otherParts := split(parts, below)
			if at.skipsYielded && len(otherParts) > 0 && holdsOnlyKeys(element, wantedParts) {
				// To add to an item, a server-side apply must name its keys.
				continue
			}
			if parts["."] != nil {
				wantedParts["."] = plan.Body{}
			}
			putUnlessEmpty(wanted, element, wantedParts)
			putUnlessEmpty(rest, element, otherParts)
		}
	}
	return wanted, rest
}

func holdsOnlyKeys(element string, parts plan.Body) bool {
	identity, byKeys := parseElement(element)
	for part := range parts {
		byKeys = byKeys && plan.MapAt(identity)[strings.TrimPrefix(part, "f:")] != nil
	}
	return byKeys
}

// putUnlessEmpty exists since an empty tree would stand for the whole value.
func putUnlessEmpty(fields plan.Body, element string, parts plan.Body) {
	if len(parts) > 0 {
		fields[element] = parts
	}
}

// An itemIndex finds the items of a list by their elements in FieldsV1.
type itemIndex struct {
	list any
	// byKey holds the items by the name and value of a key. For a set, the name is empty.
	byKey map[string]map[string][]any
}

// find returns nil if the list has no such item. A wanted item may lack the keys that have defaults.
func (x *itemIndex) find(element string) any {
	identity, byKeys := parseElement(element)
	if !byKeys {
		return firstOf(x.withKey("", identity))
	}
	keys := plan.MapAt(identity)
	for name, value := range keys {
		for _, item := range x.withKey(name, value) {
			if agrees(keys, plan.MapAt(item)) {
				return item
			}
		}
	}
	return nil
}

func (x *itemIndex) withKey(name string, value any) []any {
	if x.byKey[name] == nil {
		index := map[string][]any{}
		items, _ := x.list.([]any)
		for _, item := range items {
			key := item
			if name != "" {
				key = plan.MapAt(item)[name]
			}
			index[fmt.Sprint(key)] = append(index[fmt.Sprint(key)], item)
		}
		if x.byKey == nil {
			x.byKey = map[string]map[string][]any{}
		}
		x.byKey[name] = index
	}
	return x.byKey[name][fmt.Sprint(value)]
}

func firstOf(items []any) any {
	if len(items) == 0 {
		return nil
	}
	return items[0]
}

// agrees reports whether an item has no other value for any of the keys.
func agrees(keys, item plan.Body) bool {
	for name, value := range keys {
		if item[name] != nil && !schema.Equal(nil, value, item[name]) {
			return false
		}
	}
	return true
}
