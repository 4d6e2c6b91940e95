package engine

import (
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// pending lists the results of a stage that have an action to carry out.
func (run *reconcilerRun) pending(stage []*desired) []*result {
	var pending []*result
	for _, o := range stage {
		if r := run.results[o]; o.selected && r.isPending() {
			pending = append(pending, r)
		}
	}
	return pending
}

// passGates reports whether the pending objects of a plan's stage may be written.
// If an object of an earlier gate is neither in sync nor written, it leaves them
// to wait for that. One that the user left out counts too, since skipping it
// does not make the rest safe.
func (p *pass) passGates(ctx context.Context, d *placedPlan, stage int, pending []*result, written func(*result) bool) bool {
	var gates []*desired
	for i := range stage {
		if d.Stages[i].Gate {
			gates = append(gates, d.stages[i]...)
		}
	}
	// An author who ignores an object has taken it out of the manifests' care.
	gates = slices.DeleteFunc(gates, func(o *desired) bool { return o.ignoredBy != nil && o.Policy.IsAuthored() })
	p.resolve(ctx, slices.DeleteFunc(slices.Clone(gates), func(o *desired) bool { return o.run.results[o] != nil }), p.decide)
	for _, o := range gates {
		r := o.run.results[o]
		staysDrifted := r.State != report.ObjectInSync && (len(r.Unrepairable) > 0 || r.Held != nil || !written(r))
		if r.err() != nil || staysDrifted {
			for _, waiting := range pending {
				waiting.Decision = waiting.Leave(judge.Reason{Code: report.ReasonWaiting, Subject: o.String()})
			}
			return false
		}
	}
	return true
}

// foreseeGates keeps a check from promising a write that a repair would hold back.
func (p *pass) foreseeGates(ctx context.Context, run *reconcilerRun, d *placedPlan) {
	wouldBeWritten := func(r *result) bool { return r.Action != "" && filter.Selects(p.Objects, r.Ref) }
	for i, stage := range d.stages {
		if pending := run.pending(stage); len(pending) > 0 {
			p.passGates(ctx, d, i, pending, wouldBeWritten)
		}
	}
}
