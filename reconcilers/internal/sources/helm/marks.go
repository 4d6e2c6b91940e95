package helm

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// What Helm adds to each object of a release. None of it is in the manifest.
const (
	nameAnnotation      = kinds.HelmRelease
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel      = "app.kubernetes.io/managed-by"
)

// marks name the release that an object belongs to. Only who may change the
// object can set them, which makes them the one proof that a record is about it.
type marks struct{ namespace, name string }

func (m marks) String() string { return m.namespace + "/" + m.name }

func marksOf(live *plan.Live) marks {
	return marks{live.Text("metadata", "annotations", namespaceAnnotation), live.Text("metadata", "annotations", nameAnnotation)}
}

// marks are those that the release claims. Where its record cannot be read,
// they are the ones that Helm gives unless a controller drives it.
func (r *release) marks() marks {
	if r.record == nil {
		return marks{r.stored.Namespace, r.name}
	}
	return marks{r.record.Namespace, r.record.Name}
}

func (m marks) putOn(body plan.Body) {
	metadata := plan.MapAt(body, "metadata")
	for field, added := range map[string]plan.Body{
		"labels":      {managedByLabel: "Helm"},
		"annotations": {nameAnnotation: m.name, namespaceAnnotation: m.namespace},
	} {
		for key, value := range plan.MapAt(metadata, field) {
			if _, overridden := added[key]; overridden {
				continue
			}
			// Helm reads these as maps of strings, in which null is the empty one.
			if added[key] = value; value == nil {
				added[key] = ""
			}
		}
		metadata[field] = added
	}
}
