package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Recreation decides on an object whose update the server has refused, since
// it would change an immutable field.
func (j Judge) Recreation(d Decision, field string) Decision {
	if d.hasUnstatedReplicas() && d.Autoscaler == nil {
		d.Need = NeedAutoscaler
		return d
	}
	d.Carried = slices.Concat(d.Carried, carriedOver(d))
	if obstacle := obstacleToRecreation(d); obstacle != "" {
		return d.Leave(Reason{Code: report.ReasonNeverRecreated, Subject: field, Detail: obstacle})
	}
	if !j.Recreate {
		return d.Leave(Reason{Code: report.ReasonNeedsRecreate, Subject: field})
	}
	// The changes include all that is not wanted, so that the plan shows what is lost.
	rules := d.Rules
	rules.Whole, rules.Ignore = wholeObject(d.Live.Object), slices.Concat(rules.Ignore, d.Carried)
	d.Expected, _ = compare.Target(d.Live.Object, d.Want, rules)
	d.Action, d.Changes = report.ActionRecreate, d.Diff(d.Expected)
	if keepsPods := d.Rules.Facts.Recreation.KeepsPods; keepsPods != nil {
		d.KeepsPods = keepsPods(d.Live, d.Want)
	}
	return d
}

// hasUnstatedReplicas reports whether an authored workload has a count that its new object would lack.
func (d Decision) hasUnstatedReplicas() bool {
	return d.Policy.IsAuthored() && kinds.ReplicasOf(d.Target) != nil && kinds.ReplicasOf(d.Want) == nil
}

// carriedOver covers what others gave an authored object and would not give again at once.
func carriedOver(d Decision) fieldpath.Set {
	if !d.Policy.IsAuthored() {
		return nil
	}
	var carried fieldpath.Set
	for _, spared := range d.Spared {
		// An item's position says nothing in the new object.
		inItem := slices.ContainsFunc(spared.Path, func(step fieldpath.Step) bool { return step.IsItem })
		if spared.Why == compare.Filled || spared.Why == compare.Shared && !inItem {
			carried = append(carried, spared.Path.Pattern())
		}
	}
	if d.Rules.Owners.MarkHolder(d.Rules.Additions.Roles) != nil && d.Policy.IsFromFiles() {
		carried = append(carried, deployers.HelmMarks...)
	}
	if d.Policy.IsGuest() && d.Live.Text("metadata", "annotations", kinds.LastApplied) != "" {
		carried = append(carried, fieldpath.FieldPattern("metadata", "annotations", kinds.LastApplied))
	}
	if d.hasUnstatedReplicas() && (d.Autoscaler.Exists || d.Autoscaler.Unknown) {
		carried = append(carried, kinds.Replicas.Pattern())
	}
	return carried
}

func obstacleToRecreation(d Decision) string {
	facts, finalizers := kinds.Of(d.Kind).Recreation, d.Live.GetFinalizers()
	// A key that an update would keep may be the only copy of a generated password.
	losesKeys := func(data string) bool {
		return len(plan.MapAt(d.Target, data)) > len(plan.MapAt(d.Replacement(), data))
	}
	switch guard := slices.IndexFunc(finalizers, kinds.GuardsUse); {
	case facts.HoldsData != nil && facts.HoldsData(d.Live):
		return "a " + d.Kind.Name + " that holds data is never re-created"
	case guard >= 0:
		return "an object with the finalizer " + finalizers[guard] + " is never re-created"
	case !d.Policy.AllowsRecreation() || d.Intent != plan.Own:
		return "this object is never re-created"
	case slices.ContainsFunc(facts.DataMaps, losesKeys):
		return "a new " + d.Kind.Name + " would lack the keys that others have added; an --ignore for them, in every run from now on, keeps them"
	default:
		return ""
	}
}

func wholeObject(live plan.Body) fieldpath.Set {
	return append(wholeBody(live), fieldpath.FieldPattern("metadata"))
}

// Replacement is the body that takes the place of a re-created object: what is
// wanted, with the live values of the fields that are carried over.
func (d Decision) Replacement() plan.Body {
	if len(d.Carried) == 0 {
		return compare.Creation(d.Object, d.Want)
	}
	rules := compare.Rules{Schema: d.Rules.Schema, Whole: wholeObject(d.Live.Object), Ignore: d.Carried, Authored: true, Bare: true}
	body, _ := compare.Target(d.Live.Object, d.Want, rules)
	return compare.WithoutServerFields(body, false)
}
