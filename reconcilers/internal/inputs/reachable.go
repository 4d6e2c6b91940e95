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

func (r whenReachable) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	switch route := cluster.Routes[plan.User]; {
	case cluster.Paused != "" && !r.includePaused:
		return plan.One(plan.Skipped(cluster.Paused), nil)
	case cluster.Offline != "":
		return plan.One(plan.Skipped(cluster.Offline), nil)
	case route != nil && route.Awaited != nil:
		ref := *route.Awaited
		if secret, err := read.Get(ctx, ref); err == nil && secret == nil {
			return plan.One(plan.Skipped("the cluster has no kubeconfig: "+ref.String()+" does not exist"), nil)
		}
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
