package engine

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// UnlessShown returns the veto of a repair whose plan a person has confirmed. From files and
// records it admits only what they saw. The built-in reconcilers may also make writes that
// nobody would be asked about, since their later stages show only once the earlier are written.
func UnlessShown(shown []report.Object) func(Proposal) judge.Reason {
	type consent struct {
		id     report.ObjectID
		action report.Action
		effect string
	}
	given := map[consent]*report.Object{}
	for i := range shown {
		given[consent{shown[i].ObjectID, shown[i].Action, shown[i].Effect}] = &shown[i]
	}
	return func(write Proposal) judge.Reason {
		row := given[consent{write.ID, write.Action, write.Effect}]
		harmless := write.Effect == "" && (write.Action == report.ActionCreate || write.Action == report.ActionUpdate)
		switch {
		case row == nil && (write.authored || !harmless):
			return judge.Reason{Code: report.ReasonNotShown, Detail: "this was not in the plan that was confirmed; run again to see it"}
		case row != nil && write.authored && write.drifted && hasChangedSince(row, write):
			return judge.Reason{Code: report.ReasonNotShown, Detail: "it has changed since the plan was shown; run again to see it"}
		default:
			return judge.Reason{}
		}
	}
}

// hasChangedSince allows for a report that was read from JSON, which has no revisions.
func hasChangedSince(row *report.Object, write Proposal) bool {
	return !row.State.Drifted() || row.Revision != 0 && row.Revision != write.Revision
}
