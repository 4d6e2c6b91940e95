package objects

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// MergePatched wants the body of a deployer that updates by merge patch. A null
// in a custom resource is stored when it creates the object, and removes the
// field when it updates it, so an existing object is in sync either way.
func MergePatched(object plan.Object, body plan.Body) plan.WantFunc {
	if !compare.MayStoreNulls(&object, body) {
		return plan.Fixed(body)
	}
	patched := asMergePatched(body)
	return func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		if live == nil {
			return body, nil
		}
		return patched, nil
	}
}

// asMergePatched leaves out the nulls that a merge patch takes for removals. Those
// within a list stay until the list changes, since no patch mentions it before.
func asMergePatched(fields plan.Body) plan.Body {
	stored := make(plan.Body, len(fields))
	for name, value := range fields {
		if below, isMap := value.(plan.Body); isMap {
			stored[name] = asMergePatched(below)
		} else if value != nil {
			stored[name] = value
		}
	}
	return stored
}
