package kube

import (
	"context"
	"encoding/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube/protobuf"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const acceptProtobuf = "application/vnd.kubernetes.protobuf,application/json"

// fetch sends a read and decodes the answer. It asks for CRDs in protobuf,
// until the server sends one that only JSON can tell us in full.
func fetch[T any](ctx context.Context, c *Client, r request, fromJSON, fromProtobuf func([]byte) (T, error)) (T, error) {
	compact := r
	if r.about.kind == plan.CustomResourceDefinition && r.accept == "" && !c.onlyJSON.Load() {
		compact.accept = acceptProtobuf
	}
	body, err := c.do(ctx, compact)
	switch {
	case err != nil:
		var none T
		return none, c.readError(r.about.kind, err)
	case compact.accept != acceptProtobuf || !protobuf.Is(body):
		return fromJSON(body)
	}
	if result, err := fromProtobuf(body); err == nil {
		return result, nil
	}
	c.onlyJSON.Store(true)
	return fetch(ctx, c, r, fromJSON, fromProtobuf)
}

func decodeDefinition(data []byte, name Name) (*plan.Live, error) {
	body, err := protobuf.Definition(data)
	if err != nil || plan.MapAt(body, "metadata")["name"] != name.Name {
		return nil, protobuf.ErrUnreadable
	}
	return liveDefinition(body), nil
}

func decodeDefinitions(data []byte, keep func(Name) bool) (Page, error) {
	metadata, items, err := protobuf.Definitions(data, func(name string) bool { return keep(Name{Name: name}) })
	page := newPage(metadata)
	for _, body := range items {
		page.Objects = append(page.Objects, liveDefinition(body))
	}
	return page, err
}

func liveDefinition(body plan.Body) *plan.Live {
	body["apiVersion"], body["kind"] = plan.CustomResourceDefinition.APIVersion, plan.CustomResourceDefinition.Name
	object, metadata := plan.NewLive(body), plan.MapAt(body, "metadata")
	if managed := metadata["managedFields"]; managed != nil {
		// Decoded JSON always encodes.
		object.ManagedFields, _ = json.Marshal(managed)
		delete(metadata, "managedFields")
	}
	return object
}
