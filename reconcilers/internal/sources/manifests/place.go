package manifests

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// ErrFaulty is returned beside the sound objects of manifests that also have faulty ones.
var ErrFaulty = errors.New("the manifests have faults")

// Place returns the objects of a selection as they are written, each with its place on one cluster.
func (c *Catalog) Place(ctx context.Context, view plan.View, selection Selection) ([]objects.Placed, error) {
	s := c.set(selection.Inputs)
	all, err := objects.Place(ctx, view, s.objects, cmp.Or(s.namespace, selection.Namespace, "default"))
	if err == nil && selection.problems(s) != nil {
		err = ErrFaulty
	}
	placed, _ := objects.Latest(all)
	for i, p := range placed {
		// The lines of a kustomization's output are in no file.
		located, source := *p.Object, s.sourceOf(p.Object)
		located.File, located.Line = source.File, source.Line
		placed[i].Object = &located
	}
	return placed, err
}
