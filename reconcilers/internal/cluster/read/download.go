package read

import (
	"context"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Download implements plan.View. A Pod that fails says nothing of the API server, so the pass goes on.
func (r recorded) Download(ctx context.Context, file plan.PodFile) ([]byte, error) {
	client, err := r.server.Client(ctx)
	if err != nil {
		return nil, err
	}
	content, err := client.Download(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("port-forward to the Pod %s/%s: %w", file.Namespace, file.Pod, err)
	}
	return content, nil
}
