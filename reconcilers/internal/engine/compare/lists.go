package compare

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func mergesByItem(list *schema.Node) bool { return len(list.Keys()) > 0 || list.IsSet() }

func (w *walk) mergeList(at place, live, want []any) ([]any, bool) {
	if mergesByItem(at.node) {
		return w.mergeItems(at, live, want)
	}
	// Such a list may be huge, as a CRD's versions are, and is mostly just as it is wanted.
	if schema.Equal(nil, live, want) {
		return live, false
	}
	return w.replaceList(at, live, want)
}

// replaceList handles a list that only ever changes whole. Its items may still
// hold defaults, and other spellings.
func (w *walk) replaceList(at place, live, want []any) ([]any, bool) {
	at = w.enterPiece(at, true)
	// open holds the positions of the live items that are judged, and kept those of the others.
	open, kept := make([]int, 0, 16), []int(nil)
	for j, item := range live {
		if at.ignoresItem(j, item) {
			kept = append(kept, j)
		} else {
			open = append(open, j)
		}
	}
	if len(at.ignores) > 0 {
		i := -1
		want = slices.DeleteFunc(slices.Clone(want), func(item any) bool { i++; return at.ignoresItem(i, item) })
	}
	if len(open) == len(want) {
		// In a shared list, what a controller added to one item must not pass to another that takes its place.
		if target, changed := w.mergeInPlace(at, live, open, want); !changed || at.sharing == unshared || w.controller() == nil {
			return target, changed
		}
	}
	if w.deferred() {
		return live, false
	}
	target, taken := make([]any, len(want), len(want)+len(kept)), map[int]bool{}
	finder := newFinder(live, open)
	var lone []int
	for i := range want {
		var j int
		if target[i], j = w.closestItem(at, finder, i, want[i]); j < 0 {
			lone = append(lone, i)
		}
		taken[j] = true
	}
	extras := slices.DeleteFunc(slices.Clone(open), func(j int) bool { return taken[j] })
	if at.sharing == itemFields && w.controller() != nil {
		w.followEdits(at, target, live, want, lone, extras)
	}
	for _, j := range extras {
		if at.sharing == anyPart && w.isControllersItem(at, j, live[j]) {
			kept = append(kept, j)
		}
	}
	slices.Sort(kept)
	for _, j := range kept {
		target = slices.Insert(target, min(j, len(target)), live[j])
	}
	if schema.Equal(nil, target, live) {
		return live, false
	}
	return target, true
}

func (w *walk) isControllersItem(list place, index int, item any) bool {
	at := w.enter(list, fieldpath.Item(index, item, nil))
	defer w.leave()
	return w.isControllersPart(at, item)
}

func (p place) ignoresItem(index int, item any) bool {
	return len(p.ignores) > 0 && p.ignores.Step(fieldpath.Item(index, item, nil)).Matched()
}

func (w *walk) mergeInPlace(at place, live []any, positions []int, want []any) ([]any, bool) {
	target, changed := live, false
	for i, j := range positions {
		if item, differs := w.mergeItem(at, j, live[j], want[i]); differs {
			if !changed {
				target, changed = slices.Clone(live), true
			}
			target[j] = item
		}
	}
	return target, changed
}

// closestItem prefers a live item that fits, which keeps its defaults out of the
// changes. Failing that, the fields that must stay come from the wanted item's
// namesake or, if they are ignored, from the item in its place. It also returns
// the position of the live item that it went by, or -1.
func (w *walk) closestItem(at place, f *finder, index int, wanted any) (closest any, position int) {
	closest, position = WithoutNulls(wanted), -1
	name, ignores := nameOf(wanted), len(at.ignores) > 0
	for place := range f.candidates(wanted) {
		j := f.open[place]
		merged, differs := w.mergeItem(at, j, f.live[j], wanted)
		if !differs {
			f.next = place + 1
			return f.live[j], j
		}
		if name == nameOf(f.live[j]) && (name != "" && (ignores || at.sharing != unshared) || ignores && place == index) {
			closest, position = merged, j
		}
	}
	f.next++
	return closest, position
}

func nameOf(item any) string {
	fields, _ := item.(Body)
	name, _ := fields["name"].(string)
	return name
}

func (w *walk) mergeItem(list place, index int, live, want any) (any, bool) {
	at := w.enter(list, fieldpath.Item(index, live, list.node.Keys()))
	defer w.leave()
	return w.merge(at, live, want)
}

