// Package confirm asks the server, by dry runs, whether a local decision holds.
// Admission may undo what a repair would write, and only the server knows
// which fields are immutable.
package confirm

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Update returns a decision to update an object as the server sees it: in sync
// after all, or with the changes that would really be made. Where the server refuses
// the dry run, it names the immutable field in the way, or else sets the decision's Doubt.
func Update(ctx context.Context, client *kube.Client, d judge.Decision) (_ judge.Decision, immutable string) {
	tried, immutable, err := try(ctx, client, d)
	if immutable != "" && d.Policy.IsAuthored() {
		if admitted := setByAdmission(ctx, client, d); admitted != nil {
			if d = d.Ignoring(admitted); d.Action == "" {
				return d, ""
			}
			tried, immutable, err = try(ctx, client, d)
		}
	}
	if immutable == "" && err != nil {
		d, tried, err = withoutStranded(ctx, client, d, err)
	}
	switch _, serverFailed := errors.AsType[*kube.ServerError](err); {
	case serverFailed:
		return judge.Failed(d.Case, err), ""
	case immutable != "":
		return d, immutable
	case err != nil:
		d.Doubt = err
		return d, ""
	}
	return By(d, tried), ""
}

// By returns a decision with the changes that the server has made, in a dry run or for real.
func By(d judge.Decision, stored *plan.Live) judge.Decision {
	if d.Changes = compare.Confirmed(d.Changes, d.Diff(stored.Object)); len(d.Changes) == 0 {
		return d.Unchanged()
	}
	d.Expected = stored.Object
	return d
}

// IsOutdated reports whether the dry run failed because the object has changed since it was read.
func IsOutdated(d judge.Decision) bool {
	return apply.IsStale(d.Doubt) || apierrors.IsNotFound(d.Doubt)
}

// try also names the immutable field that stands in the update's way, if there is one.
func try(ctx context.Context, client *kube.Client, d judge.Decision) (tried *plan.Live, immutable string, err error) {
	tried, err = apply.TryUpdate(ctx, client, d)
	if ignored := d.Rules.Facts.IgnoredChange; err == nil && ignored != nil {
		return tried, ignored(d.Target, tried.Object), nil
	}
	return tried, kinds.ImmutableField(d.Kind, d.Rules.Schema, err), err
}

// setByAdmission covers the differences that a new object would have too, so
// that re-creating the object would never end them.
func setByAdmission(ctx context.Context, client *kube.Client, d judge.Decision) fieldpath.Set {
	fresh, err := apply.TryAfresh(ctx, client, d)
	if err != nil {
		return nil
	}
	return compare.Unconfirmed(d.Changes, compare.Diff(d.Rules.Schema, nil, d.Live.Object, fresh.Object))
}
