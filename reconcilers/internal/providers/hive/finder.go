package hive

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Finder lists a hub's ClusterDeployments.
type Finder struct {
	// Reconcilers are the built-in ones that each cluster gets.
	Reconcilers []plan.Reconciler
}

// System implements plan.Finder.
func (Finder) System() report.System { return report.SystemHive }

// LooksFor implements plan.Finder.
func (Finder) LooksFor() string { return "Hive ClusterDeployments" }

// Find implements plan.Finder.
func (f Finder) Find(ctx context.Context, explore plan.Explorer) (plan.Findings, error) {
	hub := explore.At(nil)
	// Anyone may ask this, whereas a List is forbidden even where Hive is absent.
	versions, err := hub.Versions(ctx, group)
	if err != nil || len(versions) == 0 {
		return plan.Findings{}, err
	}
	objects, err := hub.List(ctx, plan.Query{Kind: DeploymentKind})
	if errors.Is(err, plan.ErrNoAPI) {
		return plan.Findings{}, nil
	}
	findings := plan.Findings{Installed: true}
	if err != nil {
		return findings, err
	}
	for _, object := range objects {
		cluster, err := f.describe(object)
		if err != nil {
			return findings, err
		}
		findings.Clusters = append(findings.Clusters, cluster)
	}
	return findings, nil
}

func (f Finder) describe(object *plan.Live) (*plan.Cluster, error) {
	cd := &ClusterDeployment{}
	if err := object.Decode(cd); err != nil {
		return nil, err
	}
	cluster := &plan.Cluster{
		Name:        cd.Namespace + "/" + cd.Name,
		DisplayName: cd.Name,
		System:      report.SystemHive,
		Version:     cmp.Or(cd.Labels[Prefix+"version"], cd.Labels[Prefix+"version-major-minor-patch"], cd.Status.InstallVersion),
		Labels:      cd.Labels,
		Routes:      map[plan.Server]*plan.Route{plan.Management: nil},
		Reconcilers: f.Reconcilers,
		Ref:         cd.Beside(DeploymentKind, cd.Name),
		Object:      object,
		Refresh:     f.describe,
	}
	cluster.Phase, cluster.Offline = cd.phase()
	if cd.annotated("reconcile-pause") {
		cluster.Paused = "paused by the annotation " + Prefix + "reconcile-pause"
		if cd.IsActive() {
			cluster.Phase = "Paused"
		}
	}
	switch {
	case cd.IsFake():
	case cd.Spec.ClusterMetadata.Kubeconfig.Name != "":
		cluster.Routes[plan.User] = cd.route()
	case cd.IsActive():
		cluster.Warnings = []report.Warning{{ID: "ClusterMetadataMissing", Level: report.LevelError, Message: ErrNoMetadata.Error()}}
	}
	return cluster, nil
}

// IsActive reports whether the hub's objects are reconciled, pause aside.
func (d *ClusterDeployment) IsActive() bool { return d.DeletionTimestamp == nil && d.Spec.Installed }

// phase also says why the target must not be contacted, if it must not.
func (d *ClusterDeployment) phase() (phase, offline string) {
	_, relocating := d.Annotations[Prefix+"relocate"]
	switch {
	case d.DeletionTimestamp != nil:
		return "Deleting", "the cluster is being deleted"
	case !d.Spec.Installed:
		return "Installing", "the cluster is not installed yet"
	case d.annotated("syncset-pause"):
		return "SyncPaused", "delivery is paused by the annotation " + Prefix + "syncset-pause"
	case relocating:
		return "Relocating", "the cluster is relocating between hubs"
	case d.IsFake():
		return "Fake", "the cluster is fake"
	case d.Spec.PowerState == "Hibernating" || d.is("Hibernating"):
		return "Hibernating", "the cluster is hibernating"
	case d.is("Unreachable"):
		// Hive's view from the hub need not be ours, so it is tried all the same.
		return "Unreachable", ""
	default:
		return "Running", ""
	}
}

func (d *ClusterDeployment) route() *plan.Route {
	route := &plan.Route{
		Credentials: plan.KubeconfigSecret{Namespace: d.Namespace, Name: d.Spec.ClusterMetadata.Kubeconfig.Name, Key: KubeconfigKey},
		DialIP:      d.Spec.ControlPlane.IPOverride,
	}
	// An override is often private to the hub's network, so each URL backs up the other.
	if override := d.Spec.ControlPlane.URLOverride; override != "" {
		route.URLs = []string{"", override}
		if d.is("ActiveAPIURLOverride") {
			route.URLs = []string{override, ""}
		}
	}
	if c := d.condition("Unreachable"); c.Status != "False" && c.Message != "" {
		route.Hint = "Hive reports: " + c.Message
	}
	return route
}
