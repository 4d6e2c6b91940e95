package argocd

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// DestinationTest returns the test for whether an Application deploys to a cluster. The Application
// must be kept in that cluster's hub if Argo CD lists the cluster, and otherwise in the cluster itself.
func DestinationTest(cluster *plan.Cluster) func(application *plan.Live) bool {
	ownName, isOwnServer := "in-cluster", isOwnCluster
	if cluster.System == report.SystemArgoCD {
		data := cluster.Object.SecretData()
		ownServer := serverOf(data)
		ownName, isOwnServer = strings.TrimSpace(string(data["name"])), func(server string) bool { return strings.TrimRight(server, "/") == ownServer }
	}
	return func(application *plan.Live) bool {
		if server := application.Text("spec", "destination", "server"); server != "" {
			return isOwnServer(server)
		}
		return ownName != "" && application.Text("spec", "destination", "name") == ownName
	}
}
