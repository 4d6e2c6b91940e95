package flux

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	group       = "kustomize.toolkit.fluxcd.io"
	sourceGroup = "source.toolkit.fluxcd.io"

	nameLabel      = group + "/name"
	namespaceLabel = group + "/namespace"
	// applyPolicyKey is a label or annotation that says how Flux applies an object.
	applyPolicyKey = group + "/ssa"

	succeeded = "ReconciliationSucceeded"
	unhealthy = "HealthCheckFailed"
)

// Kind is Flux's Kustomization.
var Kind = plan.Kind{APIVersion: group + "/v1", Name: "Kustomization", Resource: "kustomizations", Namespaced: true}

// A kustomization has the fields that we read.
type kustomization struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		BuildSpec `json:",inline"`

		SourceRef struct {
			Kind      string `json:"kind"`
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"sourceRef"`
		Interval metav1.Duration `json:"interval"`
		Suspend  bool            `json:"suspend"`
		// KubeConfig is set if the objects are in another cluster.
		KubeConfig     *struct{} `json:"kubeConfig"`
		Decryption     *struct{} `json:"decryption"`
		CommonMetadata struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"commonMetadata"`
		Ignore []objects.TargetedPaths `json:"ignore"`
	} `json:"spec"`

	Status struct {
		Conditions            []metav1.Condition `json:"conditions"`
		LastAttemptedRevision string             `json:"lastAttemptedRevision"`
		// History has the newest run first. A run whose build failed is not in it.
		History   []run `json:"history"`
		Inventory struct {
			Entries []struct {
				ID      string `json:"id"`
				Version string `json:"v"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

// A BuildSpec has the fields of a Kustomization that its digest depends on. The name is exported for decoding alone.
type BuildSpec struct {
	Path            string `json:"path"`
	TargetNamespace string `json:"targetNamespace"`
	NamePrefix      string `json:"namePrefix"`
	NameSuffix      string `json:"nameSuffix"`
	Patches         []struct {
		Patch string `json:"patch"`
		// Target has the fields of kustomize's Selector.
		Target map[string]string `json:"target"`
	} `json:"patches"`
	Images                  []types.Image `json:"images"`
	Components              []string      `json:"components"`
	IgnoreMissingComponents bool          `json:"ignoreMissingComponents"`
	BuildMetadata           []string      `json:"buildMetadata"`
	PostBuild               struct {
		Substitute     map[string]string `json:"substitute"`
		SubstituteFrom []struct {
			Kind     string `json:"kind"`
			Name     string `json:"name"`
			Optional bool   `json:"optional"`
		} `json:"substituteFrom"`
		SubstituteStrategy string `json:"substituteStrategy"`
	} `json:"postBuild"`
}

type run struct {
	Digest         string      `json:"digest"`
	Status         string      `json:"lastReconciledStatus"`
	LastReconciled metav1.Time `json:"lastReconciled"`
	Metadata       struct {
		Revision string `json:"revision"`
	} `json:"metadata"`
}

// lastRun is the zero value if none is on record, as before kustomize-controller 1.7.
func (k *kustomization) lastRun() run {
	if len(k.Status.History) == 0 {
		return run{}
	}
	return k.Status.History[0]
}

// lastSuccess is when Flux last applied all objects; zero if that is not on record.
func (k *kustomization) lastSuccess() time.Time {
	// Flux looks at the health of objects after it has applied them.
	if i := slices.IndexFunc(k.Status.History, func(r run) bool { return r.Status == succeeded || r.Status == unhealthy }); i >= 0 {
		return k.Status.History[i].LastReconciled.Time
	}
	if ready := k.ready(); ready.Status == metav1.ConditionTrue || ready.Reason == unhealthy {
		return ready.LastTransitionTime.Time
	}
	return time.Time{}
}

func (k *kustomization) ready() metav1.Condition {
	if condition := meta.FindStatusCondition(k.Status.Conditions, "Ready"); condition != nil {
		return *condition
	}
	return metav1.Condition{Status: metav1.ConditionUnknown}
}

// entries reads the inventory, whose IDs are NAMESPACE_NAME_GROUP_KIND.
func (k *kustomization) entries() (entries []*objects.Object, malformed int) {
	for _, entry := range k.Status.Inventory.Entries {
		parts := strings.Split(entry.ID, "_")
		last := len(parts) - 1
		if last < 3 || entry.Version == "" {
			malformed++
			continue
		}
		name, group := strings.Join(parts[1:last-1], "_"), parts[last-1]
		if group == plan.Role.Group() {
			name = strings.ReplaceAll(name, "__", ":")
		}
		entries = append(entries, &objects.Object{
			APIVersion: strings.TrimPrefix(group+"/"+entry.Version, "/"), Kind: parts[last], Namespace: parts[0], Name: name,
		})
	}
	return entries, malformed
}
