package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Name is an object's namespace and name.
type Name struct{ Namespace, Name string }

// NameOf returns the name of a live object.
func NameOf(object *plan.Live) Name { return Name{object.GetNamespace(), object.GetName()} }

const acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// groupVersionPath is the path under which an API version is served.
func groupVersionPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// resourcePath is the path of an object or, without a name, of a collection.
// Names come from clusters and manifests, and must not lead anywhere else.
func resourcePath(kind plan.Kind, name Name) (string, error) {
	for _, segment := range []string{name.Namespace, name.Name} {
		if problems := rest.IsValidPathSegmentName(segment); len(problems) > 0 {
			return "", fmt.Errorf("the name %q %s", segment, problems[0])
		}
	}
	path := groupVersionPath(kind.APIVersion)
	if kind.Namespaced && name.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(name.Namespace)
	}
	path += "/" + kind.Resource
	if name.Name != "" {
		path += "/" + url.PathEscape(name.Name)
	}
	return path, nil
}

// objectPath refuses an empty name, which would aim at the whole collection.
func objectPath(kind plan.Kind, name Name) (string, error) {
	if name.Name == "" || kind.Namespaced && name.Namespace == "" {
		return "", errors.New("the name or namespace is empty")
	}
	return resourcePath(kind, name)
}

// Get returns nil if the object is absent.
func (c *Client) Get(ctx context.Context, kind plan.Kind, name Name) (*plan.Live, error) {
	return c.get(ctx, kind, name, nil)
}

// GetCached is Get from the server's cache, which may be behind.
func (c *Client) GetCached(ctx context.Context, kind plan.Kind, name Name) (*plan.Live, error) {
	return c.get(ctx, kind, name, url.Values{"resourceVersion": {"0"}})
}

func (c *Client) get(ctx context.Context, kind plan.Kind, name Name, query url.Values) (*plan.Live, error) {
	if err := c.checkScope(kind, name.Namespace); err != nil {
		return nil, err
	}
	path, err := objectPath(kind, name)
	if err != nil {
		return nil, err
	}
	fromJSON := func(body []byte) (*plan.Live, error) {
		object, err := decode(body, kind, name)
		if err != nil && !json.Valid(body) {
			// A gateway that wants a new sign-in sends its page for every object, which is one failure.
			return nil, c.unreachable(err)
		}
		return object, err
	}
	r := request{method: http.MethodGet, path: path, query: query, about: subject{kind: kind, name: name}}
	object, err := fetch(ctx, c, r, fromJSON, func(body []byte) (*plan.Live, error) { return decodeProtobuf(body, kind, name) })
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// A Page is one part of a list.
type Page struct {
	// Objects holds the items that were asked to be kept.
	Objects []*plan.Live
	// Continue is empty on the last page.
	Continue string
	// Remaining counts the items after this page; -1 if the server does not say.
	Remaining       int
	ResourceVersion string
}

func newPage(metadata metav1.ListMeta) Page {
	page := Page{Continue: metadata.Continue, ResourceVersion: metadata.ResourceVersion}
	if page.Continue != "" {
		page.Remaining = int(ptr.Deref(metadata.RemainingItemCount, -1))
	}
	return page
}

// ListPage reads up to query.Limit items, or all if that is zero, and decodes those that keep accepts.
func (c *Client) ListPage(ctx context.Context, query plan.Query, from string, keep func(Name) bool) (Page, error) {
	r, err := c.collectionRequest(query)
	if err != nil {
		return Page{}, err
	}
	if query.Limit > 0 {
		r.query.Set("limit", strconv.Itoa(query.Limit))
	}
	if from != "" {
		r.query.Set("continue", from)
	}
	if query.MayBeStale && from == "" {
		r.query.Set("resourceVersion", "0")
	}
	if query.MetadataOnly {
		r.accept = acceptMetadataList
	}
	r.packed = query.Packed
	return fetch(ctx, c, r,
		func(body []byte) (Page, error) { return decodePage(body, query.Kind, keep) },
		func(body []byte) (Page, error) { return decodeProtobufPage(body, query.Kind, keep) })
}

func (c *Client) collectionRequest(query plan.Query) (request, error) {
	if err := c.checkScope(query.Kind, query.Namespace); err != nil {
		return request{}, err
	}
	path, err := resourcePath(query.Kind, Name{Namespace: query.Namespace})
	r := request{method: http.MethodGet, path: path, query: url.Values{}, about: subject{kind: query.Kind}}
	if query.Labels != "" {
		r.query.Set("labelSelector", query.Labels)
	}
	selector := query.Fields
	if query.Name != "" {
		selector = strings.TrimPrefix(selector+","+fields.OneTermEqualSelector("metadata.name", query.Name).String(), ",")
	}
	if selector != "" {
		r.query.Set("fieldSelector", selector)
	}
	return r, err
}
