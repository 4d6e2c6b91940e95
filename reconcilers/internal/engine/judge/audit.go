package judge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// ErrUntracked is the error of an object that can be neither compared nor audited.
var ErrUntracked = errors.New("the server has no record of who wrote it, so it cannot be audited; deploy it from a source, or ignore it")

// decideUnknown audits an object whose desired state is unknown. The decision never has an action.
func (j Judge) decideUnknown(c Case) Decision {
	d := Decision{Case: c, State: report.ObjectInSync, Findings: Findings{Warnings: c.Audited.Warnings}}
	noRepair := Reason{Code: report.ReasonNoDesiredState, Detail: "it is not repaired, since " + c.Unknown.Why}
	var err error
	if d.Rules, err = j.rules(c, nil, j.Ignore.Paths(c.Object)); err != nil {
		return Failed(c, err)
	}
	if c.Live == nil {
		d.State, d.Reason, d.Want = report.ObjectMissing, noRepair, plan.Body{}
		return d
	}
	if d.Target = c.Live.Object; len(c.Live.ManagedFields) == 0 {
		return j.decideUntracked(d)
	}
	// The rules also leave out what Kubernetes generates, such as a debug container, which is an edit here.
	initial, _ := fieldpath.NewSet(c.Initial)
	auditor := owners.Auditor{Roles: j.Roles, Sensitive: j.Sensitive, Ignore: slices.Concat(initial, j.Ignore.Paths(c.Object))}
	edits, need := withReplicas(c, auditor.Edits(d.Rules.Owners, c.Live), auditor.Ignore)
	// The source may know of drift that managedFields do not show, such as a removed field.
	if len(c.Audited.Unrepairable) > 0 {
		d.Findings = j.Audit(c)
	}
	if need != 0 || len(edits)+len(d.Unrepairable) == 0 {
		d.Need = need
		return d
	}
	d.State, d.Reason = report.ObjectEdited, noRepair
	for _, edit := range edits {
		d.Changes = append(d.Changes, compare.Difference{Path: edit.Path, Live: edit.Value})
	}
	// Later items go first, so that the positions of the earlier ones hold.
	for _, edit := range slices.Backward(edits) {
		d.Target = plan.MapAt(without(d.Target, edit.Path))
	}
	d.Warnings = append(slices.Clip(d.Warnings), warnOfDanger(c, edits)...)
	return d
}

// withReplicas adds a count that nobody is on record for, as after `kubectl scale`
// to zero, and drops one that is an autoscaler's to set.
func withReplicas(c Case, edits []owners.Edit, ignored fieldpath.Set) ([]owners.Edit, Need) {
	count := kinds.ReplicasOf(c.Live.Object)
	isScaled := kinds.HasReplicas(c.Kind) && count != kinds.DefaultReplicas(kinds.Schema(c.Kind.APIVersion, c.Kind.Name))
	if isScaled && !ignored.Covers(kinds.Replicas) && owners.MayBeScaledUnseen(c.Kind, deployers.MetadataOf(c.Live)) {
		edits = append(edits, owners.Edit{Path: kinds.Replicas, Value: count})
	}
	isCount := func(edit owners.Edit) bool { return edit.Path.String() == kinds.Replicas.String() }
	switch {
	case !slices.ContainsFunc(edits, isCount):
		return edits, 0
	case c.Autoscaler == nil:
		return nil, NeedAutoscaler
	case !c.Autoscaler.Exists, count == int64(0) && c.Autoscaler.MinReplicas > 0:
		return edits, 0
	default:
		return slices.DeleteFunc(edits, isCount), 0
	}
}

// decideUntracked passes an object without managedFields only if it holds nothing
// that a person could have added, as a bare ServiceAccount does.
func (j Judge) decideUntracked(d Decision) Decision {
	if d.Rules.Schema == schema.Generic() {
		if d.CustomSchema == nil {
			return Decision{Case: d.Case, Need: NeedCustomSchema}
		}
		d.Rules.Schema = d.CustomSchema
	}
	rules, hasContent := d.Rules, false
	rules.Foreign = func(path fieldpath.Path, value any) {
		if field := path[0].Field; field == "metadata" {
			hasContent = hasContent || kinds.IsSensitive(path[len(path)-1].Field, value, j.Sensitive)
		} else if !slices.Contains([]string{"apiVersion", "kind", rules.Facts.FilledByKubernetes}, field) {
			hasContent = true
		}
	}
	if compare.Target(d.Live.Object, plan.Body{}, rules); hasContent {
		return Failed(d.Case, ErrUntracked)
	}
	return d
}

// without returns a value less what is at a path. It copies what it changes.
func without(value any, path fieldpath.Path) any {
	step := path[0]
	if items, isList := value.([]any); isList {
		if items = slices.Clone(items); len(path) == 1 {
			return slices.Delete(items, step.Index, step.Index+1)
		}
		items[step.Index] = without(items[step.Index], path[1:])
		return items
	}
	fields := maps.Clone(plan.MapAt(value))
	if len(path) == 1 {
		delete(fields, step.Field)
	} else {
		fields[step.Field] = without(fields[step.Field], path[1:])
	}
	return fields
}

// warnOfDanger tells of the most dangerous of an object's edits, if any is.
func warnOfDanger(c Case, edits []owners.Edit) []report.Warning {
	if len(edits) == 0 {
		return nil
	}
	dangerOf := func(edit owners.Edit) kinds.Danger { return kinds.DangerOfEdit(c.Kind, edit.Path, edit.Value) }
	worst := slices.MaxFunc(edits, func(a, b owners.Edit) int { return cmp.Compare(dangerOf(a), dangerOf(b)) })
	if dangerOf(worst) == kinds.Harmless || worst.By == nil {
		return nil
	}
	return []report.Warning{{
		ID: report.WarningDangerousEdit, Level: report.LevelError, Object: c.ID(), Manager: worst.By.Name, Time: worst.By.Time,
		Message: fmt.Sprintf("%s was edited with %s at %s, and %s", c.Ref, worst.By.Name, worst.By.Time.UTC().Format(time.RFC3339), dangerOf(worst).Describe(c.Kind, c.Live)),
	}}
}
