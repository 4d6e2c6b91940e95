package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// workloads holds the kinds that keep Pods running.
var workloads = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.DaemonSet):  {Counter: appsv1.DeprecatedTemplateGeneration, Restarts: rollsOut, Recreation: Recreation{Effect: deletesPods}},
		keyOf(plan.Deployment): {Restarts: rollsOut, Recreation: Recreation{Effect: deletesPods}},
		keyOf(plan.ReplicaSet): {Recreation: Recreation{Effect: deletesPods}},
		keyOf(plan.StatefulSet): {
			Restarts:   rollsOut,
			Recreation: Recreation{Effect: deletesPods, HoldsData: deletesItsClaims, KeepsPods: adoptsItsPods},
		},
	},
	types: schema.Hints{
		Atomic: map[string]bool{
			"ReplicationControllerSpec.selector": true,
		},
		Unions: map[string][]string{
			"PodDisruptionBudgetSpec": {"minAvailable", "maxUnavailable"},
		},
		Variants: map[string]map[string]string{
			"DeploymentStrategy":        {"rollingUpdate": "RollingUpdate"},
			"StatefulSetUpdateStrategy": {"rollingUpdate": "RollingUpdate"},
		},
		Defaults: map[string]any{
			"DaemonSetSpec.revisionHistoryLimit":                          int64(10),
			"DaemonSetUpdateStrategy.type":                                "RollingUpdate",
			"RollingUpdateDaemonSet.maxSurge":                             int64(0),
			"RollingUpdateDaemonSet.maxUnavailable":                       int64(1),
			"DeploymentSpec.progressDeadlineSeconds":                      int64(600),
			"DeploymentSpec.replicas":                                     int64(1),
			"DeploymentSpec.revisionHistoryLimit":                         int64(10),
			"DeploymentStrategy.type":                                     "RollingUpdate",
			"RollingUpdateDeployment.maxSurge":                            "25%",
			"RollingUpdateDeployment.maxUnavailable":                      "25%",
			"ReplicaSetSpec.replicas":                                     int64(1),
			"ReplicationControllerSpec.replicas":                          int64(1),
			"StatefulSetSpec.podManagementPolicy":                         "OrderedReady",
			"StatefulSetSpec.replicas":                                    int64(1),
			"StatefulSetSpec.revisionHistoryLimit":                        int64(10),
			"StatefulSetUpdateStrategy.type":                              "RollingUpdate",
			"RollingUpdateStatefulSetStrategy.maxUnavailable":             int64(1),
			"RollingUpdateStatefulSetStrategy.partition":                  int64(0),
			"StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted": "Retain",
			"StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled":  "Retain",
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			// The claim templates of a StatefulSet are sent back with their type.
			"TypeMeta.apiVersion": oneOf("v1"),
			"TypeMeta.kind":       oneOf("PersistentVolumeClaim"),
		},
		Completions: map[string]schema.Completion{
			"ReplicationControllerSpec": completeSelector,
		},
	},
}

// RestartedAt is the annotation by which `kubectl rollout restart` works.
// Removing it would restart the Pods once more.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// rollsOut reports whether a field is part of a template whose change the controller acts on.
func rollsOut(workload plan.Body, field fieldpath.Path) bool {
	spec := plan.MapAt(workload, "spec")
	idle := spec["paused"] == true || spec["replicas"] == int64(0) || plan.MapAt(spec, "updateStrategy")["type"] == "OnDelete"
	return !idle && len(field) > 1 && field[0].Field == "spec" && field[1].Field == "template"
}

// adoptsItsPods needs a selector that matches the old Pods, or the orphans would
// block the new ones' names. A set that no controller has seen has no Pods, and
// perhaps no garbage collector to finish an orphaning.
func adoptsItsPods(set *plan.Live, replacement plan.Body) bool {
	var wanted metav1.LabelSelector
	if set.Field("status", "observedGeneration") == nil || plan.NewLive(plan.MapAt(replacement, "spec", "selector")).Decode(&wanted) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&wanted)
	return err == nil && selector.Matches(labels.Set(plan.NewLive(plan.MapAt(set.Object, "spec", "template")).GetLabels()))
}

func deletesItsClaims(set *plan.Live) bool {
	return set.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

func completeSelector(spec plan.Body) plan.Body {
	if !schema.IsEmpty(spec["selector"]) {
		return spec
	}
	return with(spec, "selector", plan.MapAt(plan.MapAt(spec, "template"), "metadata")["labels"])
}
