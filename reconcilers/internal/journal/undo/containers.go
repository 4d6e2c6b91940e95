package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

func identities(histories ...*history) sets.Set[objects.Identity] {
	set := sets.New[objects.Identity]()
	for _, h := range histories {
		set.Insert(objects.Identify(h.Ref))
	}
	return set
}

// addDeletion wants a created object gone, unless that would take others along.
func (l *layout) addDeletion(ctx context.Context, h *history) error {
	obstacle := func(live *plan.Live) string {
		if holdsData := kinds.Of(h.Kind).Recreation.HoldsData; l.SpareData && holdsData != nil && holdsData(live) {
			return "it may hold data by now, and is deleted only with --prune"
		}
		return ""
	}
	switch kinds.Of(h.Kind).Contains {
	case kinds.AnyObjects:
		// No list can show that it holds nothing else, of any kind, at the moment of its deletion.
		l.containers = append(l.containers, h.deletion(func(*plan.Live) string {
			return "it was created by the repair but stays, since it may hold other objects by now; delete it yourself"
		}))
	case kinds.ObjectsOfItsKind:
		outsider, err := l.outsiderOf(ctx, h)
		if outsider != "" {
			obstacle = func(*plan.Live) string { return outsider }
		}
		l.containers = append(l.containers, h.deletion(obstacle))
		return err
	default:
		l.contents = append(l.contents, h.deletion(obstacle))
	}
	return nil
}

// outsiderOf names an object of a CRD's kind that the repair did not create; empty if there is none.
func (l *layout) outsiderOf(ctx context.Context, h *history) (string, error) {
	dependents, err := objects.DependentsOf(ctx, l.read.On(h.Server), h.Name)
	if err != nil || dependents.Unknown != "" {
		return dependents.Unknown, err
	}
	created := identities(l.created...)
	for _, object := range dependents.Objects {
		if ref := dependents.Kind.On(h.Server, object.GetNamespace(), object.GetName()); !created.Has(objects.Identify(ref)) {
			return fmt.Sprintf("deleting it would delete %s, which the repair did not create", ref), nil
		}
	}
	return "", nil
}

// addInventory wants the parent of an ApplySet to record what it did before the
// repair, and every member that still exists. So it narrows only in the plan
// that is made after the deletions, and never loses track of a member.
func (l *layout) addInventory(ctx context.Context, h *history) error {
	parent, err := l.read.Get(ctx, h.Ref)
	if err != nil {
		return err
	}
	if parent == nil {
		if !h.isCreation() {
			l.inventories = append(l.inventories, plan.Stage{Objects: []plan.Object{h.restoration()}, Gate: h.deleted() != nil})
		}
		return nil
	}
	members, err := manifests.Members(ctx, l.read.On(h.Server), h.Ref, parent)
	if err != nil {
		return err
	}
	if h.isCreation() {
		written := identities(slices.Concat(l.created, l.restored)...)
		stays := func(member plan.Ref) bool {
			return kinds.Of(member.Kind).Contains == kinds.AnyObjects || !written.Has(objects.Identify(member))
		}
		if !slices.ContainsFunc(members, stays) {
			l.containers, l.emptying = append(l.containers, h.deletion(func(*plan.Live) string { return "" })), true
		}
		return nil
	}
	object := h.object()
	object.Want = func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		if live == nil || live.GetResourceVersion() != parent.GetResourceVersion() {
			return nil, plan.ErrOutdated
		}
		want := h.essence(live.DeepCopy().Object)
		maps.Copy(plan.MapAt(want, "metadata", "annotations"), manifests.Covering(h.Ref, h.Before, members))
		return want, nil
	}
	if manifests.IsInventory(parent.Object) {
		l.inventories = append(l.inventories, plan.Stage{Objects: []plan.Object{object}, Gate: true})
	}
	return nil
}
