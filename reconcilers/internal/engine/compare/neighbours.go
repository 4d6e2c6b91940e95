package compare

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// What others rightly did to an authored object stays. These are the exceptions
// to "a wanted value that differs is drift" and "any extra in a one-piece value is drift".

// An Exception is one reason for which a value stays although it is not as wanted.
type Exception int

const (
	// Filled is for a value in the place of a blank that waited for it.
	Filled Exception = iota
	// Shared is for a controller's addition to a one-piece value, or its spelling of a wanted one.
	Shared
	// Harmless is for a person's label or annotation that grants nothing.
	Harmless
)

// Spared is a value that stays by an exception.
type Spared struct {
	Path fieldpath.Path
	Why  Exception
	// Writer is nil if nobody is on record.
	Writer *owners.Manager
}

func (w *walk) spare(why Exception, writer *owners.Manager, value any) {
	if w.OnSpared != nil {
		w.OnSpared(Spared{Path: slices.Clone(w.path), Why: why, Writer: writer})
	}
	if w.Foreign != nil && why != Harmless && value != nil {
		w.Foreign(slices.Clone(w.path), value)
	}
}

// sharing says what a controller may add to the one-piece value at hand.
type sharing int

const (
	unshared sharing = iota
	// anyPart allows more keys and more items.
	anyPart
	// itemFields allows more fields within the items of a list, but no more items.
	itemFields
)

// enterPiece notes that the value at hand is replaced whole.
func (w *walk) enterPiece(at place, isList bool) place {
	switch {
	case at.whole && at.sharing == itemFields && !isList:
		at.sharing = unshared
	case at.whole || !w.Authored || w.Additions.Everyone:
	case at.node.IsShared():
		at.sharing = anyPart
	case isList && w.Custom && !w.inMetadata():
		at.sharing = itemFields
	}
	at.whole = true
	return at
}

// controller returns the controller that wrote the value at hand; nil if none did.
// Any unknown client counts as one, but not the pipeline that deployed the object.
func (w *walk) controller() *owners.Manager {
	for _, writer := range w.Owners.Writers(w.path) {
		if w.Additions.Roles.Of(writer) == owners.Controller && writer != w.deployer() {
			return writer
		}
	}
	return nil
}

func (w *walk) deployer() *owners.Manager { return w.Owners.Deployer(w.Additions.Roles, w.want) }

// wasDropped reports whether an earlier manifest had the unwanted value at hand.
// A footprint does not know every item of a list by its keys, but our share in one shows as much.
func (w *walk) wasDropped() bool {
	isOurs := func(manager *owners.Manager) bool { return manager.Name == w.Ours }
	return w.Had != nil && (w.Had(w.path) || w.path[len(w.path)-1].IsItem && slices.ContainsFunc(w.Owners.Of(w.path), isOurs))
}

// isControllersPart decides on an extra within a one-piece value.
func (w *walk) isControllersPart(at place, value any) bool {
	if at.sharing == unshared {
		return false
	}
	controller := w.controller()
	if controller == nil || w.wasDropped() {
		return false
	}
	w.spare(Shared, controller, value)
	return true
}

// followEdits lets what a controller added to a nameless item outlast a change to
// that item. The wanted and the live items that have found no partner pair up in order.
func (w *walk) followEdits(at place, target, live, want []any, lone, extras []int) {
	for k := range min(len(lone), len(extras)) {
		if i, j := lone[k], extras[k]; nameOf(want[i]) == "" && nameOf(live[j]) == "" && shareAValue(live[j], want[i]) {
			target[i], _ = w.mergeItem(at, j, live[j], want[i])
		}
	}
}

// shareAValue tells an item that was edited from one that was replaced.
func shareAValue(live, want any) bool {
	switch want := want.(type) {
	case Body:
		for name, value := range want {
			if shareAValue(plan.MapAt(live)[name], value) {
				return true
			}
		}
	case []any:
		items, _ := live.([]any)
		for i := range min(len(items), len(want)) {
			if shareAValue(items[i], want[i]) {
				return true
			}
		}
	default:
		return want != nil && schema.Equal(nil, live, want)
	}
	return false
}

