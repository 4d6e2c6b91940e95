package engine

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// row describes a result for people and programs. Every value that leaves the
// engine in a report passes the mask here.
func (p *pass) row(r *result) report.Object {
	row := report.Object{
		Reconciler: r.desired.run.reconciler.Name(), ObjectID: idOf(r.Object), Source: r.desired.source(),
		State: r.State, Action: r.Action, Effect: r.SideEffect(), Reason: r.Reason.Code, Message: r.Reason.String(),
		Changes: append(p.changes(r, r.Changes, r.Outcome), unrepairable(r.Unrepairable)...),
	}
	// The deployer itself has found that the object differs, so it deals with that as with a deletion.
	if i := slices.IndexFunc(row.Changes, func(c report.Change) bool { return c.Path == plan.WholeObject }); i >= 0 {
		row.Changes[i].Outlook = r.outlookOn(nil, &row.Changes[i])
	}
	if r.Held != nil {
		for _, change := range p.changes(r, r.Held.Changes, r.Held.Outcome) {
			change.Held = true
			row.Changes = append(row.Changes, change)
		}
	}
	if r.Unknown != nil {
		row.Audited = r.Unknown.Why
	}
	p.addEdits(r, &row)
	skew, unskewed := r.Skew()
	row.Skew = append(unrepairable(r.Skewed), p.changes(r, skew, func() plan.Body { return unskewed })...)
	if p.Details.Foreign {
		row.Foreign = p.changes(r, r.Foreign(), func() plan.Body { return nil })
		for i := range row.Foreign {
			row.Foreign[i].Outlook = ""
		}
	}
	if r.State == report.ObjectMissing {
		row.Outlook = r.outlookOn(nil, &report.Change{})
	}
	if r.State.Drifted() {
		row.Revision = r.revision()
	}
	if r.Err == nil && (p.Details.AllBodies || p.Details.DriftedBodies && r.State.Drifted()) {
		row.Bodies = p.bodies(r)
	}
	if r.Reason.Code == report.ReasonContested {
		row.ContestedBy = r.Reason.Subject
	}
	if r.State == report.ObjectInSync && r.Action != "" {
		row.Message = "only its managedFields change, to hand fields back to its deployer"
	}
	p.describeEnd(r, &row)
	row.Irreversible = p.irreversible(r, row.Action)
	p.addExcused(r, &row)
	return row
}

// addEdits adds the edits of an object that is compared only in part. Beside other drift they show as held.
func (p *pass) addEdits(r *result, row *report.Object) {
	if len(r.Edits) == 0 {
		return
	}
	for _, change := range p.changes(r, r.Edits, r.Outcome) {
		change.Held = r.State != report.ObjectEdited
		row.Changes = append(row.Changes, change)
	}
	if r.State == report.ObjectEdited {
		row.Audited = judge.OnlyPartly
	} else if row.Reason == "" {
		row.Reason, row.Message = judge.EditsReason.Code, judge.EditsReason.String()
	}
}

// describeEnd overrides what the decision said with what became of it.
func (p *pass) describeEnd(r *result, row *report.Object) {
	switch change := r.lastChange(); {
	case r.err() != nil:
		row.State, row.Action, row.Effect, row.Reason, row.Message = report.ObjectError, "", "", reasonOf(r.err()), p.errorText(r, r.err())
		if change != nil && change.Verb == report.ActionDelete {
			row.Action, row.Message = report.ActionDelete, "it was deleted but not created again: "+row.Message
		}
	case r.isHeld():
		row.Action, row.Effect, row.Reason, row.Message = "", "", report.ReasonFinalizing, judge.HeldBy(r.current()).String()
	case r.isRepaired() && r.Held != nil, r.isRepaired() && len(r.Edits) > 0:
		row.Message = "the rest is repaired; " + row.Message
	case r.isRepaired() && len(r.Unrepairable) > 0:
		row.State, row.Reason, row.Message = report.ObjectModified, report.ReasonUnrepairable, "the rest is repaired; "+r.UnrepairableReason().String()
	case r.isRepaired():
		row.State, row.Repaired = report.ObjectInSync, true
	case slices.ContainsFunc(r.mutations, func(m apply.Mutation) bool { return m.Untried }):
		row.Unconfirmed, row.Message = true, "the server cannot try it before its namespace or CRD exists"
	case r.isInvalid():
		row.Unconfirmed, row.Reason, row.Message = true, report.ReasonInvalid, "the dry run was refused: "+p.errorText(r, r.Doubt)
	case r.Doubt != nil:
		row.Unconfirmed, row.Message = true, cmp.Or(row.Message, "the dry run was refused: "+p.errorText(r, r.Doubt))
	}
}

// changes masks differences between the live object and another form of it.
func (p *pass) changes(r *result, differences []compare.Difference, other func() plan.Body) []report.Change {
	if len(differences) == 0 {
		return nil
	}
	live, desired := r.LiveBody(), other()
	secrets, values := p.masks(r.desired, live, desired)
	differences = compare.Coarsen(differences, r.Rules.Schema, secrets.Paths(), live, desired)
	changes := make([]report.Change, len(differences))
	for i, difference := range differences {
		change := &changes[i]
		change.Path, change.Within = secrets.Path(difference.Path), secrets.Path(difference.Path.Text())
		change.Live, change.Desired = values.Pair(difference.Path, difference.Live, difference.Desired)
		if author := r.Author(difference); author != nil {
			change.Manager, change.Subresource, change.Time = author.Name, author.Subresource, author.Time
		}
		change.Outlook = r.outlookOn(difference.Path, change)
	}
	return changes
}

func unrepairable(unrepairable []judge.Unrepairable) []report.Change {
	var changes []report.Change
	for _, drift := range unrepairable {
		change := report.Change{Path: drift.Path, Note: drift.Reason}
		if drift.Author != nil {
			change.Manager, change.Time = drift.Author.Name, drift.Author.Time
		}
		changes = append(changes, change)
	}
	return changes
}

func (p *pass) bodies(r *result) *report.Bodies {
	live, desired := compare.WithoutServerFields(r.LiveBody(), r.Status), compare.WithoutServerFields(r.Outcome(), r.Status)
	maskedLive, maskedDesired := p.valueMask(r.desired, live, desired).Pair(nil, live, desired)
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

// remarks spells what the judge has noticed about an object.
func (p *pass) remarks(r *result) (warnings []report.Warning) {
	secrets := sync.OnceValue(func() *mask.Mask { return p.mask(r.desired, r.LiveBody()) })
	for _, remark := range append(r.Remarks(), r.remarks...) {
		var fields []string
		for _, field := range remark.Fields {
			text := spell(secrets(), field.Path)
			if field.Manager != "" {
				text += " (by " + field.Manager + ")"
			}
			fields = append(fields, text)
		}
		message := r.String() + " " + remark.Text
		if slices.Sort(fields); len(fields) > 0 {
			message += ": " + strings.Join(slices.Compact(fields), ", ")
		}
		warnings = append(warnings, report.Warning{ID: remark.ID, Level: remark.Level, Message: message})
	}
	return warnings
}

// rendering masks a desired object.
func (p *pass) rendering(r *result) plan.Body {
	return p.valueMask(r.desired, r.rendered).Rendering(r.Policy.IsFromFiles()).Body(r.rendered)
}
