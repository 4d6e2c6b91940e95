package deployers

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Driver is the object by which a controller is told what to deploy, such as a Kustomization.
type Driver struct {
	// Query finds it, among others.
	Query plan.Query

	release Release
}

var (
	kustomization    = plan.Kind{APIVersion: "kustomize.toolkit.fluxcd.io/v1", Name: "Kustomization", Resource: "kustomizations", Namespaced: true}
	helmRelease      = plan.Kind{APIVersion: "helm.toolkit.fluxcd.io/v2", Name: "HelmRelease", Resource: "helmreleases", Namespaced: true}
	application      = plan.Kind{APIVersion: "argoproj.io/v1alpha1", Name: "Application", Resource: "applications", Namespaced: true}
	bundleDeployment = plan.Kind{APIVersion: "fleet.cattle.io/v1alpha1", Name: "BundleDeployment", Resource: "bundledeployments", Namespaced: true}
)

// FleetClusterLabel names the cluster that a BundleDeployment is for.
const FleetClusterLabel = "fleet.cattle.io/cluster"

// DriverOf returns the driver that the marks on one of the tool's objects name; nil if they name none.
func (t *Tool) DriverOf(live *plan.Live) *Driver {
	if release := ReleaseOf(live); t == Fleet && release != (Release{}) {
		return &Driver{Query: plan.Query{Kind: bundleDeployment}, release: release}
	}
	owner := t.OwnerOf(live.Object)
	if owner.Name == "" {
		return nil
	}
	kind := map[*Tool]plan.Kind{Flux: kustomization, FluxHelm: helmRelease, ArgoCD: application}[t]
	return &Driver{Query: plan.Query{Kind: kind, Namespace: owner.Namespace, Name: owner.Name}}
}

// LocalCluster is what Fleet calls the cluster that it runs in. It stands for any tool's own cluster.
const LocalCluster = "local"

// Is reports whether an object that the query has found is the driver. cluster
// is the name by which the tool, where it was found, knows the cluster that it deploys to.
func (d *Driver) Is(found *plan.Live, cluster string) bool {
	switch d.Query.Kind {
	case bundleDeployment:
		target := found.Text("metadata", "labels", FleetClusterLabel)
		isOurs := target == "" || target == cluster
		return isOurs && strings.HasPrefix(found.Text("status", "release"), d.release.String()+":")
	case application:
		return true
	default:
		// A hub and its clusters often each have a Kustomization of the same name.
		return (found.Field("spec", "kubeConfig") == nil) == (cluster == LocalCluster)
	}
}

// ErrOutOfReach is for a driver that was looked for and not found. A hub that deploys to other clusters keeps their drivers.
var ErrOutOfReach = errors.New("is in no cluster that this run reaches")

// MayBePaused says that the tool's driver could not be read.
func (t *Tool) MayBePaused(err error) string {
	return fmt.Sprintf("%s may be paused, which cannot be found out (%v)", t.Title, err)
}

// PauseOf says how a Kustomization, HelmRelease, Application or BundleDeployment is paused; empty if it is not.
func PauseOf(driver *plan.Live) string {
	subject := fmt.Sprintf("the %s %s/%s", driver.GetKind(), driver.GetNamespace(), driver.GetName())
	switch {
	case driver.Field("spec", "suspend") == true:
		return subject + " is suspended"
	case driver.Field("spec", "paused") == true, driver.Text("metadata", "annotations", "argocd.argoproj.io/skip-reconcile") == "true":
		return subject + " is paused"
	default:
		return ""
	}
}
