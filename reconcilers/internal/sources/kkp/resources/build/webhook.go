package build

import (
	"cmp"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Webhook has the fields that both kinds share. Hook fills in the usual ones.
type Webhook = admissionv1.MutatingWebhook

// On is a webhook's rule. Operations and resources are separated by spaces.
func On(operations, group, version, resources string, scope admissionv1.ScopeType) admissionv1.RuleWithOperations {
	rule := admissionv1.RuleWithOperations{Rule: admissionv1.Rule{
		APIGroups: []string{group}, APIVersions: []string{version}, Resources: strings.Fields(resources), Scope: &scope,
	}}
	for operation := range strings.FieldsSeq(operations) {
		rule.Operations = append(rule.Operations, admissionv1.OperationType(operation))
	}
	return rule
}

// AtURL reaches a webhook outside the cluster.
func AtURL(url string, caBundle []byte) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{URL: &url, CABundle: caBundle}
}

// AtService reaches a webhook through a Service.
func AtService(namespace, name, path string, caBundle []byte) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{
		Service:  &admissionv1.ServiceReference{Namespace: namespace, Name: name, Path: &path, Port: new(int32(443))},
		CABundle: caBundle,
	}
}

// Hook is a webhook that fails closed and matches its rule exactly, in any namespace.
func Hook(name string, client admissionv1.WebhookClientConfig, timeoutSeconds int32, rule admissionv1.RuleWithOperations) Webhook {
	hook := PlainHook(name, client, rule)
	hook.Rules[0].Scope = rule.Scope
	hook.MatchPolicy = new(admissionv1.Exact)
	hook.ObjectSelector = &metav1.LabelSelector{}
	hook.TimeoutSeconds = &timeoutSeconds
	return hook
}

// PlainHook is a webhook that fails closed, with none of the fields that
// MutatingInPlace leaves alone.
func PlainHook(name string, client admissionv1.WebhookClientConfig, rule admissionv1.RuleWithOperations) Webhook {
	rule.Scope = nil
	return Webhook{
		Name:                    name,
		ClientConfig:            client,
		Rules:                   []admissionv1.RuleWithOperations{rule},
		AdmissionReviewVersions: []string{"v1", "v1beta1"},
		FailurePolicy:           new(admissionv1.Fail),
		NamespaceSelector:       &metav1.LabelSelector{},
		SideEffects:             new(admissionv1.SideEffectClassNone),
	}
}

func webhooks(kind plan.Kind, name string, hooks []Webhook) *Object {
	return New(kind, "", name, &admissionv1.MutatingWebhookConfiguration{Webhooks: hooks}).Whole(".webhooks")
}

// Validating has exactly these webhooks.
func Validating(name string, hooks ...Webhook) *Object {
	return webhooks(plan.ValidatingWebhookConfiguration, name, hooks)
}

// Mutating has exactly this webhook.
func Mutating(name string, hook Webhook) *Object {
	hook.ReinvocationPolicy = cmp.Or(hook.ReinvocationPolicy, new(admissionv1.NeverReinvocationPolicy))
	return webhooks(plan.MutatingWebhookConfiguration, name, []Webhook{hook})
}

// MutatingInPlace keeps how the live webhooks are tuned while their number is right.
func MutatingInPlace(name string, hooks ...Webhook) *Object {
	return webhooks(plan.MutatingWebhookConfiguration, name, hooks).Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		stored := items(live.Field("webhooks"))
		if len(stored) != len(hooks) {
			return nil
		}
		for i, hook := range items(body["webhooks"]) {
			copyFields(hook, stored[i], "timeoutSeconds", "matchPolicy", "objectSelector", "reinvocationPolicy", "matchConditions")
			if rules := items(stored[i]["rules"]); len(rules) == 1 {
				copyFields(items(hook["rules"])[0], rules[0], "scope")
			}
		}
		return nil
	})
}

// InjectedCA gives every webhook the CA bundle that its backend put into the first.
func (o *Object) InjectedCA() *Object {
	return o.Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		if stored := items(live.Field("webhooks")); len(stored) > 0 {
			client, _ := stored[0]["clientConfig"].(plan.Body)
			for _, hook := range items(body["webhooks"]) {
				copyFields(Child(hook, "clientConfig"), client, "caBundle")
			}
		}
		return nil
	})
}
