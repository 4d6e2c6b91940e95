package kinds

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// allocated is the rule for a value that the server picks, and so may be anything.
func allocated(any, plan.Body) bool { return true }

func oneOf(values ...any) schema.DefaultRule {
	return func(value any, _ plan.Body) bool {
		return slices.ContainsFunc(values, func(candidate any) bool { return schema.Equal(nil, candidate, value) })
	}
}

func sameAs(sibling string) schema.DefaultRule {
	return func(value any, parent plan.Body) bool { return schema.Equal(nil, value, parent[sibling]) }
}
