package judge

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// allowForVariables leaves a variable that the container would go on using.
// It is reported anyway; otherwise anyone could hide an added variable by using $(NAME).
func allowForVariables(c Case, result Comparison) Comparison {
	// A variable that stays may use another.
	for kept := map[string]bool{}; ; {
		before := len(kept)
		for _, variable := range kinds.VariablesInUse(c.Kind, c.Live.Object, result.Target) {
			if kept[variable.String()] {
				continue
			}
			kept[variable.String()] = true
			result.unrepairable = append(result.unrepairable, Unrepairable{Author: result.Rules.Owners.LastWriter(variable), Unrepairable: plan.Unrepairable{
				Path: variable.String(), Reason: "the variable is not wanted, but the container still uses it; define it in the manifest, or remove its use",
			}})
			result = result.carrying(c.Live, variable)
		}
		if len(kept) == before {
			return result
		}
	}
}
