package compare

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// exactly returns want with the parts of live that the server keeps, and whether that differs from live.
func exactly(node *schema.Node, live, want Body) (target Body, changed bool) {
	target = cloneMap(want)
	if status := live["status"]; status != nil && want["status"] == nil {
		target["status"] = status
	}
	metadata := cloneMap(want["metadata"])
	for _, name := range serverMetadata {
		if value, ok := plan.MapAt(live, "metadata")[name]; ok {
			metadata[name] = value
		}
	}
	target["metadata"] = metadata
	if schema.Equal(node, live, target) {
		return live, false
	}
	return target, true
}
