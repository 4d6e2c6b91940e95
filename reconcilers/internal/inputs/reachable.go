package inputs

import (
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// whenReachable skips a source's reconciler on a cluster that is paused,
// offline or still without a kubeconfig. Built-in reconcilers decide that for
// themselves, since they also have work outside the cluster.
type whenReachable struct {
	plan.Reconciler
	includePaused bool
}

// skipReason is why a cluster must not be contacted; empty if it may be.
func skipReason(ctx context.Context, cluster *plan.Cluster, read plan.Reader, includePaused bool) string {
	if cluster.Paused != "" && !includePaused {
		return cluster.Paused
	}
	if route := cluster.Routes[plan.User]; cluster.Offline == "" && route != nil && route.Awaited != nil {
		if secret, err := read.Get(ctx, *route.Awaited); err == nil && secret == nil {
			return "the cluster has no kubeconfig: " + route.Awaited.String() + " does not exist"
		}
	}
	return cluster.Offline
}

func (r whenReachable) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	if reason := skipReason(ctx, cluster, read, r.includePaused); reason != "" {
		return plan.One(plan.Skipped(reason), nil)
	}
	plans, err := r.Reconciler.Plans(ctx, cluster, read)
	if cluster.ReadOnly != "" {
		// A reconciler may give the same plans to many clusters.
		plans = slices.Clone(plans)
		for i := range plans {
			plans[i].Hold = plan.Refusal(cluster.ReadOnly)
		}
	}
	return plans, err
}