// isPersonsItem reports whether a person added an item, of which a controller has only
// named the keys in order to add to it. What is left without the person's fields is invalid.
func (w *walk) isPersonsItem(at place, rest, keys Body) bool {
	for name, value := range rest {
		switch value.(type) {
		case Body, []any:
		default:
			if keys[name] == nil && !at.node.Implies(name, value, rest) {
				return false
			}
		}
	}
	return slices.ContainsFunc(w.Owners.Of(w.path), func(owner *owners.Manager) bool { return !owner.Applies() && !w.keeps(owner) })
}

// isRespelt reports whether an operator has only written a custom resource back
// through its Go types. The schema need not say that a field is a duration or a quantity.
func (w *walk) isRespelt(live, want any) bool {
	if !w.Custom || !w.Authored || w.inMetadata() || !schema.IsRespelling(live, want) {
		return false
	}
	controller := w.controller()
	if controller != nil {
		w.spare(Shared, controller, live)
	}
	return controller != nil
}

// isOmitted reports whether an operator's Go types have left a wanted zero out of
// a list's item. Only within a one-piece value is the one who removed it on record.
func (w *walk) isOmitted(at place, want any) bool {
	if at.sharing != itemFields || !schema.IsEmpty(want) {
		return false
	}
	controller := w.controller()
	if controller != nil {
		w.spare(Shared, controller, nil)
	}
	return controller != nil
}

// isFilled reports whether a field of the map at hand is a placeholder that somebody has filled.
func (w *walk) isFilled(parent place, name string, live, want any) bool {
	if !w.Authored || w.Bare || !kinds.IsBlank(want) || kinds.IsBlank(live) {
		return false
	}
	at := w.enter(parent, fieldpath.Field(name))
	defer w.leave()
	filler := w.Facts.FillerOf(w.path)
	// An operator's types often require a field that only the operator can fill in.
	awaitsOperator := w.Custom && want == "" && !w.inMetadata()
	// Outside the maps of data, a null says nothing of a field.
	awaitsAny := w.Recorded && (want != nil || w.Facts.Placeholder != nil)
	if filler == kinds.Nobody && (awaitsOperator || awaitsAny) {
		filler = kinds.Controllers
	}
	if at.ignored() || filler == kinds.Nobody || filler == kinds.Controllers && w.controller() == nil {
		return false
	}
	writer := w.Owners.LastWriter(w.path)
	if writer != nil && (writer.IsOurs() || writer == w.deployer()) {
		// The value is an earlier manifest's, and this one empties it on purpose.
		// A release that kept no footprint has only its ownership to show that.
		if w.wasDropped() || writer.IsOurs() && plan.MapAt(w.live, "metadata", "annotations")[kinds.Footprint] == nil {
			return false
		}
	}
	w.spare(Filled, writer, live)
	return true
}

// isForbiddenLabel decides on a label or annotation that only people own.
func (w *walk) isForbiddenLabel(managers []*owners.Manager, value any) bool {
	isLabel := len(w.path) == 3 && w.inMetadata() && (w.path[1].Field == "labels" || w.path[1].Field == "annotations")
	notByHand := func(manager *owners.Manager) bool { return !w.Additions.Roles.ByHand(manager) }
	if !isLabel || !w.Additions.People || len(managers) == 0 || slices.ContainsFunc(managers, notByHand) {
		return false
	}
	if kinds.IsSensitive(w.path[2].Field, value, w.Additions.Sensitive) {
		return true
	}
	if managers[0] != w.deployer() {
		w.spare(Harmless, managers[0], value)
	}
	return false
}

// dropDependents removes the fields that were valid only beside a value that
// has now changed, whoever wrote them. The server would reject the update otherwise.
func dropDependents(at place, target *edit, live, want Body) {
	// One such field may be what another needs.
	for dropped := true; dropped; {
		dropped = false
		for name, need := range at.node.Needs() {
			isStranded := need.AppliesTo(target.Body[name]) && need.IsMetBy(live) && !need.IsMetBy(target.Body)
			if isStranded && want[name] == nil && !at.ignores.Step(fieldpath.Field(name)).Matched() {
				target.set(name, nil)
				dropped = true
			}
		}
	}
	if len(at.ignores) == 0 {
		target.Body = at.node.WithoutStranded(live, want, target.Body)
	}
}
