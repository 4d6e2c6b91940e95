package kube

import (
	"context"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// acceptAggregated asks for the groups together with their resources. A server before Kubernetes 1.30 sends only the groups.
const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"

// A servedVersion is one API version with what it serves.
type servedVersion struct {
	name string
	// resources count only if described is set.
	resources []metav1.APIResource
	described bool
	err       error
}

// Catalog asks by itself about each API version that the server cannot describe for
// sure, so that one that does not answer is a gap and no failure.
func (c *Client) Catalog(ctx context.Context) (plan.Catalog, error) {
	var asking parallel.WaitGroup
	ask := func(version *servedVersion) {
		asking.Go(func() { version.resources, version.err = c.resources(ctx, version.name) })
	}
	core := &servedVersion{name: "v1"}
	ask(core)
	versions, err := c.servedVersions(ctx)
	for _, version := range versions {
		if !version.described {
			ask(version)
		}
	}
	if asking.Wait(); err != nil {
		return plan.Catalog{}, err
	}

	var catalog plan.Catalog
	known := sets.New[runtimeschema.GroupResource]()
	for _, version := range slices.Insert(versions, 0, core) {
		if version.err != nil {
			catalog.Gaps = append(catalog.Gaps, &plan.DiscoveryError{APIVersion: version.name, Err: version.err})
		}
		for _, resource := range version.resources {
			kind := plan.Kind{APIVersion: version.name, Name: resource.Kind, Resource: resource.Name, Namespaced: resource.Namespaced}
			name := runtimeschema.GroupResource{Group: kind.Group(), Resource: kind.Resource}
			if isStored(resource) && !known.Has(name) {
				known.Insert(name)
				catalog.Kinds = append(catalog.Kinds, kind)
			}
		}
	}
	return catalog, nil
}

// servedVersions lists the versions of all groups but the core one, the preferred one of each first.
func (c *Client) servedVersions(ctx context.Context) (versions []*servedVersion, _ error) {
	var list struct {
		Kind   string                             `json:"kind"`
		Groups []metav1.APIGroup                  `json:"groups"`
		Items  []apidiscoveryv2.APIGroupDiscovery `json:"items"`
	}
	isAnswer := func() bool { return list.Kind == "APIGroupList" || list.Kind == "APIGroupDiscoveryList" }
	if err := c.describe(ctx, request{path: "/apis", accept: acceptAggregated}, &list, isAnswer); err != nil {
		return nil, err
	}
	for _, group := range list.Groups {
		versions = append(versions, &servedVersion{name: group.PreferredVersion.GroupVersion})
		for _, version := range group.Versions {
			if version != group.PreferredVersion {
				versions = append(versions, &servedVersion{name: version.GroupVersion})
			}
		}
	}
	for _, group := range list.Items {
		for _, version := range group.Versions {
			versions = append(versions, describedVersion(group.Name, version))
		}
	}
	return versions, nil
}

func describedVersion(group string, given apidiscoveryv2.APIVersionDiscovery) *servedVersion {
	version := &servedVersion{name: group + "/" + given.Version, described: given.Freshness == apidiscoveryv2.DiscoveryFreshnessCurrent}
	for _, resource := range given.Resources {
		if resource.ResponseKind != nil {
			version.resources = append(version.resources, metav1.APIResource{
				Name: resource.Resource, Kind: resource.ResponseKind.Kind, Namespaced: resource.Scope == apidiscoveryv2.ScopeNamespace, Verbs: resource.Verbs,
			})
		}
	}
	return version
}

// isStored tells objects from subresources, reviews and metrics.
func isStored(resource metav1.APIResource) bool {
	allows := func(verb string) bool { return slices.Contains(resource.Verbs, verb) }
	return !strings.Contains(resource.Name, "/") && allows("create") && allows("list") && allows("watch")
}
