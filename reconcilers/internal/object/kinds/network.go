package kinds

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// network holds Endpoints, Ingresses and NetworkPolicies.
var network = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.Endpoints): {Original: &Original{Kind: plan.Service, IsCopied: hasSelector}},
	},
	types: schema.Hints{
		Needs: map[string]map[string]schema.Need{"IngressClassParametersReference": {"namespace": {Field: "scope", Value: "Namespace"}}},
		Atomic: map[string]bool{
			"ServiceBackendPort": true,
		},
		Unions: map[string][]string{
			"IngressBackend": {"service", "resource"},
		},
		Defaults: map[string]any{
			"EndpointPort.name":                     "",
			"EndpointPort.protocol":                 "TCP",
			"NetworkPolicyPort.protocol":            "TCP",
			"IngressClassParametersReference.scope": "Cluster",
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"NetworkPolicySpec.policyTypes": isDefaultPolicyTypes,
		},
		Completions: map[string]schema.Completion{
			"NetworkPolicySpec": completePolicyTypes,
		},
	},
}

// hasSelector reports whether the endpoints controller keeps Endpoints for a Service.
func hasSelector(service *plan.Live) bool { return !schema.IsEmpty(service.Field("spec", "selector")) }

// completePolicyTypes makes egress rules count. The server derives the types
// only once, and ignores rules that are added later.
func completePolicyTypes(spec plan.Body) plan.Body {
	if !schema.IsEmpty(spec["policyTypes"]) || schema.IsEmpty(spec["egress"]) {
		return spec
	}
	return with(spec, "policyTypes", []any{"Ingress", "Egress"})
}

func isDefaultPolicyTypes(value any, spec plan.Body) bool {
	if schema.IsEmpty(spec["egress"]) {
		return schema.Equal(nil, value, []any{"Ingress"})
	}
	return schema.Equal(nil, value, []any{"Ingress", "Egress"})
}
