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
	return a.mutate(ctx, Mutation{Verb: report.ActionUpdate, Before: a.Live, Desired: a.Target}, func() (*plan.Live, error) {
		return a.underNewSchema(ctx, func() (*plan.Live, error) { return a.patch(ctx, a.DryRun) })
	})
}

// TryUpdate sends a decision's target as a dry run, and returns what the server would store.
func TryUpdate(ctx context.Context, client *kube.Client, d judge.Decision) (*plan.Live, error) {
	return (&action{Decision: d, client: client}).patch(ctx, true)
}

func (a *action) patch(ctx context.Context, dryRun bool) (*plan.Live, error) {
	patch := a.tracking(compare.MergePatch(a.Live.Object, a.Target))
	if !a.Status && compare.MayStoreNulls(a.Object, a.Target) {
		// A merge patch takes a null for a removal.
		return a.client.Replace(ctx, a.request(dryRun), a.Live, a.Target, plan.MapAt(patch, "metadata"))
	}
	patched, err := a.client.Patch(ctx, a.request(dryRun), a.Live, patch)
	if side := a.Rules.Facts.SidePatch; side != nil && kinds.ImmutableField(a.Kind, a.Rules.Schema, err) != "" {
		return a.patchInTwo(ctx, side, dryRun, err)
	}
	return patched, err
}

// patchInTwo sends the fields that only a subresource can change there, and the
// rest to the object. It returns refusal if that is no way either.
func (a *action) patchInTwo(ctx context.Context, side *kinds.SidePatch, dryRun bool, refusal error) (*plan.Live, error) {
	live := a.Live.Object
	halfway := side.Copy(a.Target, live)
	if schema.Equal(nil, halfway, live) {
		return nil, refusal
	}
	// The rest is tried first, so that the object is not left half repaired.
	rest := compare.MergePatch(live, side.Copy(live, a.Target))
	tried, err := a.client.Patch(ctx, a.request(true), a.Live, rest)
	if err != nil {
		return nil, err
	}
	request := a.request(dryRun)
	request.Subresource = side.Subresource
	patched, err := a.client.Patch(ctx, request, a.Live, compare.MergePatch(live, halfway))
	switch {
	case IsStale(err) || MayHaveArrived(err):
		return nil, err
	case err != nil:
		return nil, refusal
	case dryRun:
		return plan.NewLive(side.Copy(patched.Object, tried.Object)), nil
	case len(rest) == 0:
		return patched, nil
	default:
		return a.client.Patch(ctx, a.request(false), patched, compare.MergePatch(halfway, a.Target))
	}
}
