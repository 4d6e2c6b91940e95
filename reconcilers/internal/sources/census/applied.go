package census

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Applied is a last-applied annotation that is about the object which carries it.
type Applied struct {
	// APIVersion is the one that the object was applied in.
	APIVersion string
	// Text is the annotation, which holds the values of a Secret.
	Text string
}

// readApplied returns nil for an annotation that is absent or about another
// object: controllers and people copy it along with the others.
func readApplied(kind plan.Kind, namespace, name, annotation string) *Applied {
	var document struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
	}
	if annotation == "" {
		return nil
	}
	if json.Unmarshal([]byte(annotation), &document) != nil {
		// Whoever checks the object has to say that it cannot be done.
		return &Applied{APIVersion: kind.APIVersion, Text: annotation}
	}
	stated := plan.Kind{APIVersion: document.APIVersion}
	if stated.Group() != kind.Group() || document.Kind != kind.Name || document.Metadata.Name != name ||
		kind.Namespaced && document.Metadata.Namespace != "" && document.Metadata.Namespace != namespace {
		return nil
	}
	return &Applied{APIVersion: document.APIVersion, Text: annotation}
}

// ownsApplied reports whether an entry's manager wrote the annotation.
func ownsApplied(entry metav1.ManagedFieldsEntry) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(kinds.LastApplied))
}
