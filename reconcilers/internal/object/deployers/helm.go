package deployers

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Helm adds these to each object of a release, and refuses to take on an object without them.
const (
	ReleaseNameKey      = "meta.helm.sh/release-name"
	ReleaseNamespaceKey = "meta.helm.sh/release-namespace"
	managedByKey        = "app.kubernetes.io/managed-by"
	managedByHelm       = "Helm"

	// HelmRecordType is that of the Secrets in which Helm stores its releases, and NoHelmRecords the field selector for all others.
	HelmRecordType = "helm.sh/release.v1"
	NoHelmRecords  = "type!=" + HelmRecordType

	// HelmSelector matches the objects of all releases.
	HelmSelector = managedByKey + "=" + managedByHelm
)

// HelmMarks covers those annotations and the label.
var HelmMarks = fieldpath.Set{
	fieldpath.FieldPattern("metadata", "annotations", ReleaseNameKey),
	fieldpath.FieldPattern("metadata", "annotations", ReleaseNamespaceKey),
	fieldpath.FieldPattern("metadata", "labels", managedByKey),
}

// A Release is a Helm release as its marks name it. The zero value names none.
type Release struct{ Namespace, Name string }

func (r Release) String() string { return r.Namespace + "/" + r.Name }

// ReleaseOf reads the marks of an object, which may be nil.
func ReleaseOf(live *plan.Live) Release {
	return Release{live.Text("metadata", "annotations", ReleaseNamespaceKey), live.Text("metadata", "annotations", ReleaseNameKey)}
}

// Mark returns a manifest as Helm sends it for the release. It does not change the given one.
func (r Release) Mark(manifest plan.Body) plan.Body {
	if r == (Release{}) {
		return manifest
	}
	for part, marks := range map[string]plan.Body{
		"labels":      {managedByKey: managedByHelm},
		"annotations": {ReleaseNameKey: r.Name, ReleaseNamespaceKey: r.Namespace},
	} {
		manifest = withMetadata(manifest, part, marks)
		entries := plan.MapAt(manifest, "metadata", part)
		for key, value := range entries {
			// Helm reads these as maps of strings, in which null is the empty one.
			if value == nil {
				entries[key] = ""
			}
		}
	}
	return manifest
}

// OverriddenByHelm returns the path of the label that Helm sets whatever a chart
// says, if the wanted body says otherwise and the live object has Helm's value.
func OverriddenByHelm(live *plan.Live, want plan.Body) plan.Path {
	wanted := plan.MapAt(want, "metadata", "labels")[managedByKey]
	if wanted == nil || wanted == managedByHelm || live.Text("metadata", "labels", managedByKey) != managedByHelm {
		return ""
	}
	return fieldpath.Fields("metadata", "labels", managedByKey).String()
}
