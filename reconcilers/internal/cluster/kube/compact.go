package kube

import (
	"context"
	"encoding/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube/protobuf"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const acceptProtobuf = "application/vnd.kubernetes.protobuf,application/json"

var protobufKinds = map[plan.Kind]*protobuf.Kind{plan.CustomResourceDefinition: protobuf.Definition, plan.Secret: protobuf.Secret}

// fetch sends a read and decodes the answer. It asks for CRDs and packed Secrets in protobuf,
// until the server sends one that only JSON can tell us in full.
func fetch[T any](ctx context.Context, c *Client, r request, fromJSON, fromProtobuf func([]byte) (T, error)) (T, error) {
	compact := r
	isLarge := r.about.kind == plan.CustomResourceDefinition || r.about.kind == plan.Secret && r.packed
	if isLarge && r.accept == "" && !c.onlyJSON.Load() {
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

func decodeProtobuf(data []byte, kind plan.Kind, name Name) (*plan.Live, error) {
	body, err := protobufKinds[kind].Object(data)
	if err != nil || plan.MapAt(body, "metadata")["name"] != name.Name {
		return nil, protobuf.ErrUnreadable
	}
	return liveOf(body, kind), nil
}

func decodeProtobufPage(data []byte, kind plan.Kind, keep func(Name) bool) (Page, error) {
	metadata, items, err := protobufKinds[kind].List(data, func(namespace, name string) bool { return keep(Name{namespace, name}) })
	page := newPage(metadata)
	for _, body := range items {
		page.Objects = append(page.Objects, liveOf(body, kind))
	}
	return page, err
}

func liveOf(body plan.Body, kind plan.Kind) *plan.Live {
	body["apiVersion"], body["kind"] = kind.APIVersion, kind.Name
	object, metadata := plan.NewLive(body), plan.MapAt(body, "metadata")
	if managed := metadata["managedFields"]; managed != nil {
		// Decoded JSON always encodes.
		object.ManagedFields, _ = json.Marshal(managed)
		delete(metadata, "managedFields")
	}
	return object
}
