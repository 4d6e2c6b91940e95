package kkp

import (
	"cmp"
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const kubeconfigKey = "kubeconfig"

// seedClusters describes the clusters of one seed.
type seedClusters struct {
	*api.Installation

	route       *plan.Route
	reconcilers func(api.Target) []plan.Reconciler
	// manager is nil if discovery could not read it.
	manager *api.SeedManager
}

// describe turns a Cluster into a member of the fleet.
func (s *seedClusters) describe(object *plan.Live) (*plan.Cluster, error) {
	decoded, err := api.DecodeCluster(object)
	if err != nil {
		return nil, err
	}
	cluster := s.member(object)
	cluster.Version = cmp.Or(decoded.Status.Versions.ControlPlane, decoded.Spec.Version)
	cluster.Phase = s.phase(decoded)
	cluster.Paused = decoded.Paused()
	cluster.Offline = decoded.Offline()

	health := decoded.Status.ExtendedHealth
	if namespace := decoded.Status.NamespaceName; namespace != "" {
		route := &plan.Route{Via: s.route, Credentials: plan.KubeconfigSecret{Namespace: namespace, Name: "admin-kubeconfig", Key: kubeconfigKey}}
		if health.APIServer.Failing() {
			route.Hint = "KKP reports its API server as " + string(health.APIServer)
		}
		cluster.Routes[plan.User] = route
	}
	if cluster.Offline == "" && health.UserClusterControllerManager.Failing() {
		cluster.Warnings = []report.Warning{api.ControllerDown(api.ControllerDeployment, "is "+string(health.UserClusterControllerManager))}
	}

	cluster.Reconcilers = s.reconcilers(api.Target{Installation: s.Installation, Cluster: decoded})
	return cluster, nil
}

// unreadable keeps a malformed Cluster in the fleet, where it fails alone.
func (s *seedClusters) unreadable(object *plan.Live, err error) *plan.Cluster {
	cluster := s.member(object)
	cluster.Phase = "Invalid"
	for _, name := range []string{api.SSHKeysReconciler, api.ControllerReconciler, api.ResourcesReconciler} {
		cluster.Reconcilers = append(cluster.Reconcilers, failing{name, err})
	}
	return cluster
}

func (s *seedClusters) member(object *plan.Live) *plan.Cluster {
	routes := map[plan.Server]*plan.Route{plan.Seed: s.route}
	if s.HasMaster {
		routes[plan.Management] = nil
	}
	return &plan.Cluster{
		Name:        object.GetName(),
		DisplayName: object.Text("spec", "humanReadableName"),
		System:      report.SystemKKP,
		Seed:        s.Seed.Name,
		Labels:      object.GetLabels(),
		Routes:      routes,
		Ref:         api.ClusterKind.On(plan.Seed, "", object.GetName()),
		Object:      object,
		Refresh:     s.describe,
	}
}

func (s *seedClusters) phase(cluster *api.Cluster) string {
	switch {
	case cluster.Spec.Pause:
		return "Paused"
	case cluster.DeletionTimestamp != nil:
		return "Terminating"
	case cluster.Offline() != "":
		return "Creating"
	case s.manager != nil && cluster.Upgrading(s.manager, nil) != "":
		return "Upgrading"
	}
	return cmp.Or(cluster.Status.Phase, "Running")
}

type failing struct {
	name string
	err  error
}

func (f failing) Name() string { return f.name }

func (f failing) Plans(context.Context, *plan.Cluster, plan.Reader) ([]plan.Plan, error) {
	return nil, f.err
}
