package read

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Scan holds one page of a list at a time.
func (r recorded) Scan(ctx context.Context, query plan.Query, visitor plan.Visitor) error {
	if namespaces := r.server.narrow(query); len(namespaces) > 0 {
		return r.scanEach(ctx, query, visitor, namespaces)
	}
	if query.Kind == plan.CustomResourceDefinition && !query.MayBeStale {
		var end func()
		visitor, end = r.server.takeCensus(visitor)
		defer end()
	}
	for page, err := range r.server.pages(ctx, query, 0, func(kube.Name) bool { return true }) {
		if err != nil {
			return fmt.Errorf("listing %s: %w", query.Kind.Resource, err)
		}
		if page.first {
			visitor.Start()
		}
		for _, object := range page.Objects {
			visitor.Visit(object)
		}
	}
	r.log.add(Interest{Route: r.server.Key, Kind: query.Kind, Namespace: query.Namespace, Labels: query.Labels, Trigger: visitor.Trigger})
	return nil
}

func (r recorded) Catalog(ctx context.Context) (plan.Catalog, error) {
	catalog, err := call(ctx, r.server, func(client *kube.Client) (plan.Catalog, error) { return client.Catalog(ctx) })
	if err != nil {
		return catalog, fmt.Errorf("asking which kinds there are: %w", err)
	}
	r.server.cataloged.Store(new(catalog.Kinds))
	catalog.Kinds = slices.DeleteFunc(slices.Clone(catalog.Kinds), func(kind plan.Kind) bool { return !kind.Namespaced && !r.server.scope().Allows(kind, "") })
	return catalog, nil
}
