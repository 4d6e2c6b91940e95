package compare

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Adopt is a repair in reverse. It returns a manifest that says what is live
// wherever fields covers a difference between live and the manifest's target.
// The rest of the manifest stays as it is written, and no argument is changed.
func Adopt(node *schema.Node, fields fieldpath.Set, manifest, target, live Body) Body {
	return plan.MapAt(adoption{node: node, fields: fields}.value(manifest, target, live))
}

// Pin returns a manifest that sets one live field, even if the server would otherwise allocate its value.
func Pin(node *schema.Node, field fieldpath.Path, manifest, live Body) Body {
	lacking := runtime.DeepCopyJSON(live)
	delete(plan.MapAt(field[:len(field)-1].In(lacking)), field[len(field)-1].Field)
	return plan.MapAt(adoption{node, fieldpath.Set{field.Pattern()}, true}.value(manifest, lacking, live))
}

// An adoption is what holds at one place of the walk.
type adoption struct {
	node   *schema.Node
	fields fieldpath.Set
	// pins writes a value even if it looks like a default.
	pins bool
}

func (a adoption) step(step fieldpath.Step) adoption {
	return adoption{a.node.Field(step.Field), a.fields.Step(step), a.pins}
}

func (a adoption) applies(target, live any) bool {
	return len(a.fields) > 0 && !schema.Equal(a.node, target, live)
}

// value returns nil if the manifest should not have the field.
func (a adoption) value(manifest, target, live any) any {
	liveMap, liveIsMap := live.(Body)
	targetMap, targetIsMap := target.(Body)
	liveList, liveIsList := live.([]any)
	targetList, targetIsList := target.([]any)
	manifestList, _ := manifest.([]any)
	// Above a chosen field, a map or list that one side lacks is as good as an empty one.
	above := !a.fields.Matched()
	var adopted any
	switch {
	case !a.applies(target, live):
		return manifest
	case liveIsMap && targetIsMap, above && (liveIsMap || targetIsMap):
		adopted = a.mapping(plan.MapAt(manifest), targetMap, liveMap)
	case len(a.node.Keys()) > 0 && (liveIsList || above && targetIsList):
		adopted = a.items(manifestList, targetList, liveList)
	case above:
		return manifest
	case liveIsList && targetIsList && len(manifestList) == len(targetList):
		return a.sequence(manifestList, targetList, liveList)
	default:
		return WithoutDefaults(a.node, live)
	}
	if schema.IsEmpty(adopted) && (live == nil || manifest == nil) {
		return nil
	}
	return adopted
}

func (a adoption) mapping(manifest, target, live Body) Body {
	adopted := cloneMap(manifest)
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(target)), maps.Keys(live)) {
		below := a.step(fieldpath.Field(name))
		needsNoText := !a.pins && manifest[name] == nil && a.node.Implies(name, live[name], live)
		// A targetPort that followed from the former port has to be spelt out beside another one.
		wasDerived := a.fields.Matched() && manifest[name] == nil && live[name] != nil && a.node.IsDefault(name, live[name], target)
		if wasDerived && !a.node.Implies(name, live[name], live) {
			adopted[name] = live[name]
			continue
		}
		if needsNoText || !below.applies(target[name], live[name]) {
			continue
		}
		if adopted[name] = below.value(manifest[name], target[name], live[name]); adopted[name] == nil {
			delete(adopted, name)
		}
	}
	return adopted
}

// items handles a list with keys. A new item goes after the one that it follows live.
func (a adoption) items(manifest, target, live []any) []any {
	keys := a.node.Keys()
	at := func(items []any, i int) adoption { return a.step(fieldpath.Item(i, items[i], keys)) }
	liveOf, manifestOf := pair(a.node, target, live), pair(a.node, target, manifest)
	targetOf := inverse(liveOf, len(live))
	// An item whose key was edited is still that item: it has its name, as a port does, or its place.
	for i := range target {
		for j := 0; liveOf[i] < 0 && at(target, i).fields.Matched() && j < len(live); j++ {
			isSameItem := nameOf(live[j]) == nameOf(target[i]) || i == j
			if targetOf[j] < 0 && isSameItem && at(live, j).fields.Matched() {
				liveOf[i], targetOf[j] = j, i
			}
		}
	}

	type entry struct {
		item any
		// position is the item's in the live list; -1 if it is not there.
		position int
	}
	var entries []entry
	for m, i := range inverse(manifestOf, len(manifest)) {
		switch {
		case i >= 0 && liveOf[i] >= 0:
			entries = append(entries, entry{at(live, liveOf[i]).value(manifest[m], target[i], live[liveOf[i]]), liveOf[i]})
		case i < 0 || !at(target, i).fields.Matched():
			entries = append(entries, entry{manifest[m], -1})
		}
	}
	for j, i := range targetOf {
		var item any
		switch below := at(live, j); {
		case i < 0 && below.fields.Matched():
			item = WithoutDefaults(below.node, live[j])
		case i >= 0 && manifestOf[i] < 0 && below.applies(target[i], live[j]):
			// The item is somebody else's, so the manifest gets only its keys and the field.
			item = below.value(keysOf(a.node, live[j]), target[i], live[j])
		default:
			continue
		}
		after := len(entries)
		for after > 0 && (entries[after-1].position < 0 || entries[after-1].position > j) {
			after--
		}
		entries = slices.Insert(entries, after, entry{item, j})
	}
	if a.fields.Matched() {
		slices.SortStableFunc(entries, func(x, y entry) int { return x.position - y.position })
	}
	adopted := make([]any, len(entries))
	for i, e := range entries {
		adopted[i] = e.item
	}
	return adopted
}

// sequence handles a list without keys, whose items are at the same positions in the manifest and the target.
func (a adoption) sequence(manifest, target, live []any) []any {
	adopted, item := []any{}, adoption{a.node.Item(), a.fields, a.pins}
	i, j := 0, 0
	for _, shared := range append(commonItems(item.node, target, live), [2]int{len(target), len(live)}) {
		for ; i < shared[0] && j < shared[1]; i, j = i+1, j+1 {
			adopted = append(adopted, item.value(manifest[i], target[i], live[j]))
		}
		for ; j < shared[1]; j++ {
			adopted = append(adopted, WithoutDefaults(item.node, live[j]))
		}
		if i, j = shared[0]+1, j+1; shared[0] < len(manifest) {
			adopted = append(adopted, manifest[shared[0]])
		}
	}
	return adopted
}

// keysOf returns the fields that identify an item of a list, without those that have their defaults.
func keysOf(list *schema.Node, item any) Body {
	keys, fields := Body{}, plan.MapAt(item)
	for _, name := range list.Keys() {
		if !list.Item().Implies(name, fields[name], fields) {
			keys[name] = fields[name]
		}
	}
	return keys
}

// Partners returns for each item of from the index of the item with the same keys in to, or -1.
func Partners(list *schema.Node, from, to []any) []int { return pair(list, from, to) }

// WithoutDefaults copies a value, leaving out the fields that the server would fill in by itself.
func WithoutDefaults(node *schema.Node, value any) any {
	switch value := value.(type) {
	case Body:
		clean := Body{}
		for name, field := range value {
			if !node.Implies(name, field, value) {
				clean[name] = WithoutDefaults(node.Field(name), field)
			}
		}
		return clean
	case []any:
		clean := make([]any, len(value))
		for i, item := range value {
			clean[i] = WithoutDefaults(node.Item(), item)
		}
		return clean
	default:
		return value
	}
}
