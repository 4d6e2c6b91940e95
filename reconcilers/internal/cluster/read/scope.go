package read

import (
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// scope is the part of the server that its provider was given.
func (s *Server) scope() plan.Scope {
	if s.route == nil {
		return plan.Scope{}
	}
	return s.route.Scope
}

// narrow returns the namespaces to read in place of all; none if the query can be sent as it is.
func (s *Server) narrow(query plan.Query) []string {
	if !query.Kind.Namespaced || query.Namespace != "" {
		return nil
	}
	return s.scope().Namespaces
}

// listEach lists the namespaces of a scope in place of all.
func (r recorded) listEach(ctx context.Context, query plan.Query, namespaces []string) ([]*plan.Live, error) {
	lists := make([][]*plan.Live, len(namespaces))
	var listing parallel.ErrGroup
	for i, namespace := range namespaces {
		narrowed := query
		narrowed.Namespace = namespace
		listing.Go(func() (err error) {
			lists[i], err = r.List(ctx, narrowed)
			return err
		})
	}
	if err := listing.Wait(); err != nil {
		return nil, err
	}
	objects := slices.Concat(lists...)
	if query.Limit > 0 {
		objects = objects[:min(query.Limit, len(objects))]
	}
	return objects, nil
}

// scanEach scans the namespaces of a scope in place of all. It holds back the
// objects of one until all have come, so that a new start there spoils no other.
func (r recorded) scanEach(ctx context.Context, query plan.Query, visitor plan.Visitor, namespaces []string) error {
	visitor.Start()
	for _, query.Namespace = range namespaces {
		var objects []*plan.Live
		err := r.Scan(ctx, query, plan.Visitor{
			Start:   func() { objects = nil },
			Visit:   func(object *plan.Live) { objects = append(objects, object) },
			Trigger: visitor.Trigger,
		})
		if err != nil {
			return err
		}
		for _, object := range objects {
			visitor.Visit(object)
		}
	}
	return nil
}
