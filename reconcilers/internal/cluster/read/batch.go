package read

import (
	"context"
	"errors"
	"maps"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

type nameSet = map[kube.Name]bool

// Load reads as many of the named objects as lists can bring cheaply, so that
// Get answers them from memory. Get fetches the rest, and reports any error.
func (s *Server) Load(ctx context.Context, kind plan.Kind, names []kube.Name) {
	pending := nameSet{}
	byNamespace := map[string]nameSet{}
	for _, name := range names {
		if !s.Loaded(kind, name) && s.readsAhead(objectKey{kind, name}) == nil {
			pending[name] = true
			if byNamespace[name.Namespace] == nil {
				byNamespace[name.Namespace] = nameSet{}
			}
			byNamespace[name.Namespace][name] = true
		}
	}
	if len(byNamespace) > 1 {
		s.scan(ctx, plan.Query{Kind: kind}, pending)
	}
	// The kind is crowded, our rights are narrow, or there is one namespace.
	var scans parallel.WaitGroup
	for namespace, group := range byNamespace {
		maps.DeleteFunc(group, func(name kube.Name, _ bool) bool { return !pending[name] })
		if len(group) > 0 {
			scans.Go(func() { s.scan(ctx, plan.Query{Kind: kind, Namespace: namespace}, group) })
		}
	}
	scans.Wait()
}

// scan lists for as long as that is cheaper than GETs, and takes from pending
// what it settles. Its first page is also the probe that tells how crowded the
// kind is.
func (s *Server) scan(ctx context.Context, query plan.Query, pending nameSet) {
	cost := kinds.Of(query.Kind).Listing()
	if len(pending) <= cost.Few || query.Kind.Resource == "" {
		return
	}
	probe := cost.BuiltIn + len(pending)*(1+cost.ItemsPerGet/2)
	for page, err := range s.pages(ctx, query, probe, func(name kube.Name) bool { return pending[name] }) {
		if err != nil && !errors.Is(err, plan.ErrNoAPI) {
			return
		}
		for _, object := range page.Objects {
			name := kube.NameOf(object)
			s.objects.set(objectKey{query.Kind, name}, object, nil)
			delete(pending, name)
		}
		if page.isLast() {
			for name := range pending {
				s.objects.set(objectKey{query.Kind, name}, nil, err)
			}
			clear(pending)
		}
		if len(pending) == 0 || page.Remaining < 0 || page.Remaining > len(pending)*cost.ItemsPerGet {
			return
		}
	}
}

// Loaded reports whether Get needs no request of its own.
func (s *Server) Loaded(kind plan.Kind, name kube.Name) bool {
	return s.objects.has(objectKey{kind, name})
}
