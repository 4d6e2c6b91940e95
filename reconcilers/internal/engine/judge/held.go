package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Holding returns the decision with no action, and with all of the object's drift.
func (d Decision) Holding(hold plan.Hold) Decision {
	if d.State == report.ObjectInSync {
		// Only its owners would have changed, so there is no drift to explain.
		return d.Leave(Reason{})
	}
	if d.Held != nil {
		d.Changes, d.Target, d.Expected, d.Held = slices.Concat(d.Changes, d.Held.Changes), d.Held.Target, d.Held.Expected, nil
	}
	return d.Leave(Reason{Code: hold.Reason, Detail: hold.Message})
}

// Carrying decides again with more fields left as they are live, in a re-created object too.
func (d Decision) Carrying(fields fieldpath.Set) Decision {
	d.Carried = slices.Concat(d.Carried, fields)
	return d.Ignoring(fields)
}

// LiveOnly lists the fields of a re-created object whose values only the deleted one had.
func (d Decision) LiveOnly() (fields []fieldpath.Path) {
	for _, difference := range compare.Diff(d.Rules.Schema, d.Carried, compare.Creation(d.Object, d.Want), d.Replacement()) {
		if difference.Desired != nil {
			fields = append(fields, difference.Path)
		}
	}
	return fields
}
