package scan

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A SyncedObject was last deployed by Argo CD, whose Application may be in another cluster.
type SyncedObject struct {
	plan.Ref
	// AppliedAs is the API version that Argo CD wrote it in.
	AppliedAs string
	// Marks has only its name, its labels and Argo CD's annotations.
	Marks *plan.Live
}

func (r *Result) addIfSynced(ref plan.Ref, object *metav1.ObjectMeta) {
	if deployers.Of(object) != deployers.ArgoCD || metav1.GetControllerOfNoCopy(object) != nil {
		return
	}
	synced := SyncedObject{Ref: ref, AppliedAs: ref.Kind.APIVersion, Marks: plan.NewLive(plan.Body{})}
	// Argo CD's other manager also writes the status of every Application, which is no sync.
	isSynced := deployers.TrackerOf(object) == deployers.ArgoCD
	for _, entry := range object.ManagedFields {
		if entry.Manager == deployers.ArgoCD.Manager() {
			isSynced, synced.AppliedAs = true, entry.APIVersion
		}
	}
	if !isSynced {
		return
	}
	annotations := map[string]string{}
	for key, value := range object.Annotations {
		if strings.HasPrefix(key, "argocd.argoproj.io/") {
			annotations[key] = value
		}
	}
	synced.Marks.SetName(object.Name)
	synced.Marks.SetLabels(object.Labels)
	synced.Marks.SetAnnotations(annotations)
	r.Synced = append(r.Synced, synced)
}
