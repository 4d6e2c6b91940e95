package flux

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// readVariables gathers what a Kustomization substitutes, of which the last wins. It
// returns the Secrets that it could read even with an error, since their values are in live objects.
func readVariables(ctx context.Context, view plan.View, k *kustomization) (variables map[string]variable, secrets []plan.Body, failure error) {
	variables = map[string]variable{}
	set := func(name, value string, secret bool) {
		variables[name] = variable{strings.ReplaceAll(value, "\n", ""), secret}
	}
	for _, from := range k.Spec.PostBuild.SubstituteFrom {
		kind := plan.ConfigMap
		if from.Kind == plan.Secret.Name {
			kind = plan.Secret
		}
		switch live, err := view.Get(ctx, kind, k.Namespace, from.Name); {
		case err != nil:
			failure = cmp.Or(failure, fmt.Errorf("its variables are unknown: %w", err))
		case live == nil && from.Optional:
		case live == nil:
			failure = cmp.Or(failure, fmt.Errorf("the %s with its variables is missing", kind.On(plan.User, k.Namespace, from.Name)))
		case kind == plan.Secret:
			secrets = append(secrets, live.Object)
			for name, value := range live.SecretData() {
				set(name, string(value), true)
			}
		default:
			for name := range plan.MapAt(live.Object, "data") {
				set(name, live.Text("data", name), false)
			}
		}
	}
	for name, value := range k.Spec.PostBuild.Substitute {
		set(name, value, false)
	}
	return variables, secrets, failure
}

// anyValue covers the parts of an object in which a variable is likely to land.
var anyValue = []plan.Path{".spec", ".data", ".binaryData", ".webhooks", ".parameters", ".metadata.annotations"}

// maskedIn lists the fields of an object that may have a Secret's value. Without that Secret, any may.
func (d *draft) maskedIn(object *objects.Object) []plan.Path {
	for _, from := range d.Spec.PostBuild.SubstituteFrom {
		isRead := slices.ContainsFunc(d.secrets, func(secret plan.Body) bool { return objects.Text(secret, "metadata", "name") == from.Name })
		if from.Kind == plan.Secret.Name && !isRead && d.noVariables != nil {
			return anyValue
		}
	}
	return d.build.maskedIn(object)
}
