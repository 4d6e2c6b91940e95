package owners

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// MayBeScaledUnseen reports whether nobody owns a workload's replicas. Scaling to zero
// removes their owner, and from then on the server does not record who scales it.
func MayBeScaledUnseen(kind plan.Kind, object *metav1.ObjectMeta) bool {
	ownsReplicas := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != "status" && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`))
	}
	// An object's controller may well scale it.
	return kinds.HasReplicas(kind) && metav1.GetControllerOfNoCopy(object) == nil && !slices.ContainsFunc(object.ManagedFields, ownsReplicas)
}
