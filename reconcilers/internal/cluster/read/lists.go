package read

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A listing is the answer to a query.
type listing struct {
	objects []*plan.Live
	// indexes holds, for each plan.Naming without its Name, a function that returns the objects by name.
	indexes sync.Map
}

// List returns the matching objects, sorted by namespace and name.
func (s *Server) List(ctx context.Context, query plan.Query) ([]*plan.Live, error) {
	naming, limit := query.Naming, cmp.Or(query.Limit, math.MaxInt)
	if naming.Field != "" {
		query.Naming, query.Limit = plan.Naming{}, 0
	}
	listed, err := s.list(ctx, query, naming.Field != "")
	if err != nil {
		return nil, err
	} else if naming.Field == "" {
		return listed.objects, nil
	}
	objects := listed.naming(naming)
	return objects[:min(limit, len(objects))], nil
}

// list is told whether the cluster wants only its own part of the answer.
func (s *Server) list(ctx context.Context, query plan.Query, inPart bool) (*listing, error) {
	return s.lists.get(ctx, query, func() (*listing, error) {
		if shared := s.sharing(query, inPart); shared != nil {
			s.session.borrowed.Store(true)
			return shared.list(ctx, query, inPart)
		}
		objects, err := s.listAll(ctx, query)
		if !query.MetadataOnly && !query.MayBeStale {
			s.remember(query.Kind, objects)
		}
		return &listing{objects: objects}, err
	})
}

// sharing returns the server that answers a query once for all the clusters of
// a check; nil if this one should. Most namespaces are one cluster's own, and to
// keep all their lists would fill memory, so such a list is shared only once a
// second cluster asks for it.
//
// A repair shares only the list of a namespace that holds a whole fleet, and only until it has something to write.
func (s *Server) sharing(query plan.Query, inPart bool) *Server {
	isOfFleet := inPart && query.Namespace != ""
	if s.session.shared == nil || !s.Reuse.Load() || s.session.MayWrite && !isOfFleet || s.session.alone.Load() {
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

// naming answers from an index, which the clusters of a check share as they do the list.
func (l *listing) naming(naming plan.Naming) []*plan.Live {
	where := plan.Naming{Field: naming.Field, Key: naming.Key}
	index, _ := l.indexes.LoadOrStore(where, sync.OnceValue(func() map[string][]*plan.Live { return indexBy(where, l.objects) }))
	return index.(func() map[string][]*plan.Live)()[naming.Name]
}

func indexBy(where plan.Naming, objects []*plan.Live) map[string][]*plan.Live {
	path := strings.Split(where.Field, ".")
	if where.Key != "" {
		path = append(path, where.Key)
	}
	index := map[string][]*plan.Live{}
	for _, object := range objects {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(stringsAt(object.Object, path)))) {
			index[name] = append(index[name], object)
		}
	}
	return index
}

// stringsAt follows a path through every item of the lists on its way.
func stringsAt(value any, path []string) (found []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, stringsAt(item, path)...)
		}
	case map[string]any:
		if len(path) > 0 {
			return stringsAt(value[path[0]], path[1:])
		}
	case string:
		if len(path) == 0 {
			return []string{value}
		}
	}
	return found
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
