package kinds

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An Irrevocable value stays even if an update leaves it out.
type Irrevocable struct {
	Path fieldpath.Path
	// Reason says what it is, and how to be rid of it.
	Reason string
}

// unwantedNodePorts lists the node ports that the desired Service leaves to the server.
func unwantedNodePorts(service, want plan.Body) (found []Irrevocable) {
	if serviceType := plan.MapAt(service, "spec")["type"]; serviceType != "NodePort" && serviceType != "LoadBalancer" {
		// The update to any other type releases them all.
		return nil
	}
	ports, _ := plan.MapAt(service, "spec")["ports"].([]any)
	wanted, _ := plan.MapAt(want, "spec")["ports"].([]any)
	for i, port := range ports {
		number := plan.MapAt(port)["nodePort"]
		if number == nil || slices.ContainsFunc(wanted, func(other any) bool { return plan.MapAt(other)["nodePort"] == number }) {
			continue
		}
		found = append(found, Irrevocable{
			Path:   fieldpath.Fields("spec", "ports").With(fieldpath.Item(i, port, []string{"port", "protocol"})).With(fieldpath.Field("nodePort")),
			Reason: fmt.Sprintf("the node port was pinned to %v, which no update can release; set it in the manifest, or delete the Service and repair it", number),
		})
	}
	return found
}

// privilegedDebuggers lists the debug containers that are more than a look at a Pod.
func privilegedDebuggers(pod, _ plan.Body) (found []Irrevocable) {
	containers, _ := plan.MapAt(pod, "spec")["ephemeralContainers"].([]any)
	for i, container := range containers {
		if isPrivileged(container) {
			found = append(found, Irrevocable{
				Path:   fieldpath.Fields("spec", "ephemeralContainers").With(fieldpath.Item(i, container, []string{"name"})),
				Reason: "a debug container has privileges on its node, and goes only with its Pod",
			})
		}
	}
	return found
}
