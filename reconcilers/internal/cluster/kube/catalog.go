package kube

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Catalog asks about each API version by itself, so that one that does not
// answer is a gap and no failure.
func (c *Client) Catalog(ctx context.Context) (plan.Catalog, error) {
	var list metav1.APIGroupList
	if err := c.describe(ctx, "/apis", subject{}, &list, func() bool { return list.Kind == "APIGroupList" }); err != nil {
		return plan.Catalog{}, err
	}
	versions := []string{"v1"}
	for _, group := range list.Groups {
		versions = append(versions, group.PreferredVersion.GroupVersion)
		for _, version := range group.Versions {
			if version != group.PreferredVersion {
				versions = append(versions, version.GroupVersion)
			}
		}
	}
	resources, failures := make([][]metav1.APIResource, len(versions)), make([]error, len(versions))
	var asking parallel.WaitGroup
	for i, version := range versions {
		asking.Go(func() { resources[i], failures[i] = c.resources(ctx, version) })
	}
	asking.Wait()

	var catalog plan.Catalog
	known := sets.New[runtimeschema.GroupResource]()
	for i, version := range versions {
		if failures[i] != nil {
			catalog.Gaps = append(catalog.Gaps, &plan.DiscoveryError{APIVersion: version, Err: failures[i]})
		}
		for _, resource := range resources[i] {
			kind := plan.Kind{APIVersion: version, Name: resource.Kind, Resource: resource.Name, Namespaced: resource.Namespaced}
			name := runtimeschema.GroupResource{Group: kind.Group(), Resource: kind.Resource}
			if isStored(resource) && !known.Has(name) {
				known.Insert(name)
				catalog.Kinds = append(catalog.Kinds, kind)
			}
		}
	}
	return catalog, nil
}

// isStored tells objects from subresources, reviews and metrics.
func isStored(resource metav1.APIResource) bool {
	allows := func(verb string) bool { return slices.Contains(resource.Verbs, verb) }
	return !strings.Contains(resource.Name, "/") && allows("create") && allows("list") && allows("watch")
}
