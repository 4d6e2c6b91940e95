package kinds

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"

// gitOps holds the kinds of GitOps tools that have more than a desired state in their bodies.
var gitOps = family{
	kinds: map[groupKind]*Facts{
		// The field "operation" asks for a sync, and the controller removes it afterwards. Whoever
		// asked has edited nothing, and a repair that removed the field would call the sync off.
		{"argoproj.io", "Application"}: {FoldOwned: func(fields plan.Body) { delete(fields, "f:operation") }},
	},
}
