package kube

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/valyala/fastjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Write says where a write goes and how it is made.
type Write struct {
	Kind plan.Kind
	Name Name
	// Status aims a patch at the status subresource, where there is one.
	Status bool
	// Subresource aims a patch at another subresource, such as a Pod's resize.
	Subresource         string
	Manager             string
	DryRun              bool
	RejectUnknownFields bool
	// Orphan makes a deletion leave the object's dependents.
	Orphan bool
}

// Create makes an object by POST, which fails if it exists.
func (c *Client) Create(ctx context.Context, w Write, body plan.Body) (*plan.Live, error) {
	path, err := resourcePath(w.Kind, Name{Namespace: w.Name.Namespace})
	if err != nil {
		return nil, err
	}
	return c.write(ctx, w, request{method: http.MethodPost, path: path, contentType: "application/json"}, body)
}

// Apply is a server-side apply without force, so it cannot overwrite what
// somebody else has just written.
func (c *Client) Apply(ctx context.Context, w Write, body plan.Body) (*plan.Live, error) {
	path, err := objectPath(w.Kind, w.Name)
	if err != nil {
		return nil, err
	}
	return c.write(ctx, w, request{method: http.MethodPatch, path: path, contentType: string(types.ApplyPatchType)}, body)
}

// Patch sends a JSON merge patch that holds only while the object is still as read.
func (c *Client) Patch(ctx context.Context, w Write, read *plan.Live, patch plan.Body) (*plan.Live, error) {
	path, err := objectPath(w.Kind, w.Name)
	if err != nil {
		return nil, err
	}
	guarded, metadata := plan.Body{}, plan.Body{}
	maps.Copy(guarded, patch)
	if patched, ok := patch["metadata"].(plan.Body); ok {
		maps.Copy(metadata, patched)
	}
	metadata["resourceVersion"], metadata["uid"] = read.GetResourceVersion(), read.GetUID()
	guarded["metadata"] = metadata

	r := request{method: http.MethodPatch, path: path, contentType: string(types.MergePatchType)}
	if w.Subresource != "" {
		r = r.to(w.Subresource)
	}
	if w.Status {
		object, err := c.write(ctx, w, r.to("status"), guarded)
		if !apierrors.IsNotFound(err) && !errors.Is(err, plan.ErrNoAPI) {
			return object, err
		}
	}
	return c.write(ctx, w, r, guarded)
}

// Replace is Patch for a target that holds nulls. By a JSON patch, it replaces each
// top-level field that differs, and the fields of metadata that metadataPatch names.
func (c *Client) Replace(ctx context.Context, w Write, read *plan.Live, target, metadataPatch plan.Body) (*plan.Live, error) {
	path, err := objectPath(w.Kind, w.Name)
	if err != nil {
		return nil, err
	}
	var operations []plan.Body
	set := func(parent, name string, value any) {
		operation := plan.Body{"op": "add", "path": parent + strings.NewReplacer("~", "~0", "/", "~1").Replace(name), "value": value}
		if value == nil {
			operation["op"] = "remove"
		}
		operations = append(operations, operation)
	}
	set("/metadata/", "resourceVersion", read.GetResourceVersion())
	set("/metadata/", "uid", read.GetUID())
	for name, value := range metadataPatch {
		if whole, exists := plan.MapAt(target, "metadata")[name]; exists {
			value = whole
		}
		set("/metadata/", name, value)
	}
	for name := range sets.KeySet(read.Object).Union(sets.KeySet(target)).Delete("metadata") {
		if !reflect.DeepEqual(read.Object[name], target[name]) {
			set("/", name, target[name])
		}
	}
	return c.write(ctx, w, request{method: http.MethodPatch, path: path, contentType: string(types.JSONPatchType)}, operations)
}

// Delete removes an object, only while it is still as read. It returns nil if
// the object is gone, and the object if finalizers or a grace period hold it.
func (c *Client) Delete(ctx context.Context, w Write, read *plan.Live) (held *plan.Live, err error) {
	path, err := objectPath(w.Kind, w.Name)
	if err != nil {
		return nil, err
	}
	options := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(read.GetUID()), ResourceVersion: new(read.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if w.Orphan {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	if w.DryRun {
		// With a body, the server ignores the query.
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	r := request{method: http.MethodDelete, path: path, query: w.dryRunQuery(), contentType: "application/json", body: body}
	r.about = subject{kind: w.Kind, name: w.Name}
	answer, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	return parse(answer, func(value *fastjson.Value) (*plan.Live, error) {
		if string(value.GetStringBytes("kind")) == "Status" && string(value.GetStringBytes("status")) == metav1.StatusSuccess {
			return nil, nil
		}
		object, err := toNamed(value, w.Kind, w.Name)
		if err != nil || !outlivesDeletion(object) {
			return nil, err
		}
		return object, nil
	})
}

// outlivesDeletion reads the answer to a DELETE. For some kinds, that is the
// object's last state even when it is gone.
func outlivesDeletion(object *plan.Live) bool {
	// The server gives no grace period to a Namespace or a CRD, which controllers must empty first.
	grace := object.GetDeletionGracePeriodSeconds()
	return object.GetDeletionTimestamp() != nil && (len(object.GetFinalizers()) > 0 || grace == nil || *grace > 0)
}

func (w Write) dryRunQuery() url.Values {
	if w.DryRun {
		return url.Values{"dryRun": {metav1.DryRunAll}}
	}
	return url.Values{}
}

func (c *Client) write(ctx context.Context, w Write, r request, body any) (object *plan.Live, err error) {
	r.about.kind, r.about.name = w.Kind, w.Name
	r.query = w.dryRunQuery()
	r.query.Set("fieldManager", w.Manager)
	if w.RejectUnknownFields {
		r.query.Set("fieldValidation", metav1.FieldValidationStrict)
	}
	if r.body, err = json.Marshal(body); err != nil {
		return nil, err
	}
	response, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	if plan.MapAt(body, "metadata")["generateName"] != nil && r.method == http.MethodPost {
		return decode(response, w.Kind, Name{})
	}
	return decode(response, w.Kind, w.Name)
}
