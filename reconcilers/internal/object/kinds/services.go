package kinds

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// services holds the Service, for which the server allocates addresses and node ports.
var services = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.Service): {
			Updated:       withAllocationsReleased,
			IgnoredChange: staysHeadless,
			Irrevocable:   unwantedNodePorts,
			DropLocal:     dropAllocatedIPs,
			Recreation: Recreation{
				Effect:      "gives up the addresses and node ports that it was allocated",
				Allocations: allocations,
				WithoutHeld: withoutHeldPorts,
			},
		},
	},
	types: schema.Hints{
		Shared: map[string]bool{"ServiceSpec.selector": true},
		// The server itself drops the other fields of a former type.
		Needs: map[string]map[string]schema.Need{"ServiceSpec": {
			"externalName":             {Field: "type", Value: "ExternalName"},
			"loadBalancerIP":           {Field: "type", Value: "LoadBalancer"},
			"loadBalancerSourceRanges": {Field: "type", Value: "LoadBalancer"},
		}},
		UniqueNames: map[string]schema.Naming{"ServiceSpec.ports": schema.AlwaysNamed},
		ListKeys: map[string][]string{
			"ServiceSpec.ports": {"port", "protocol"},
		},
		Atomic: map[string]bool{
			"ServiceSpec.selector": true,
		},
		Defaults: map[string]any{
			"ClientIPConfig.timeoutSeconds":             int64(10800),
			"ServicePort.protocol":                      "TCP",
			"ServiceSpec.allocateLoadBalancerNodePorts": true,
			"ServiceSpec.externalTrafficPolicy":         "Cluster",
			"ServiceSpec.internalTrafficPolicy":         "Cluster",
			"ServiceSpec.sessionAffinity":               "None",
			"ServiceSpec.type":                          "ClusterIP",
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"ServiceSpec.ipFamilyPolicy": isDefaultFamilyPolicy,
			"ServicePort.targetPort":     sameAs("port"),
			// The server allocates these, and keeps them if an update leaves them out.
			"ServicePort.nodePort":            allocated,
			"ServiceSpec.clusterIP":           func(value any, _ plan.Body) bool { return value != "None" },
			"ServiceSpec.clusterIPs":          allocated,
			"ServiceSpec.healthCheckNodePort": allocated,
			"ServiceSpec.ipFamilies":          allocated,
		},
	},
}

// withAllocationsReleased allows for how the server updates a Service: it keeps what it
// allocated, even if the update leaves that out or needs it elsewhere.
func withAllocationsReleased(live, want, target plan.Body) plan.Body {
	before, wanted, spec := plan.MapAt(live, "spec"), plan.MapAt(want, "spec"), cloneMap(target["spec"])
	if policy := before["ipFamilyPolicy"]; policy != nil && policy != "SingleStack" && spec["ipFamilyPolicy"] == nil && spec["type"] != "ExternalName" {
		spec["ipFamilyPolicy"] = "SingleStack"
		if spec["clusterIP"] == "None" && len(plan.MapAt(spec, "selector")) == 0 {
			spec["ipFamilyPolicy"] = "RequireDualStack"
		}
	}
	if ports, ok := spec["ports"].([]any); ok {
		pinned, _ := wanted["ports"].([]any)
		spec["ports"] = withoutNodePorts(ports, func(port plan.Body) bool {
			hasNumber := func(other any) bool { return plan.MapAt(other)["nodePort"] == port["nodePort"] }
			isItself := func(other any) bool { return hasNumber(other) && plan.MapAt(other)["port"] == port["port"] }
			return slices.ContainsFunc(pinned, hasNumber) && !slices.ContainsFunc(pinned, isItself)
		})
	}
	// The server takes this annotation for loadBalancerSourceRanges, and so rejects it on any other type.
	const sourceRanges = "service.beta.kubernetes.io/load-balancer-source-ranges"
	if annotations := plan.MapAt(target, "metadata", "annotations"); annotations[sourceRanges] != nil && spec["type"] != "LoadBalancer" &&
		plan.MapAt(want, "metadata", "annotations")[sourceRanges] == nil {
		annotations = maps.Clone(annotations)
		delete(annotations, sourceRanges)
		target = with(target, "metadata", with(plan.MapAt(target, "metadata"), "annotations", annotations))
	}
	return with(target, "spec", spec)
}

// withoutHeldPorts returns a Service that can be tried while live still holds its node ports.
func withoutHeldPorts(service, live plan.Body) plan.Body {
	before, spec := plan.MapAt(live, "spec"), cloneMap(service["spec"])
	held := []any{before["healthCheckNodePort"]}
	ports, _ := before["ports"].([]any)
	for _, port := range ports {
		held = append(held, plan.MapAt(port)["nodePort"])
	}
	if slices.Contains(held, spec["healthCheckNodePort"]) {
		delete(spec, "healthCheckNodePort")
	}
	if ports, ok := spec["ports"].([]any); ok {
		spec["ports"] = withoutNodePorts(ports, func(port plan.Body) bool { return slices.Contains(held, port["nodePort"]) })
	}
	service = maps.Clone(service)
	service["spec"] = spec
	return service
}

func withoutNodePorts(ports []any, goes func(port plan.Body) bool) []any {
	ports = slices.Clone(ports)
	for i, item := range ports {
		if port := plan.MapAt(item); port["nodePort"] != nil && goes(port) {
			port = maps.Clone(port)
			delete(port, "nodePort")
			ports[i] = port
		}
	}
	return ports
}

func allocations(service plan.Body) []string {
	var found []string
	add := func(what string, value any) {
		if value != nil && value != "" && value != "None" && value != int64(0) {
			found = append(found, fmt.Sprint(what, " ", value))
		}
	}
	spec := plan.MapAt(service, "spec")
	addresses, _ := spec["clusterIPs"].([]any)
	ports, _ := spec["ports"].([]any)
	add("the address", spec["clusterIP"])
	for _, address := range addresses {
		add("the address", address)
	}
	add("the node port", spec["healthCheckNodePort"])
	for _, port := range ports {
		add("the node port", plan.MapAt(port)["nodePort"])
	}
	return found
}

// staysHeadless exists since the server keeps a Service headless, with no
// error, when an update takes "None" out of its clusterIP.
func staysHeadless(sent, stored plan.Body) (field string) {
	if plan.MapAt(stored, "spec")["clusterIP"] == "None" && plan.MapAt(sent, "spec")["clusterIP"] != "None" {
		return "spec.clusterIP"
	}
	return ""
}

func isDefaultFamilyPolicy(value any, spec plan.Body) bool {
	return value == "SingleStack" || value == "RequireDualStack" && spec["clusterIP"] == "None" && schema.IsEmpty(spec["selector"])
}
