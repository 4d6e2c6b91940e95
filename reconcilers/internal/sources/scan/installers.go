package scan

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// installed lists the objects that a cluster's installer makes with `kubectl create`: kind's network plugin.
var installed = []plan.Ref{
	plan.ClusterRole.On(plan.User, "", "kindnet"),
	plan.ClusterRoleBinding.On(plan.User, "", "kindnet"),
	plan.ServiceAccount.On(plan.User, metav1.NamespaceSystem, "kindnet"),
	plan.DaemonSet.On(plan.User, metav1.NamespaceSystem, "kindnet"),
}

// setUpTime is how long after its API server's first start a cluster may still be
// being installed. A name alone is no proof, or anybody could hide an object under it.
const setUpTime = 5 * time.Minute

// dropInstalled counts the installer's objects as part of Kubernetes, and not as hand-made.
func (r *Result) dropInstalled(ctx context.Context, view plan.View) {
	r.HandMade = slices.DeleteFunc(r.HandMade, func(object HandMadeObject) bool {
		if object.Maker != "kubectl-create" || !slices.Contains(installed, object.Ref) {
			return false
		}
		// If this cannot be read, nothing proves the object to be the installer's.
		// A Get would wait for the earlier reconcilers, which may be waiting for this scan.
		system, _ := view.List(plan.Guessing(ctx), plan.Query{Kind: plan.Namespace, Name: metav1.NamespaceSystem, MetadataOnly: true})
		if len(system) == 0 || object.Created.Sub(system[0].GetCreationTimestamp().Time) > setUpTime {
			return false
		}
		r.Deployers[HandMade]--
		r.Deployers[byKubernetes]++
		return true
	})
}
