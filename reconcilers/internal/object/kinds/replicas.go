package kinds

import (
	"maps"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Replicas is where a workload has its count of Pods, and what an autoscaler writes.
var Replicas = fieldpath.Fields("spec", "replicas")

// ReplicasOf returns a workload's count; nil if it has none.
func ReplicasOf(workload plan.Body) any { return plan.MapAt(workload, "spec")["replicas"] }

// DefaultReplicas returns the count that the server gives a workload without one; nil if it gives none.
func DefaultReplicas(workload *schema.Node) any { return workload.Field("spec").Default("replicas") }

// HasReplicas reports whether the server gives each object of a kind a count of Pods.
func HasReplicas(kind plan.Kind) bool {
	// Describing every kind of a cluster would take longer than listing them.
	keepsPods := kind.Group() == plan.Deployment.Group() || kind.Name == "ReplicationController"
	return keepsPods && DefaultReplicas(Schema(kind.APIVersion, kind.Name)) != nil
}

// WithReplicas returns a copy of a workload with another count.
func WithReplicas(workload plan.Body, count any) plan.Body {
	workload, spec := maps.Clone(workload), cloneMap(workload["spec"])
	workload["spec"], spec["replicas"] = spec, count
	return workload
}
