package kinds

import (
	"fmt"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// scheduling holds Nodes, and the kinds that share out nodes, devices and the API server's time.
var scheduling = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.Node): {Generated: conditionTaints},
	},
	types: schema.Hints{
		Variants: map[string]map[string]string{
			"LimitResponse":                  {"queuing": "Queue"},
			"PriorityLevelConfigurationSpec": {"limited": "Limited", "exempt": "Exempt"},
		},
		Atomic: map[string]bool{
			"Scheduling.nodeSelector": true,
		},
		Defaults: map[string]any{
			"CompositePodGroupSpec.disruptionMode":                       plan.Body{"single": plan.Body{}},
			"CompositePodGroupSpec.preemptionPolicy":                     "PreemptLowerPriority",
			"PodGroupSpec.disruptionMode":                                plan.Body{"single": plan.Body{}},
			"PodGroupSpec.preemptionPolicy":                              "PreemptLowerPriority",
			"ResourcePoolStatusRequestSpec.limit":                        int64(100),
			"ExemptPriorityLevelConfiguration.lendablePercent":           int64(0),
			"ExemptPriorityLevelConfiguration.nominalConcurrencyShares":  int64(0),
			"FlowSchemaSpec.matchingPrecedence":                          int64(1000),
			"LimitedPriorityLevelConfiguration.lendablePercent":          int64(0),
			"LimitedPriorityLevelConfiguration.nominalConcurrencyShares": int64(30),
			"QueuingConfiguration.handSize":                              int64(8),
			"QueuingConfiguration.queueLengthLimit":                      int64(50),
			"QueuingConfiguration.queues":                                int64(64),
			"DeviceSubRequest.allocationMode":                            "ExactCount",
			"DeviceSubRequest.count":                                     int64(1),
			"DeviceToleration.operator":                                  "Equal",
			"ExactDeviceRequest.allocationMode":                          "ExactCount",
			"ExactDeviceRequest.count":                                   int64(1),
			"PriorityClass.preemptionPolicy":                             "PreemptLowerPriority",
		},
	},
}

// conditionTaints covers the taints by which Kubernetes mirrors a Node's conditions.
func conditionTaints(live, want plan.Body) []string {
	var paths []string
	for _, key := range unwanted(live, want, "taints", "key") {
		// That of `kubectl cordon` follows .spec.unschedulable by itself.
		if strings.HasPrefix(key, "node.kubernetes.io/") && key != "node.kubernetes.io/out-of-service" ||
			strings.HasPrefix(key, "node.cloudprovider.kubernetes.io/") {
			paths = append(paths, fmt.Sprintf(".spec.taints[key=%q]", key))
		}
	}
	return paths
}
