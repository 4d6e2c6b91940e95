package judge

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// allowForVariables leaves a variable that the container would go on using.
// That is still drift, or a reference to an undefined name would be a place to hide one.
func allowForVariables(c Case, result Comparison) Comparison {
	// A variable that stays may use another.
	for kept := map[string]bool{}; ; {
		before := len(kept)
		for _, variable := range kinds.VariablesInUse(c.Kind, c.Live.Object, result.Target) {
			if kept[variable.String()] {
				continue
			}
			kept[variable.String()] = true
			result.flaws = append(result.flaws, Flaw{Author: result.Rules.Owners.LastWriter(variable), Flaw: plan.Flaw{
				Path: variable.String(), Reason: "the variable is not wanted, but the container still uses it; define it in the manifest, or remove its use",
			}})
			result = result.carrying(c.Live, variable)
		}
		if len(kept) == before {
			return result
		}
	}
}
