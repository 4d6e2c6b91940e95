package kinds

import (
	"cmp"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// autoscalers holds the HorizontalPodAutoscaler, whose two versions spell the same spec differently.
var autoscalers = family{
	kinds: map[groupKind]*Facts{
		{"keda.sh", "ScaledObject"}: {Scales: scalesDownTo("minReplicaCount", 0)},
		keyOf(plan.HorizontalPodAutoscaler): {
			Scales:          hpaScales,
			BodyAnnotations: []string{metricsAnnotation, behaviorAnnotation},
			FoldOwned:       foldAutoscaler,
		},
	},
	types: schema.Hints{
		Defaults: map[string]any{
			"HorizontalPodAutoscalerSpec.minReplicas": int64(1),
			"HPAScalingRules.selectPolicy":            "Max",
			"HorizontalPodAutoscalerSpec.metrics": []any{plan.Body{"type": "Resource", "resource": plan.Body{
				"name": "cpu", "target": plan.Body{"type": "Utilization", "averageUtilization": int64(80)},
			}}},
			"HorizontalPodAutoscalerSpec.targetCPUUtilizationPercentage": int64(80),
		},
		PlacedDefaults: map[string]plan.Body{
			"HorizontalPodAutoscalerBehavior.scaleDown": {"policies": []any{scalingPolicy("Percent", 100)}},
			"HorizontalPodAutoscalerBehavior.scaleUp": {
				"policies": []any{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)}, "stabilizationWindowSeconds": int64(0),
			},
		},
	},
}

// In autoscaling/v1, these annotations hold the parts of the spec that only v2 has fields for.
const (
	metricsAnnotation  = "autoscaling.alpha.kubernetes.io/metrics"
	behaviorAnnotation = "autoscaling.alpha.kubernetes.io/behavior"
)

// foldAutoscaler spells an entry in both versions. The server records a write
// in the version that made it, and kubectl picks v2 whatever the manifest has.
func foldAutoscaler(fields plan.Body) {
	spec := plan.MapAt(fields, "f:spec")
	if spec == nil {
		return
	}
	const cpu = "f:targetCPUUtilizationPercentage"
	metadata := cloneMap(fields["f:metadata"])
	annotations := cloneMap(metadata["f:annotations"])
	switch {
	case spec["f:metrics"] != nil:
		spec[cpu], annotations["f:"+metricsAnnotation] = plan.Body{}, plan.Body{}
	case spec[cpu] != nil:
		spec["f:metrics"] = plan.Body{}
	}
	if spec["f:behavior"] != nil {
		annotations["f:"+behaviorAnnotation] = plan.Body{}
	}
	if len(annotations) > 0 {
		fields["f:metadata"], metadata["f:annotations"] = metadata, annotations
	}
}

func scalingPolicy(kind string, value int64) any {
	return plan.Body{"type": kind, "value": value, "periodSeconds": int64(15)}
}

// A Workload is what an autoscaler scales.
type Workload struct{ Kind, Namespace, Name string }

// hpaScales allows for KEDA, which itself takes a workload to zero and leaves the rest to an autoscaler that it makes.
func hpaScales(namespace string, autoscaler plan.Body) (Workload, int64) {
	workload, least := scalesDownTo("minReplicas", 1)(namespace, autoscaler)
	if least == 1 && plan.MapAt(autoscaler, "metadata", "labels")["scaledobject.keda.sh/name"] != nil {
		least = 0
	}
	return workload, least
}

// scalesDownTo reads an autoscaler that has its least count in a field of its spec, or else a default.
func scalesDownTo(field string, fallback int64) func(string, plan.Body) (Workload, int64) {
	return func(namespace string, autoscaler plan.Body) (Workload, int64) {
		scaler := plan.NewLive(autoscaler)
		least, given := scaler.Field("spec", field).(int64)
		if !given {
			least = fallback
		}
		kind := cmp.Or(scaler.Text("spec", "scaleTargetRef", "kind"), plan.Deployment.Name)
		return Workload{kind, namespace, scaler.Text("spec", "scaleTargetRef", "name")}, least
	}
}
