package argocd

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Destination is the cluster that an Application deploys to, by its address or by its name.
type Destination struct{ Server, Name string }

// Is reports whether the destination is a cluster. The Application must be kept in
// that cluster's hub if Argo CD lists it, and otherwise in the cluster itself.
func (d Destination) Is(cluster *plan.Cluster) bool {
	if cluster.System != report.SystemArgoCD {
		return isOwnCluster(d.Server) || d.Server == "" && d.Name == "in-cluster"
	}
	data := cluster.Object.SecretData()
	if d.Server != "" {
		return strings.TrimRight(d.Server, "/") == serverOf(data)
	}
	return d.Name != "" && d.Name == strings.TrimSpace(string(data["name"]))
}