// mergeItems handles a list that several managers may add to. The wanted items
// come in the wanted order, and each extra that stays keeps its predecessor.
func (w *walk) mergeItems(at place, live, want []any) ([]any, bool) {
	partners := pair(at.node, want, live)
	changed, removed := false, false

	// after[i+1] holds the extras that follow wanted item i.
	after := map[int][]any{}
	anchor, reordered := 0, false
	var extras extraIndex
	for j, i := range inverse(partners, len(live)) {
		item := live[j]
		if i >= 0 {
			reordered = reordered || i < anchor
			anchor = i + 1
			continue
		}
		extras.build(at.node, want, partners)
		rest, differs := w.pruneItem(at, j, item, extras.supersedes(at.node, item))
		if rest != nil {
			// Ahead of a wanted item with its key, it would be taken for that one.
			position := max(anchor, extras.afterTwins[keyOf(at.node, item)])
			after[position] = append(after[position], rest)
		}
		changed, removed = changed || differs, removed || rest == nil
	}

	merged := make([]any, len(want))
	for i, j := range partners {
		var differs bool
		if j >= 0 {
			merged[i], differs = w.mergeItem(at, j, live[j], want[i])
		} else if differs = w.adds(at, i, want[i], removed); differs {
			merged[i] = WithoutNulls(want[i])
		}
		changed = changed || differs
	}
	if !changed && (!reordered || w.inMetadata() || w.deferred()) {
		return live, false
	}
	target := append(make([]any, 0, len(live)+len(want)), after[0]...)
	for i, item := range merged {
		if item != nil {
			target = append(target, item)
		}
		target = append(target, after[i+1]...)
	}
	return target, true
}

// adds decides on a missing item. Beside an extra that goes, it is not deferred
// to anybody: it may be the one that was renamed.
func (w *walk) adds(list place, index int, item any, besideExtra bool) bool {
	at := w.enter(list, fieldpath.Item(index, item, list.node.Keys()))
	defer w.leave()
	return item != nil && !at.ignored() && (besideExtra || !w.deferred())
}

// pruneItem decides on an extra item by who added it. One that stays may still
// hold fields that go.
func (w *walk) pruneItem(list place, index int, item any, superseded bool) (rest any, changed bool) {
	at := w.enter(list, fieldpath.Item(index, item, list.node.Keys()))
	defer w.leave()
	at.whole, at.sharing = at.whole || superseded, unshared
	if at.ignored() {
		return item, false
	}
	if w.goes(at, item) {
		return nil, true
	}
	fields, isMap := item.(Body)
	if !isMap || at.whole || w.inMetadata() {
		return item, false
	}
	keys := Body{}
	for _, name := range list.node.Keys() {
		keys[name] = fields[name]
	}
	// The item has been listed as a whole.
	defer func(foreign func(fieldpath.Path, any)) { w.Foreign = foreign }(w.Foreign)
	w.Foreign = nil
	remains, changed := w.mergeMap(at, fields, keys)
	if changed && w.Authored && len(at.ignores) == 0 && w.isPersonsItem(at, remains, keys) {
		return nil, true
	}
	return remains, changed
}

// An extraIndex answers what the wanted items of a list mean for an extra one.
type extraIndex struct {
	// afterTwins holds, by key, the position after the last wanted item with that key.
	afterTwins map[string]int
	// missing holds the wanted items that are not live, by name.
	missing map[string]Body
}

// build does nothing the second time, so that a list without extras needs no index.
func (x *extraIndex) build(list *schema.Node, want []any, partners []int) {
	if x.afterTwins != nil {
		return
	}
	x.afterTwins, x.missing = make(map[string]int, len(want)), map[string]Body{}
	for i, item := range want {
		if x.afterTwins[keyOf(list, item)] = i + 1; partners[i] < 0 {
			x.missing[nameOf(item)] = plan.MapAt(item)
		}
	}
}

// supersedes reports whether a missing wanted item is this extra under another
// key. Ports are keyed by number, yet two cannot share a name, and a Service's port without one must be alone.
func (x *extraIndex) supersedes(list *schema.Node, extra any) bool {
	namesake, isMissing := x.missing[nameOf(extra)]
	hasNoName := x.missing[""] != nil || len(x.missing) > 0 && nameOf(extra) == ""
	return isMissing && list.NamesClash(namesake, plan.MapAt(extra)) || hasNoName && list.NeedsNames()
}
