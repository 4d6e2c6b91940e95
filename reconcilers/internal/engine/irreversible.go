package engine

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// irreversible says what an undo could not bring back after a result's action; empty if nothing.
func (p *pass) irreversible(r *result, action report.Action) string {
	if oneWay := kinds.Of(r.Kind).OneWay; action == report.ActionUpdate && oneWay != nil && r.Live != nil {
		if part := oneWay(r.Live, r.Outcome()); part != "" {
			return "undo cannot restore it, since the server will not take back " + part
		}
	}
	if action != report.ActionDelete && action != report.ActionRecreate || r.Live == nil {
		return ""
	}
	live := compare.WithoutServerFields(r.Live.Object, false)
	secrets := p.strictMask(r.desired, live)
	losesSecret := func(change compare.Difference) bool {
		return !kinds.IsRecord(change.Path) && secrets.Hides(change.Path, change.Live)
	}
	isNeeded := func(masked compare.Difference) bool { return !kinds.IsSecretChecksum(masked.Path) }
	// An inventory's annotations are masked, but stored.
	keepsSecrets := p.JournalKeepsSecrets || !r.Policy.AllowsIgnoring()
	switch holdsData := kinds.Of(r.Kind).Recreation.HoldsData; {
	case holdsData != nil && holdsData(r.Live):
		return "undo cannot bring back its data"
	case keepsSecrets:
		return ""
	case action == report.ActionDelete && slices.ContainsFunc(compare.Diff(nil, nil, live, secrets.Body(live)), isNeeded):
		return "undo cannot put it back, since the journal keeps no secret values of a deleted object without --journal-secrets"
	case action == report.ActionRecreate && slices.ContainsFunc(r.Changes, losesSecret):
		return "undo cannot restore its secret values, since the journal keeps none of a re-created object without --journal-secrets"
	default:
		return ""
	}
}
