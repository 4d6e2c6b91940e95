package engine

import (
	"cmp"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// row describes a result for people and programs. Every value that leaves the
// engine in a report passes the mask here.
func (r *result) row(details Details) report.Object {
	row := report.Object{
		Reconciler: r.wish.job.reconciler.Name(), ObjectID: idOf(r.Object), Source: r.wish.source(),
		State: r.State, Action: r.Action, Effect: r.SideEffect(), Reason: r.Reason.Code, Message: r.Reason.String(),
		Changes: append(r.changes(r.Changes, r.Outcome), flawsOf(r.Flaws)...),
	}
	skew, unskewed := r.Skew()
	row.Skew = append(flawsOf(r.SkewedFlaws), r.changes(skew, func() plan.Body { return unskewed })...)
	if details.Foreign {
		row.Foreign = r.changes(r.Foreign(), func() plan.Body { return nil })
	}
	if r.State.Drifted() {
		row.Revision = r.Revision()
	}
	if r.Err == nil && (details.AllBodies || details.DriftedBodies && r.State.Drifted()) {
		row.Bodies = r.bodies()
	}
	if r.Reason.Code == report.ReasonContested {
		row.ContestedBy = r.Reason.Subject
	}
	if r.State == report.ObjectInSync && r.Action != "" {
		row.Message = "only its managedFields change, to hand back what an earlier repair wrote"
	}
	r.describeEnd(&row)
	return row
}

// describeEnd overrides what the decision said with what became of it.
func (r *result) describeEnd(row *report.Object) {
	switch change := r.lastChange(); {
	case r.err() != nil:
		row.State, row.Action, row.Effect, row.Reason, row.Message = report.ObjectError, "", "", "", r.errorText(r.err())
		if change != nil && change.Verb == report.ActionDelete {
			row.Action, row.Message = report.ActionDelete, "it was deleted but not created again: "+row.Message
		}
	case r.isHeld():
		row.Action, row.Effect, row.Reason, row.Message = "", "", report.ReasonFinalizing, judge.HeldBy(r.current()).String()
	case r.isRepaired() && len(r.Flaws) > 0:
		row.State, row.Reason, row.Message = report.ObjectModified, report.ReasonUnrepairable, "the rest is repaired; "+r.FlawReason().String()
	case r.isRepaired():
		row.State, row.Repaired = report.ObjectInSync, true
	case slices.ContainsFunc(r.mutations, func(m apply.Mutation) bool { return m.Untried }):
		row.Unconfirmed, row.Message = true, "the server cannot try it before its namespace or CRD exists"
	case r.Doubt != nil:
		row.Unconfirmed, row.Message = true, cmp.Or(row.Message, "the dry run was refused: "+r.errorText(r.Doubt))
	}
}

// changes masks differences between the live object and another form of it.
func (r *result) changes(differences []compare.Difference, other func() plan.Body) []report.Change {
	if len(differences) == 0 {
		return nil
	}
	secrets := r.Mask(r.LiveBody(), other())
	changes := make([]report.Change, len(differences))
	for i, difference := range differences {
		change := &changes[i]
		change.Path, change.Within = secrets.Path(difference.Path), secrets.Path(difference.Path.Text())
		change.Live, change.Desired = secrets.Pair(difference.Path, difference.Live, difference.Desired)
		if author := r.Author(difference); author != nil {
			change.Manager, change.Subresource, change.Time = author.Name, author.Subresource, author.Time
		}
	}
	return changes
}

func flawsOf(flaws []judge.Flaw) []report.Change {
	var changes []report.Change
	for _, flaw := range flaws {
		change := report.Change{Path: flaw.Path, Note: flaw.Reason}
		if flaw.Author != nil {
			change.Manager, change.Time = flaw.Author.Name, flaw.Author.Time
		}
		changes = append(changes, change)
	}
	return changes
}

func (r *result) bodies() *report.Bodies {
	live, desired := compare.WithoutServerFields(r.LiveBody(), r.Status), compare.WithoutServerFields(r.Outcome(), r.Status)
	maskedLive, maskedDesired := r.Mask(live, desired).Pair(nil, live, desired)
	asYAML := func(masked any) string {
		if body, _ := masked.(plan.Body); len(body) == 0 {
			return ""
		}
		// Decoded JSON always encodes.
		text, _ := yaml.Marshal(masked)
		return string(text)
	}
	return &report.Bodies{Live: asYAML(maskedLive), Desired: asYAML(maskedDesired)}
}
