package apply

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func (a *action) update(ctx context.Context) error {
	if a.Target = a.marked(a.Target); !a.DryRun && schema.Equal(nil, a.Target, a.Live.Object) && (a.Policy.IsAuthored() || a.FormerOwners != nil) {
		// Only the hand-back is due.
		return nil
	}
	if a.DryRun {
		return a.updateBy(ctx, a.Live, a.Target, func() (*plan.Live, error) { return a.try(ctx) })
	}
	err := a.updateBy(ctx, a.Live, a.Target, func() (*plan.Live, error) { return a.patch(ctx, false) })
	if halfway := a.halfway(err); halfway != nil {
		return a.updateInTwo(ctx, halfway, err)
	}
	return err
}

func (a *action) updateBy(ctx context.Context, live *plan.Live, target plan.Body, send func() (*plan.Live, error)) error {
	return a.mutate(ctx, Mutation{Verb: report.ActionUpdate, Before: live, Desired: target}, func() (*plan.Live, error) {
		return a.underNewSchema(ctx, send)
	})
}

// TryUpdate sends a decision's target as a dry run, and returns what the server would store.
func TryUpdate(ctx context.Context, client *kube.Client, d judge.Decision) (*plan.Live, error) {
	return (&action{Decision: d, client: client}).try(ctx)
}

func (a *action) try(ctx context.Context) (*plan.Live, error) {
	tried, refusal := a.patch(ctx, true)
	halfway := a.halfway(refusal)
	if halfway == nil {
		return tried, refusal
	}
	rest, err := a.client.Patch(ctx, a.request(true), a.Live, a.restOfPatch())
	if err != nil {
		return nil, err
	}
	side, err := a.patchSubresource(ctx, halfway, true)
	if err != nil {
		return nil, unlessRefused(err, refusal)
	}
	return plan.NewLive(a.Rules.Facts.SidePatch.Copy(side.Object, rest.Object)), nil
}

func (a *action) patch(ctx context.Context, dryRun bool) (*plan.Live, error) {
	patch := a.tracking(compare.MergePatch(a.Live.Object, a.Target))
	if !a.Status && compare.MayStoreNulls(a.Object, a.Target) {
		// A merge patch takes a null for a removal.
		return a.client.Replace(ctx, a.request(dryRun), a.Live, a.Target, plan.MapAt(patch, "metadata"))
	}
	return a.client.Patch(ctx, a.request(dryRun), a.Live, patch)
}

// halfway returns the live object with the target's values in the fields that only a subresource
// can change, such as a Pod's resources. It is nil unless a patch was refused for those.
func (a *action) halfway(refusal error) plan.Body {
	side := a.Rules.Facts.SidePatch
	if side == nil || kinds.ImmutableField(a.Kind, a.Rules.Schema, refusal) == "" {
		return nil
	}
	if halfway := side.Copy(a.Target, a.Live.Object); !schema.Equal(nil, halfway, a.Live.Object) {
		return halfway
	}
	return nil
}

// updateInTwo patches the subresource and then the object. Each is a mutation of its
// own, since the second may fail and the first must then still be on record.
func (a *action) updateInTwo(ctx context.Context, halfway plan.Body, refusal error) error {
	// The rest is tried first, so that the object is not left half repaired.
	if _, err := a.client.Patch(ctx, a.request(true), a.Live, a.restOfPatch()); err != nil {
		return err
	}
	err := a.updateBy(ctx, a.Live, halfway, func() (*plan.Live, error) { return a.patchSubresource(ctx, halfway, false) })
	if err != nil {
		return unlessRefused(err, refusal)
	} else if len(a.restOfPatch()) == 0 {
		return nil
	}
	patched := a.mutations[len(a.mutations)-1].After
	return a.updateBy(ctx, patched, a.Target, func() (*plan.Live, error) {
		return a.client.Patch(ctx, a.request(false), patched, compare.MergePatch(halfway, a.Target))
	})
}

// restOfPatch changes all but the fields of the subresource.
func (a *action) restOfPatch() plan.Body {
	return compare.MergePatch(a.Live.Object, a.Rules.Facts.SidePatch.Copy(a.Live.Object, a.Target))
}

func (a *action) patchSubresource(ctx context.Context, halfway plan.Body, dryRun bool) (*plan.Live, error) {
	request := a.request(dryRun)
	request.Subresource = a.Rules.Facts.SidePatch.Subresource
	return a.client.Patch(ctx, request, a.Live, compare.MergePatch(a.Live.Object, halfway))
}

// unlessRefused returns the object's own refusal, which names the immutable field, if the subresource has refused too.
func unlessRefused(err, refusal error) error {
	if IsStale(err) || MayHaveArrived(err) {
		return err
	}
	return refusal
}
