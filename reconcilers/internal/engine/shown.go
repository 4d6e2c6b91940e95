package engine

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// UnlessShown vetoes what a person would have wanted to be asked about.
func UnlessShown(shown []report.Object) func(Proposal) judge.Reason {
	type consent struct {
		id     report.ObjectID
		action report.Action
		effect string
	}
	given := map[consent]bool{}
	for i := range shown {
		given[consent{shown[i].ObjectID, shown[i].Action, shown[i].Effect}] = true
	}
	return func(write Proposal) judge.Reason {
		harmless := write.Effect == "" && (write.Action == report.ActionCreate || write.Action == report.ActionUpdate)
		if harmless || given[consent{write.ID, write.Action, write.Effect}] {
			return judge.Reason{}
		}
		return judge.Reason{Code: report.ReasonNotShown, Detail: "this was not in the plan that was confirmed; run again to see it"}
	}
}
