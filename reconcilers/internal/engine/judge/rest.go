package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A patch gives only a part of an object, and so does a deployer that keeps whatever
// others add. That part is compared. This file audits the rest.

// OnlyPartly completes "it is only audited, since ..." for the rest of such an object.
const OnlyPartly = "its source gives only a part of it"

// EditsReason says why the edits of that rest stay.
var EditsReason = Reason{Code: report.ReasonNoDesiredState, Detail: "what was added by hand is not repaired, since " + OnlyPartly}

// withRestAudited adds the edits that lie outside of what the source gives.
func (j Judge) withRestAudited(d Decision) Decision {
	isUntracked := len(d.Live.ManagedFields) == 0
	edits, need := j.editsOf(d.Case, d.Rules.Owners)
	switch {
	case isUntracked && d.Differs, !isUntracked && need == 0 && len(edits) == 0:
		return d.withChanges()
	case d.Unedited == nil:
		return Decision{Case: d.Case, Need: NeedUnedited}
	case isUntracked:
		return j.decideUntracked(d.withChanges(), compare.Normalize(d.Object, d.Unedited, d.Live.Object))
	case need != 0:
		return Decision{Case: d.Case, Need: need}
	}
	// A person may own a value that is the source's too, as after putting it back by hand.
	rules := d.Rules
	rules.Whole, rules.Ignore = nil, nil
	for _, edit := range edits {
		rules.Whole = append(rules.Whole, edit.Path.Pattern())
	}
	given, _ := compare.Target(d.Target, compare.Normalize(d.Object, d.Unedited, d.Live.Object), rules)
	var notGiven fieldpath.Set
	for _, difference := range compare.Diff(rules.Schema, nil, d.Target, given) {
		notGiven = append(notGiven, difference.Path.Pattern())
	}
	edits = slices.DeleteFunc(edits, func(edit owners.Edit) bool { return !notGiven.Overlaps(edit.Path) })
	d.Edits, d.Warnings = differencesOf(edits), append(slices.Clip(d.Warnings), warnOfDanger(d.Case, edits)...)
	return d.withChanges()
}

// WithoutEdits returns the live object without what people wrote or, if no writer is
// on record, may have written. What a patch makes of that shows which values it gives.
func (j Judge) WithoutEdits(c Case) *plan.Live {
	suspects := []fieldpath.Path{fieldpath.Fields("metadata", "annotations"), fieldpath.Fields("metadata", "labels")}
	for name := range c.Live.Object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) {
			suspects = append(suspects, fieldpath.Fields(name))
		}
	}
	if len(c.Live.ManagedFields) > 0 {
		suspects = nil
		// The user's rules and the autoscaler are left out, so that one answer serves every question about the object.
		c.Autoscaler = &Autoscaler{}
		edits, _ := Judge{Roles: j.Roles, Sensitive: j.Sensitive}.editsOf(c, owners.Read(c.Kind, c.Live.ManagedFields))
		for _, edit := range edits {
			suspects = append(suspects, edit.Path)
		}
	}
	var body any = c.Live.Object
	// Later items go first, so that the positions of the earlier ones hold.
	for _, path := range slices.Backward(suspects) {
		if value := path.In(body); value != nil {
			body = replaced(body, path, blank(path, value))
		}
	}
	return plan.NewLive(plan.MapAt(body))
}

// blank is what takes the place of an edit. A list or a map stays, empty, since a JSON patch needs it to add to it.
func blank(path fieldpath.Path, value any) any {
	if path[len(path)-1].IsItem {
		return nil
	}
	switch value.(type) {
	case []any:
		return []any{}
	case plan.Body:
		return plan.Body{}
	default:
		return nil
	}
}
