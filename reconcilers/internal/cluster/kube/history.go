package kube

import (
	"context"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Earlier returns an object as it was before its last change.
// It is nil if the object was new then, or if the server no longer knows or will not tell.
func (c *Client) Earlier(ctx context.Context, kind plan.Kind, object *plan.Live) *plan.Live {
	version, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	if err != nil || version <= 1 {
		return nil
	}
	r, err := c.collectionRequest(plan.Query{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()})
	if err != nil {
		return nil
	}
	r.query.Set("resourceVersion", strconv.FormatUint(version-1, 10))
	r.query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	body, err := c.do(ctx, r)
	if err != nil {
		return nil
	}
	page, err := decodePage(body, kind, func(Name) bool { return true })
	if err != nil || len(page.Objects) != 1 || page.Objects[0].GetUID() != object.GetUID() {
		return nil
	}
	return page.Objects[0]
}
