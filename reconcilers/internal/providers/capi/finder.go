package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// hyperShiftAnnotation names the HostedCluster that a Cluster was made for.
const hyperShiftAnnotation = "hypershift.openshift.io/cluster"

// Finder lists Cluster API's Clusters.
type Finder struct {
	// Reconcilers are the built-in ones that each cluster gets.
	Reconcilers []plan.Reconciler
}

// System implements plan.Finder.
func (Finder) System() report.System { return report.SystemClusterAPI }

// LooksFor implements plan.Finder.
func (Finder) LooksFor() string { return "Cluster API Clusters" }

// Find implements plan.Finder.
func (f Finder) Find(ctx context.Context, explore plan.Explorer) (plan.Findings, error) {
	management := explore.At(nil)
	served, err := management.Versions(ctx, Group)
	if err != nil || len(served) == 0 {
		return plan.Findings{}, err
	}
	for _, api := range Known(served) {
		// Another kind of the group may be all that has this version.
		if clusters, err := f.list(ctx, management, api); !errors.Is(err, plan.ErrNoAPI) {
			return plan.Findings{Installed: true, Clusters: clusters}, err
		}
	}
	return plan.Findings{}, nil
}

func (f Finder) list(ctx context.Context, management plan.View, api Version) ([]*plan.Cluster, error) {
	objects, err := management.List(ctx, plan.Query{Kind: api.clusters()})
	if err != nil {
		return nil, err
	}
	var versions map[types.NamespacedName]string
	if slices.ContainsFunc(objects, func(c *plan.Live) bool { return c.Text("spec", "topology", "version") == "" }) {
		if versions, err = controlPlaneVersions(ctx, management, api); err != nil {
			return nil, err
		}
	}
	clusters := make([]*plan.Cluster, len(objects))
	for i, object := range objects {
		machineVersion := versions[types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}]
		if clusters[i], err = f.describe(api, object, machineVersion); err != nil {
			return nil, err
		}
	}
	return clusters, nil
}

// controlPlaneVersions gives each cluster the lowest version of its
// control-plane Machines. Without the right to list them, versions stay blank.
// Any other failure is an error, since a selector by version would pass over those clusters.
func controlPlaneVersions(ctx context.Context, management plan.View, api Version) (map[types.NamespacedName]string, error) {
	machines, err := management.List(ctx, plan.Query{Kind: api.Machines(), Labels: ControlPlaneLabel})
	if err != nil && !apierrors.IsForbidden(err) && !errors.Is(err, plan.ErrNoAPI) {
		return nil, fmt.Errorf("listing the Machines, for the clusters' versions: %w", err)
	}
	lowest := map[types.NamespacedName]string{}
	for _, machine := range machines {
		text := machine.Text("spec", "version")
		parsed, err := version.ParseGeneric(text)
		if err != nil {
			continue
		}
		key := types.NamespacedName{Namespace: machine.GetNamespace(), Name: machine.Text("spec", "clusterName")}
		if order, err := parsed.Compare(lowest[key]); err != nil || order < 0 {
			lowest[key] = text
		}
	}
	return lowest, nil
}

func (f Finder) describe(api Version, object *plan.Live, machineVersion string) (*plan.Cluster, error) {
	c := &Cluster{}
	if err := object.Decode(c); err != nil {
		return nil, err
	}
	found := &plan.Cluster{
		Name:        c.Namespace + "/" + c.Name,
		DisplayName: c.Name,
		System:      report.SystemClusterAPI,
		Version:     cmp.Or(c.Spec.Topology.Version, machineVersion),
		Phase:       cmp.Or(c.Status.Phase, "Provisioned"),
		Labels:      c.Labels,
		Routes: map[plan.Server]*plan.Route{
			plan.Management: nil,
			plan.User: {
				Credentials: plan.KubeconfigSecret{Namespace: c.Namespace, Name: c.Kubeconfig().Name, Key: ValueKey},
				Awaited:     new(c.Kubeconfig()),
			},
		},
		Reconcilers: f.Reconcilers,
		Ref:         api.clusters().On(plan.Management, c.Namespace, c.Name),
		Object:      object,
		Refresh:     func(later *plan.Live) (*plan.Cluster, error) { return f.describe(api, later, machineVersion) },
	}
	if !c.Initialized() {
		found.Phase, found.Offline = cmp.Or(c.Status.Phase, "Provisioning"), "the control plane is not initialized yet"
	}
	if c.Spec.ControlPlane.Kind == "KamajiControlPlane" {
		found.Twin = &plan.Twin{System: report.SystemKamaji, Name: c.Namespace + "/" + c.Spec.ControlPlane.Name}
	}
	if hosted := c.Annotations[hyperShiftAnnotation]; hosted != "" {
		found.Twin = &plan.Twin{System: report.SystemHyperShift, Name: hosted}
		found.Reconcilers = nil
		found.Offline = "HyperShift made this Cluster for itself, and it cannot be reached from outside the management cluster; " +
			"use HostedCluster " + hosted + " with --systems hypershift"
	}
	if _, annotated := c.Annotations[PausedAnnotation]; annotated {
		found.Phase, found.Paused = "Paused", "paused by the annotation "+PausedAnnotation
	}
	if c.Spec.Paused {
		found.Phase, found.Paused = "Paused", "paused by spec.paused"
	}
	if c.DeletionTimestamp != nil {
		found.Phase, found.Offline = "Deleting", "the cluster is being deleted"
	}
	return found, nil
}
