package read

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// List returns the matching objects, sorted by namespace and name.
func (s *Server) List(ctx context.Context, query plan.Query) ([]*plan.Live, error) {
	if query.Naming.Field != "" {
		return s.listNaming(ctx, query)
	}
	return s.lists.get(ctx, query, func() ([]*plan.Live, error) {
		if shared := s.sharing(query); shared != nil {
			return shared.List(ctx, query)
		}
		objects, err := s.listAll(ctx, query)
		if !query.MetadataOnly && !query.MayBeStale {
			s.remember(query.Kind, objects)
		}
		return objects, err
	})
}

// sharing returns the server that answers a query once for all the clusters of
// a check; nil if this one should. Most namespaces are one cluster's own, and to
// keep all their lists would fill memory, so such a list is shared only once a
// second cluster asks for it.
func (s *Server) sharing(query plan.Query) *Server {
	if s.session.shared == nil || !s.Reuse.Load() {
		return nil
	}
	shared := s.session.shared.At(s.route)
	shared.Reuse.Store(true)
	if query.Namespace != "" && query.Name == "" {
		if _, again := shared.asked.LoadOrStore(query, true); !again {
			return nil
		}
	}
	return shared
}

// listNaming answers from an index of the whole list, which the clusters of a check share too.
func (s *Server) listNaming(ctx context.Context, query plan.Query) ([]*plan.Live, error) {
	name := query.Naming.Name
	query.Naming.Name = ""
	server := cmp.Or(s.sharing(query), s)
	index, err := server.indexes.get(ctx, query, func() (map[string][]*plan.Live, error) {
		whole := query
		whole.Naming = plan.Naming{}
		objects, err := server.List(ctx, whole)
		return indexBy(strings.Split(query.Naming.Field, "."), objects), err
	})
	return index[name], err
}

func indexBy(field []string, objects []*plan.Live) map[string][]*plan.Live {
	index := map[string][]*plan.Live{}
	for _, object := range objects {
		items, _ := object.Field(field...).([]any)
		for _, item := range items {
			if name, ok := item.(string); ok && (len(index[name]) == 0 || index[name][len(index[name])-1] != object) {
				index[name] = append(index[name], object)
			}
		}
	}
	return index
}

// forgetLists drops the lists that a change may have outdated.
func (s *Server) forgetLists(matches func(plan.Query) bool) {
	s.lists.forget(matches)
	s.indexes.forget(matches)
}

func (s *Server) listAll(ctx context.Context, query plan.Query) ([]*plan.Live, error) {
	limit := cmp.Or(query.Limit, math.MaxInt)
	var objects []*plan.Live
	for page, err := range s.pages(ctx, query, query.Limit, func(name kube.Name) bool { return !query.Except.Has(name.Namespace, name.Name) }) {
		if err != nil {
			return nil, err
		}
		if page.first {
			objects = nil
		}
		if objects = append(objects, page.Objects...); len(objects) >= limit {
			break
		}
	}
	slices.SortFunc(objects, func(a, b *plan.Live) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects[:min(limit, len(objects))], nil
}
