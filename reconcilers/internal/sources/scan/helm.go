package scan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A releasedObject is one that Helm wrote for a release.
type releasedObject struct {
	plan.Ref
	release deployers.Release
}

// addIfReleased passes over what a manifest does not name: objects with a generated
// name, and CRDs, which may come from a chart's crds/ directory.
func (r *Result) addIfReleased(ref plan.Ref, live *plan.Live, object *metav1.ObjectMeta) {
	release := deployers.ReleaseOf(live)
	if release == (deployers.Release{}) || live.GetGenerateName() != "" || ref.Kind == plan.CustomResourceDefinition {
		return
	}
	isHelm := func(entry metav1.ManagedFieldsEntry) bool {
		tool := deployers.ByManager(entry.Manager, false)
		// Some objects are served by two APIs, as OpenShift's Projects are Namespaces. Only the one that Helm used counts.
		isSameAPI := plan.Kind{APIVersion: entry.APIVersion}.Group() == ref.Kind.Group()
		return tool != nil && tool.UsesHelm && isSameAPI && deployers.Owns(entry, deployers.ReleaseNameKey)
	}
	if slices.ContainsFunc(object.ManagedFields, isHelm) {
		r.released = append(r.released, releasedObject{ref, release})
	}
}
