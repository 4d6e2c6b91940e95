package manifests

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// Name is the reconciler's name.
const Name = "manifests"

type reconciler struct {
	catalog   *Catalog
	selection func() Selection
}

func (*reconciler) Name() string { return Name }

// Plans judges the sound objects even where others have faults, but then lets
// nothing be written: the objects of an application belong together.
func (r *reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	selection, view := r.selection(), read.On(plan.User)
	s := r.catalog.set(selection.Inputs)
	problems := selection.problems(s)
	if s.objects == nil {
		return nil, problems
	}
	served, err := objects.Resolve(ctx, view, s.types)
	if err != nil {
		return nil, errors.Join(problems, err)
	}
	l := s.layout(cmp.Or(s.namespace, selection.Namespace, "default"), served)
	faults := append(s.checkFields(ctx, view, served), l.problems...)
	problems = errors.Join(problems, faults.Err())

	wanted := plan.Plan{Stages: slices.Clone(l.stages), Warnings: noteHooks(s.hooks), Secrets: s.secrets}
	if l.applySet != nil {
		wanted.Scope, wanted.Claims = l.applySet.scope(), true
	}
	r.catalog.jobs.omitFinished(ctx, cluster, read, l.expiring, &wanted)
	if problems != nil {
		wanted.Stages = without(wanted.Stages, l.refsOf(faults))
		wanted.Secrets = slices.Concat(s.secrets, secretsAmong(s.objects))
		wanted.Hold = plan.Refusal("nothing is written while the input has faults")
		return []plan.Plan{{Err: problems}, wanted}, nil //nolint:nilerr // The problems fail a plan of their own.
	}
	if l.applySet == nil {
		return plan.One(wanted, nil)
	}
	return l.applySet.plans(ctx, read, wanted, r.catalog.Prune)
}
