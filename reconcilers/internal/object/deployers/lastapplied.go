package deployers

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// LastApplied is a last-applied annotation that is about the object which carries it.
type LastApplied struct {
	// APIVersion is the one that the object was applied in.
	APIVersion string
	// Text is the annotation, which holds the values of a Secret.
	Text string
	// Exported is set if a live object was applied, with the fields that controllers had given it.
	Exported bool
}

// ReadLastApplied returns nil for an annotation that is absent or about another object, since
// controllers and people copy it along with the others. One that is no JSON is returned, for the caller to report.
func ReadLastApplied(kind plan.Kind, namespace, name, annotation string) *LastApplied {
	if annotation == "" {
		return nil
	}
	var document struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			UID       string `json:"uid"`
		} `json:"metadata"`
	}
	if json.Unmarshal([]byte(annotation), &document) != nil {
		return &LastApplied{APIVersion: kind.APIVersion, Text: annotation}
	}
	sameKind := plan.Kind{APIVersion: document.APIVersion}.Group() == kind.Group() && document.Kind == kind.Name
	sameNamespace := !kind.Namespaced || document.Metadata.Namespace == "" || document.Metadata.Namespace == namespace
	if !sameKind || !sameNamespace || document.Metadata.Name != name {
		return nil
	}
	return &LastApplied{APIVersion: document.APIVersion, Text: annotation, Exported: document.Metadata.UID != ""}
}

// AppliedByKubectl returns an object's last-applied annotation if that says what the object
// should be; otherwise nil. It does not on a controller's object, nor under a tool that keeps
// its manifests elsewhere: there it is a by-product, or left over from before the tool adopted the object.
func AppliedByKubectl(kind plan.Kind, object *metav1.ObjectMeta) *LastApplied {
	annotation := object.Annotations[corev1.LastAppliedConfigAnnotation]
	if annotation == "" || metav1.GetControllerOfNoCopy(object) != nil || TrackerOf(object) != nil || IsReleased(object) {
		return nil
	}
	if tool := Of(object); tool != nil && tool.GitOps {
		return nil
	}
	return ReadLastApplied(kind, object.Namespace, object.Name, annotation)
}
