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
		return j.decideUntracked(d, plan.Body{})
	}
	edits, need := j.editsOf(c, d.Rules.Owners)
	// The source may know of drift that managedFields do not show, such as a removed field.
	if len(c.Audited.Unrepairable) > 0 {
		d.Findings = j.Audit(c)
	}
	if need != 0 || len(edits)+len(d.Unrepairable) == 0 {
		d.Need = need
		return d
	}
	d.State, d.Reason, d.Changes = report.ObjectEdited, noRepair, differencesOf(edits)
	// Later items go first, so that the positions of the earlier ones hold.
	for _, edit := range slices.Backward(edits) {
		d.Target = plan.MapAt(replaced(d.Target, edit.Path, nil))
	}
	d.Warnings = append(slices.Clip(d.Warnings), warnOfDanger(c, edits)...)
	return d
}

// editsOf lists the edits of a live object that no rule excuses.
func (j Judge) editsOf(c Case, record *owners.Record) ([]owners.Edit, Need) {
	// The comparison's rules also leave out what Kubernetes generates, such as a debug container, which is an edit here.
	initial, _ := fieldpath.NewSet(c.Initial)
	auditor := owners.Auditor{
		Roles: j.Roles, Sensitive: j.Sensitive, Ignore: slices.Concat(initial, j.Ignore.Paths(c.Object)),
		HasDeployer: c.AuditsRest && c.Intent == plan.Own,
	}
	return withReplicas(c, auditor.Edits(record, c.Live), auditor.Ignore)
}

func differencesOf(edits []owners.Edit) (differences []compare.Difference) {
	for _, edit := range edits {
		differences = append(differences, compare.Difference{Path: edit.Path, Live: edit.Value})
	}
	return differences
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
// that a person could have added to what is given, as a bare ServiceAccount does.
func (j Judge) decideUntracked(d Decision, given plan.Body) Decision {
	if d.Rules.Schema == schema.Generic() {
		if d.CustomSchema == nil {
			return Decision{Case: d.Case, Need: NeedCustomSchema}
		}
		d.Rules.Schema = d.CustomSchema
	}
	rules, hasContent := d.Rules, false
	rules.Whole = nil
	rules.Foreign = func(path fieldpath.Path, value any) {
		if field := path[0].Field; field == "metadata" {
			hasContent = hasContent || kinds.IsSensitive(path[len(path)-1].Field, value, j.Sensitive)
		} else if !slices.Contains([]string{"apiVersion", "kind", rules.Facts.FilledByKubernetes}, field) {
			hasContent = true
		}
	}
	if _, differs := compare.Target(d.Live.Object, given, rules); differs || hasContent {
		return Failed(d.Case, ErrUntracked)
	}
	return d
}

// replaced returns a value with another at a path or, if that is nil, with none. It copies what it changes.
func replaced(value any, path fieldpath.Path, other any) any {
	step := path[0]
	if len(path) > 1 {
		other = replaced(path[:1].In(value), path[1:], other)
	}
	if items, isList := value.([]any); isList {
		if items = slices.Clone(items); other == nil {
			return slices.Delete(items, step.Index, step.Index+1)
		}
		items[step.Index] = other
		return items
	}
	fields := maps.Clone(plan.MapAt(value))
	if fields[step.Field] = other; other == nil {
		delete(fields, step.Field)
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
