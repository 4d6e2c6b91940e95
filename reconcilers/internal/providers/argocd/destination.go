package argocd

import (
	"context"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/listing"
)

// A Destination is a cluster as Argo CD knows it.
type Destination struct {
	// Paused is set if its cluster Secret tells Argo CD to leave it alone.
	Paused bool

	names    []string
	isServer func(server string) bool
}

// Registered is the destination of a cluster that Argo CD lists.
func Registered(cluster *plan.Cluster) Destination {
	data := cluster.Object.SecretData()
	own := serverOf(data)
	return Destination{
		Paused: cluster.Paused != "", names: []string{strings.TrimSpace(string(data["name"]))},
		isServer: func(server string) bool { return strings.TrimRight(server, "/") == own },
	}
}

// InCluster is the destination of the cluster that Argo CD runs in. A cluster Secret in Argo CD's
// namespace may give it another name. Without the right to list those, it has only the usual one.
func InCluster(ctx context.Context, view plan.View, namespace string) Destination {
	d := Destination{names: []string{"in-cluster"}, isServer: isOwnCluster}
	secrets, _ := view.List(plan.Guessing(ctx), clusterSecrets(namespace))
	for _, secret := range secrets {
		if data := secret.SecretData(); isOwnCluster(serverOf(data)) {
			d.names = append(d.names, strings.TrimSpace(string(data["name"])))
			d.Paused = d.Paused || listing.IsTrue(secret.GetAnnotations()[pausedAnnotation])
		}
	}
	return d
}

// Has reports whether an Application deploys to the destination.
func (d Destination) Has(application *plan.Live) bool {
	if server := application.Text("spec", "destination", "server"); server != "" {
		return d.isServer(server)
	}
	name := application.Text("spec", "destination", "name")
	return name != "" && slices.Contains(d.names, name)
}
