package apply

import (
	"maps"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The server records who writes to an object only while somebody owns a field
// of it, and who scales it only while somebody owns its replicas. So that a
// person's later addition can be told from a controller's, we see to both.

// tracked returns what to apply so that the server records later writers.
func (a *action) tracked(body plan.Body) plan.Body {
	if !a.Policy.IsFromFiles() {
		return body
	}
	body = withFallback(body, "metadata", owners.Anchor, "")
	if replicas := kinds.DefaultReplicas(a.Rules.Schema); replicas != nil && !a.Rules.Custom {
		body = withFallback(body, "spec", "replicas", replicas)
	}
	return body
}

// tracking makes a patch start the record where there is none.
func (a *action) tracking(patch plan.Body) plan.Body {
	if !a.IsUntracked() || !a.Policy.IsFromFiles() {
		return patch
	}
	return withFallback(patch, "metadata", "managedFields", []any{plan.Body{
		"manager": a.Manager, "operation": "Apply", "apiVersion": a.Kind.APIVersion,
		"fieldsType": "FieldsV1", "fieldsV1": plan.Body{"f:metadata": plan.Body{"f:" + owners.Anchor: plan.Body{}}},
	}})
}

// withFallback returns a copy of body in which a field of one part has a value, unless it has one already.
func withFallback(body plan.Body, part, name string, value any) plan.Body {
	given, ok := body[part].(plan.Body)
	if !ok && body[part] != nil {
		return body
	}
	fields := plan.Body{name: value}
	maps.Copy(fields, given)
	body = maps.Clone(body)
	body[part] = fields
	return body
}
