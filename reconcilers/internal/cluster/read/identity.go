package read

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Identity tells which cluster the server belongs to. With an error, it may still have the address.
func (s *Server) Identity(ctx context.Context) (plan.Identity, error) {
	return s.identity.get(ctx, struct{}{}, func() (plan.Identity, error) {
		client, err := s.Client(ctx)
		if err != nil {
			return plan.Identity{}, err
		}
		// A failure here must not mark the server as failed for the reads that matter more.
		system, err := client.Get(ctx, plan.Namespace, kube.Name{Name: metav1.NamespaceSystem})
		identity := plan.Identity{UID: system.Text("metadata", "uid"), Address: client.Fingerprint()}
		if err != nil && !apierrors.IsForbidden(err) {
			return identity, fmt.Errorf("finding out which cluster this is: %w", err)
		}
		return identity, nil
	})
}

func (r recorded) Identity(ctx context.Context) (plan.Identity, error) { return r.server.Identity(ctx) }
