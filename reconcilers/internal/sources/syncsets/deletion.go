package syncsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// addDeletions adds what Hive has delivered under the mode Sync and no set names
// any more. That is drift only once Hive has tried to delete it, and failed.
func (p *pass) addDeletions(ctx context.Context, all *plan.Plan) error {
	var unwanted []plan.Object
	byName := func(a, b plan.Ref) int { return cmp.Compare(a.String(), b.String()) }
	for _, ref := range slices.SortedFunc(maps.Keys(p.entries), byName) {
		e := p.entries[ref]
		var s *set
		if i := slices.IndexFunc(p.sets, func(s *set) bool { return s.ref == ref }); i >= 0 {
			s = p.sets[i]
		}
		if !p.picks(ref) || s != nil && s.Mode != "Sync" {
			continue
		}
		leftovers, err := p.leftovers(ctx, e)
		if err != nil {
			return err
		}
		for _, leftover := range leftovers {
			if e.failed() && (s == nil || !p.isPending(s)) {
				unwanted = append(unwanted, plan.Object{Ref: leftover, Intent: plan.Absent, Policy: plan.Overlay, Source: sourceOf(ref)})
				p.claims[objects.Identify(leftover)] = &claim{}
			} else if p.faulty == nil {
				all.Warnings = append(all.Warnings, pendingWarning(fmt.Sprintf("Hive has yet to delete %s, which has left %s", leftover, ref)))
			}
		}
	}
	switch {
	case len(unwanted) == 0:
	case p.faulty != nil:
		all.Stages = append(all.Stages, plan.Stage{Skip: fmt.Sprintf("nothing is deleted while %s has a fault, since it may want the object", p.faulty.ref)})
	default:
		all.Stages = append(all.Stages, plan.Stage{Objects: unwanted})
	}
	return nil
}

// leftovers lists what an entry says was delivered, and no set names.
func (p *pass) leftovers(ctx context.Context, e *entry) ([]plan.Ref, error) {
	var refs []plan.Ref
	for _, delivered := range e.Delivered {
		groupKind := runtimeschema.FromAPIVersionAndKind(delivered.APIVersion, delivered.Kind).GroupKind()
		if delivered.Name == "" || p.claims[objects.Identity{Kind: groupKind, Namespace: delivered.Namespace, Name: delivered.Name}] != nil {
			continue
		}
		// The version in which it was delivered may no longer be served.
		kind, err := objects.ServedKind(ctx, p.target, groupKind.Group, groupKind.Kind)
		if errors.Is(err, plan.ErrNoAPI) {
			continue
		} else if err != nil {
			return nil, err
		}
		ref := kind.On(plan.User, delivered.Namespace, delivered.Name)
		if !kind.Namespaced {
			ref.Namespace = ""
		}
		if p.claims[objects.Identify(ref)] == nil && (ref.Namespace != "" || !kind.Namespaced) {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}
