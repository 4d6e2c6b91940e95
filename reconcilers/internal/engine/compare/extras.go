package compare

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

// Additions says whose additions to an object's body are drift. The zero value says nobody's.
type Additions struct {
	Roles owners.Roles
	// People counts those made by hand.
	People bool
	// Sensitive adds patterns to those of the labels and annotations that count too.
	Sensitive []string
	// Everyone counts those of any client.
	Everyone bool
}

func (a Additions) counts(manager *owners.Manager, path fieldpath.Path) bool {
	switch {
	case manager.IsOurs() || a.Roles.Of(manager) == owners.Server:
		return false
	case a.Everyone:
		return true
	default:
		return a.People && path[len(path)-1].Field != kinds.RestartedAt && a.Roles.ByHand(manager)
	}
}

// prune decides on a value that is live and not wanted. It returns what stays
// of it, which is nil for nothing.
func (w *walk) prune(at place, value any) (rest any, changed bool) {
	if w.isControllersPart(at, value) {
		return value, false
	}
	if (at.sharing == anyPart || at.node.IsShared()) && w.wasDropped() {
		return w.pruneShared(at, value)
	}
	at.sharing = unshared
	switch value := value.(type) {
	case Body:
		if len(value) == 0 && at.whole && at.node == nil && !w.Authored {
			return value, false
		}
		if len(value) > 0 && !at.node.IsAtomic() {
			return w.pruneMap(at, value)
		}
		if len(value) > 0 && len(at.ignores) > 0 && w.goes(at, value) {
			at.whole = true
			return w.pruneMap(at, value)
		}
	case []any:
		if len(value) == 0 && !w.Authored {
			return value, false
		}
		if len(value) > 0 && (mergesByItem(at.node) || len(at.ignores) > 0 && w.goes(at, value)) {
			rest, changed := w.mergeList(at, value, nil)
			if len(rest) == 0 {
				return nil, true
			}
			return rest, changed
		}
	}
	if w.goes(at, value) {
		return nil, true
	}
	return value, false
}

// pruneShared takes a dropped one-piece value apart, since a controller may keep a part of it.
func (w *walk) pruneShared(at place, value any) (rest any, changed bool) {
	switch value.(type) {
	case Body:
		rest, changed = w.merge(at, value, Body{})
	case []any:
		rest, changed = w.merge(at, value, []any{})
	}
	if schema.IsEmpty(rest) {
		return nil, true
	}
	return rest, changed
}

func (w *walk) pruneMap(at place, value Body) (any, bool) {
	rest, changed := w.mergeMap(at, value, nil)
	if !changed {
		// A block that somebody added empty has only defaults to show for it.
		if at.node.IsStruct() && len(at.ignores) == 0 && at.node.ImpliesAll(value) && w.goes(at, value) {
			return nil, true
		}
		return value, false
	}
	if len(rest) == 0 || at.node.IsStruct() && len(at.ignores) == 0 && len(w.DeferTo) == 0 && w.isOrphaned(at, rest) {
		return nil, true
	}
	return rest, true
}

// isOrphaned reports whether what is left of a struct came only with what has
// gone. A probe without its handler is all defaults, and invalid.
func (w *walk) isOrphaned(at place, rest Body) bool {
	// Where a person has only changed a required field of a controller's struct, the rest is not ours to remove.
	creators := w.Owners.Of(w.path)
	isUnwanted := w.Custom || w.wasDropped() || len(creators) > 0 && !slices.ContainsFunc(creators, w.keeps)
	if at.whole || isUnwanted && at.node.LacksRequired(rest) {
		return true
	}
	return !slices.ContainsFunc(w.Owners.Writers(w.path), w.keeps) && (at.node.ImpliesAll(rest) || len(creators) > 0)
}

// goes decides on an extra that is kept or removed in one piece.
func (w *walk) goes(at place, value any) bool {
	if at.whole {
		return !w.deferred()
	}
	if w.Ours == "" && !w.Authored && w.Foreign == nil {
		return false
	}
	managers := w.Owners.Of(w.path)
	if at.node.IsAtomic() {
		// The server may record the parts of what we keep in one piece.
		managers = w.Owners.Within(w.path)
	}
	if len(managers) > 0 && !slices.ContainsFunc(managers, w.keeps) || w.wasDropped() || w.isForbiddenLabel(managers, value) {
		return true
	}
	if w.Foreign != nil && (len(managers) > 0 || len(w.Owners.All()) == 0) {
		w.Foreign(slices.Clone(w.path), value)
	}
	return false
}

// keeps reports whether a manager's claim on the value at hand makes it stay.
func (w *walk) keeps(owner *owners.Manager) bool {
	isMetadata := w.inMetadata() && !slices.Contains(w.Facts.BodyAnnotations, w.path[len(w.path)-1].Field)
	// What files have added is no part of a record, and goes like any field of ours once the files drop it.
	isFromFiles := w.Recorded && strings.HasPrefix(owner.Name, owners.FilesPrefix) || w.Had != nil && owner.Name == owners.AddedByFiles
	return owner.Name != w.Ours && (isMetadata || !isFromFiles && !w.Additions.counts(owner, w.path))
}
