package engine

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Drift is a drifted object with its real values, for the commands that write them into files.
type Drift struct {
	Row      report.Object
	Decision judge.Decision
	// Accepted holds the entries that are in force for the object. The decision was made without them.
	Accepted filter.Acceptances
	// Mask tells which values of the object, in the given forms, are secret. It does so even if secrets are to be shown.
	Mask func(forms ...plan.Body) *mask.Mask
}

// drifts pairs the drifted results with their rows. It is empty while a Secret
// is unread, since any value may then be secret. The pass reports that as an error.
func (p *pass) drifts(results []*result, rows []report.Object) (drifts []Drift) {
	if !p.Details.Drift || p.secrets.gather().unread != nil {
		return nil
	}
	for i, r := range results {
		if rows[i].State.Drifted() {
			// Holding joins the changes that a repair would make and those that it would leave.
			whole := r.Holding(plan.Hold{})
			whole.Changes = slices.Concat(whole.Changes, whole.Edits)
			drifts = append(drifts, Drift{
				Row: rows[i], Decision: whole, Accepted: p.acceptedFor(r.Ref).At(p.started).MetBy(r.Object, r.Live),
				Mask: func(forms ...plan.Body) *mask.Mask { return p.strictValueMask(r.desired, forms...) },
			})
		}
	}
	return drifts
}
