package kinds

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// extensions holds the kinds that extend the API server: CRDs, webhooks and admission policies.
var extensions = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.CustomResourceDefinition):                                 {Contains: ObjectsOfItsKind, Recreation: Recreation{HoldsData: always}, OneWay: newStorageVersion, listing: definitionListing},
		keyOf(plan.MutatingWebhookConfiguration):                             {Danger: Intercepts},
		keyOf(plan.ValidatingWebhookConfiguration):                           {Danger: Intercepts},
		keyOf(plan.APIService):                                               {Danger: Intercepts},
		{"admissionregistration.k8s.io", "MutatingAdmissionPolicy"}:          {Danger: Intercepts},
		{"admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding"}:   {Danger: Intercepts},
		{"admissionregistration.k8s.io", "ValidatingAdmissionPolicy"}:        {Danger: Intercepts},
		{"admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding"}: {Danger: Intercepts},
	},
	types: schema.Hints{
		Shared: map[string]bool{
			"MutatingWebhook.namespaceSelector":   true,
			"MutatingWebhook.objectSelector":      true,
			"ValidatingWebhook.namespaceSelector": true,
			"ValidatingWebhook.objectSelector":    true,
		},
		Needs: map[string]map[string]schema.Need{
			"CustomResourceConversion": {"webhook": {Field: "strategy", Value: "Webhook"}},
			"apiServiceSpec":           {"caBundle": {Field: "service"}, "insecureSkipTLSVerify": {Field: "service"}},
		},
		ListKeys: map[string][]string{
			"ValidatingAdmissionPolicyBindingSpec.validationActions": {},
			"JSONSchemaProps.x-kubernetes-validations":               nil,
		},
		Atomic: map[string]bool{
			"MatchResources": true,
			"ParamKind":      true,
			"ParamRef":       true,
			"Variable":       true,
		},
		Unions: map[string][]string{
			"WebhookClientConfig": {"url", "service"},
			"apiServiceSpec":      {"caBundle", "insecureSkipTLSVerify"},
		},
		Defaults: map[string]any{
			"MutatingAdmissionPolicySpec.failurePolicy":   "Fail",
			"CustomResourceConversion.strategy":           "None",
			"MatchResources.matchPolicy":                  "Equivalent",
			"MatchResources.namespaceSelector":            plan.Body{},
			"MatchResources.objectSelector":               plan.Body{},
			"MutatingWebhook.failurePolicy":               "Fail",
			"MutatingWebhook.matchPolicy":                 "Equivalent",
			"MutatingWebhook.namespaceSelector":           plan.Body{},
			"MutatingWebhook.objectSelector":              plan.Body{},
			"MutatingWebhook.reinvocationPolicy":          "Never",
			"MutatingWebhook.timeoutSeconds":              int64(10),
			"Rule.scope":                                  "*",
			"ServiceReference.port":                       int64(443),
			"ValidatingAdmissionPolicySpec.failurePolicy": "Fail",
			"ValidatingWebhook.failurePolicy":             "Fail",
			"ValidatingWebhook.matchPolicy":               "Equivalent",
			"ValidatingWebhook.namespaceSelector":         plan.Body{},
			"ValidatingWebhook.objectSelector":            plan.Body{},
			"ValidatingWebhook.timeoutSeconds":            int64(10),
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"CustomResourceDefinitionNames.listKind": fromKind(func(kind string) string { return kind + "List" }),
			"CustomResourceDefinitionNames.singular": fromKind(strings.ToLower),
		},
	},
}

func fromKind(derive func(kind string) string) schema.DefaultRule {
	return func(value any, names plan.Body) bool {
		kind, _ := names["kind"].(string)
		return schema.Equal(nil, value, derive(kind))
	}
}

// DefinitionOf names the CRD that a kind has if it is a custom one.
func DefinitionOf(ref plan.Ref) plan.Ref {
	return plan.CustomResourceDefinition.On(ref.Server, "", ref.Kind.Resource+"."+ref.Kind.Group())
}

// WillServe reports whether a CRD leads the server to serve a version, now or soon.
func WillServe(crd *plan.Live, version string) bool {
	conditions, _ := crd.Field("status", "conditions").([]any)
	versions, _ := crd.Field("spec", "versions").([]any)
	clashes := func(condition any) bool {
		return plan.MapAt(condition)["type"] == "NamesAccepted" && plan.MapAt(condition)["status"] == "False"
	}
	serves := func(item any) bool { return plan.MapAt(item)["name"] == version && plan.MapAt(item)["served"] == true }
	return slices.ContainsFunc(versions, serves) && !slices.ContainsFunc(conditions, clashes) && crd.GetDeletionTimestamp() == nil
}

// newStorageVersion finds a version that a CRD gains and stores its objects in. The server
// enters that in status.storedVersions, and then refuses its removal.
func newStorageVersion(definition *plan.Live, updated plan.Body) string {
	former, _ := definition.Field("spec", "versions").([]any)
	versions, _ := plan.MapAt(updated, "spec")["versions"].([]any)
	for _, version := range versions {
		name, _ := plan.MapAt(version)["name"].(string)
		hasName := func(other any) bool { return plan.MapAt(other)["name"] == name }
		if plan.MapAt(version)["storage"] == true && !slices.ContainsFunc(former, hasName) {
			return "its new storage version"
		}
	}
	return ""
}
