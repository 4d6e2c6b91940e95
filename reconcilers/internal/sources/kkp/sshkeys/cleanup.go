package sshkeys

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// finalizer keeps a Cluster until its name has left every key.
const finalizer = "kubermatic.k8c.io/cleanup-usersshkeys-cluster-ids"

// planCleanUp detaches a cluster that is being deleted, and then lets it go.
func (r Reconciler) planCleanUp(assigned []*plan.Live) plan.Plan {
	detach := plan.Stage{Gate: true}
	for _, key := range assigned {
		detach.Objects = append(detach.Objects, plan.Object{
			Ref:    api.UserSSHKeyKind.On(plan.Management, "", key.GetName()),
			Intent: plan.Amend,
			Policy: plan.Optional,
			Want:   without("spec", "clusters", r.Cluster.Name),
			Whole:  []plan.Path{".spec.clusters"},
			Masked: []plan.Path{".spec.publicKey"},
		})
	}
	return plan.Plan{Stages: []plan.Stage{detach, {Objects: []plan.Object{r.withoutFinalizer()}}}}
}

func (r Reconciler) withFinalizer() plan.Object {
	object := r.amendCluster(func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		// The server refuses a new finalizer once deletion has begun.
		if live.Field("metadata", "deletionTimestamp") != nil {
			return plan.Body{}, nil
		}
		return plan.Body{"metadata": plan.Body{"finalizers": []any{finalizer}}}, nil
	})
	object.Effect = "makes the cluster's deletion wait for KKP's master or, where none runs, for a later reconcile"
	return object
}

func (r Reconciler) withoutFinalizer() plan.Object {
	object := r.amendCluster(without("metadata", "finalizers", finalizer))
	object.Whole = []plan.Path{".metadata.finalizers"}
	return object
}

func (r Reconciler) amendCluster(want plan.WantFunc) plan.Object {
	return plan.Object{
		Ref:    api.ClusterKind.On(plan.Seed, "", r.Cluster.Name),
		Intent: plan.Amend,
		Policy: plan.Optional,
		Want:   want,
		// Credentials and the admin token are strewn over both, and we change neither.
		Masked: []plan.Path{".spec", ".status"},
	}
}

// without wants a list as it is live, less one entry. An empty list stays a
// list, since a key's schema requires its clusters.
func without(parent, field, entry string) plan.WantFunc {
	return func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		items, _ := live.Field(parent, field).([]any)
		rest := make([]any, 0, len(items))
		for _, item := range items {
			if item != entry {
				rest = append(rest, item)
			}
		}
		return plan.Body{parent: plan.Body{field: rest}}, nil
	}
}
