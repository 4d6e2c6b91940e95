package helm

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// ObjectsOf returns the objects of a release's highest revision, for a repair from files that
// must know which of its fields are the release's. It returns none if the release has no record.
func ObjectsOf(ctx context.Context, view plan.View, marks deployers.Release) (map[plan.Ref]plan.Body, error) {
	found := storage{marks.Namespace, []string{marks.Name}}.list(ctx, view, drivers...)
	i := slices.IndexFunc(found.heads, func(h head) bool { return h.name == marks.Name })
	if i < 0 {
		return nil, errors.Join(found.gaps...)
	}
	r := &release{head: found.heads[i], record: &record{Namespace: marks.Namespace, Name: marks.Name}, history: &budget{}}
	revisions, err := r.placeEarlier(ctx, view, []revision{{stored: r.stored}})
	bodies := map[plan.Ref]plan.Body{}
	for _, o := range slices.Concat(revisions...) {
		bodies[o.Ref] = o.Body
	}
	return bodies, err
}
