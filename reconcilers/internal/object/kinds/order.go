package kinds

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Stage says when an object is written, among others that a user wrote together.
type Stage int

// The stages, in order.
const (
	definitionStage Stage = iota
	configurationStage
	// bindingStage is for what refers to configuration, where a server or a controller checks that it is there.
	bindingStage
	workloadStage
	// interceptorStage is the last, or webhooks and API services would block the writes of what serves them.
	interceptorStage
	// Stages is how many there are.
	Stages
)

var (
	stageOfGroup = map[string]Stage{
		"":                             configurationStage,
		"apiextensions.k8s.io":         definitionStage,
		"rbac.authorization.k8s.io":    configurationStage,
		"networking.k8s.io":            configurationStage,
		"scheduling.k8s.io":            configurationStage,
		"storage.k8s.io":               configurationStage,
		"node.k8s.io":                  configurationStage,
		"admissionregistration.k8s.io": interceptorStage,
		"apiregistration.k8s.io":       interceptorStage,
	}
	// stageOfKind holds the kinds that differ from their groups.
	stageOfKind = map[groupKind]Stage{
		keyOf(plan.Namespace):             definitionStage,
		keyOf(plan.PersistentVolumeClaim): bindingStage,
		keyOf(plan.RoleBinding):           bindingStage,
		keyOf(plan.ClusterRoleBinding):    bindingStage,
		keyOf(plan.Pod):                   workloadStage,
		{"", "ReplicationController"}:     workloadStage,
		keyOf(plan.Ingress):               workloadStage,
	}
)

// StageOf returns an object's stage. Custom resources count as workloads.
func StageOf(kind plan.Kind, body plan.Body) Stage {
	if keyOf(kind) == keyOf(plan.Secret) && isToken(body) {
		// The token controller deletes it at once if its ServiceAccount is absent.
		return bindingStage
	}
	if stage, ok := stageOfKind[keyOf(kind)]; ok {
		return stage
	}
	if stage, ok := stageOfGroup[kind.Group()]; ok {
		return stage
	}
	return workloadStage
}

func isToken(secret plan.Body) bool {
	return secret["type"] == string(corev1.SecretTypeServiceAccountToken)
}
