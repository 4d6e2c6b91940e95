package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Each call here asks about one group, so that a dead aggregated API does not
// spoil the answers about the others.

// Kinds lists what an API version serves; nothing if it is not served.
func (c *Client) Kinds(ctx context.Context, apiVersion string) ([]plan.Kind, error) {
	resources, err := c.resources(ctx, apiVersion)
	if err != nil {
		return nil, err
	}
	var kinds []plan.Kind
	for _, resource := range resources {
		// A resource that cannot be read stores nothing. OpenShift lists one, processedtemplates, before templates and under the same kind.
		if !strings.Contains(resource.Name, "/") && (resource.Verbs == nil || slices.Contains(resource.Verbs, "get")) {
			kinds = append(kinds, plan.Kind{APIVersion: apiVersion, Name: resource.Kind, Resource: resource.Name, Namespaced: resource.Namespaced})
		}
	}
	return kinds, nil
}

// resources includes subresources, as in "pods/status".
func (c *Client) resources(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	err := c.describe(ctx, request{path: groupVersionPath(apiVersion), about: subject{api: apiVersion}}, &list, func() bool { return list.GroupVersion == apiVersion })
	return list.APIResources, err
}

// Versions lists a group's versions, the preferred one first.
func (c *Client) Versions(ctx context.Context, group string) ([]string, error) {
	if group == "" {
		return []string{"v1"}, nil
	}
	var served metav1.APIGroup
	r := request{path: "/apis/" + url.PathEscape(group), about: subject{api: group}}
	if err := c.describe(ctx, r, &served, func() bool { return served.Name == group }); err != nil {
		return nil, err
	}
	var versions []string
	for _, version := range served.Versions {
		if version.Version == served.PreferredVersion.Version {
			versions = append([]string{version.Version}, versions...)
		} else {
			versions = append(versions, version.Version)
		}
	}
	return versions, nil
}

// OpenAPI returns the schemas of an API version; nil if none is published.
func (c *Client) OpenAPI(ctx context.Context, apiVersion string) (*schema.Document, error) {
	body, err := c.do(ctx, request{method: http.MethodGet, path: "/openapi/v3" + groupVersionPath(apiVersion)})
	switch {
	case errors.Is(err, plan.ErrNoAPI):
		return nil, nil
	case err != nil:
		return nil, err
	case !bytes.Contains(body, []byte(`"openapi"`)):
		return nil, notFromServer("it is not an OpenAPI document")
	}
	return schema.ParseDocument(body)
}

// describe leaves into alone if the path is not served. Any JSON object decodes
// to an empty description, so isAnswer must find in it what was asked about.
func (c *Client) describe(ctx context.Context, r request, into any, isAnswer func() bool) error {
	r.method = http.MethodGet
	body, err := c.do(ctx, r)
	switch unserved := errors.Is(err, plan.ErrNoAPI); {
	case unserved && r.about.api != "":
		return nil
	case unserved, err == nil && (json.Unmarshal(body, into) != nil || !isAnswer()):
		return notFromServer("it does not describe " + r.path)
	default:
		return err
	}
}

// lacks reports whether discovery bears out a 404, by describing the level
// above the subject without it.
func (c *Client) lacks(ctx context.Context, about subject) (bool, error) {
	if about.api == "" {
		name := path.Join(about.kind.Resource, about.subresource)
		resources, err := c.resources(ctx, about.kind.APIVersion)
		return !slices.ContainsFunc(resources, func(resource metav1.APIResource) bool { return resource.Name == name }), err
	}
	var list metav1.APIGroupList
	if err := c.describe(ctx, request{path: "/apis"}, &list, func() bool { return list.Kind == "APIGroupList" }); err != nil {
		return false, err
	}
	served := sets.New("v1")
	for _, group := range list.Groups {
		served.Insert(group.Name)
		for _, version := range group.Versions {
			served.Insert(version.GroupVersion)
		}
	}
	return !served.Has(about.api), nil
}
