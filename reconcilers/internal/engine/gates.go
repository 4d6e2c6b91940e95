package engine

import (
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// due lists the results of a stage that have an action to carry out.
func (j *job) due(stage []*wish) []*result {
	var due []*result
	for _, w := range stage {
		if r := j.results[w]; w.selected && r.isDue() {
			due = append(due, r)
		}
	}
	return due
}

// passGates reports whether the due objects of a draft's stage may be written.
// If an object of an earlier gate is neither in sync nor mended, it leaves them
// to wait for that. One that the user left out counts too, since skipping it
// does not make the rest safe.
func (p *pass) passGates(ctx context.Context, d *draft, stage int, due []*result, mended func(*result) bool) bool {
	var gates []*wish
	for i := range stage {
		if d.Stages[i].Gate {
			gates = append(gates, d.stages[i]...)
		}
	}
	// An author who ignores an object has taken it out of the manifests' care.
	gates = slices.DeleteFunc(gates, func(w *wish) bool { return w.ignoredBy != nil && w.Policy.IsAuthored() })
	p.resolve(ctx, slices.DeleteFunc(slices.Clone(gates), func(w *wish) bool { return w.job.results[w] != nil }), p.decide)
	for _, w := range gates {
		if r := w.job.results[w]; r.err() != nil || r.State != report.ObjectInSync && (len(r.Flaws) > 0 || !mended(r)) {
			for _, waiting := range due {
				waiting.Decision = waiting.Leave(judge.Reason{Code: report.ReasonWaiting, Subject: w.String()})
			}
			return false
		}
	}
	return true
}

// foreseeGates keeps a check from promising a write that a repair would hold back.
func (p *pass) foreseeGates(ctx context.Context, j *job, d *draft) {
	wouldBeMended := func(r *result) bool { return r.Action != "" && filter.Selects(p.Objects, r.Ref) }
	for i, stage := range d.stages {
		if due := j.due(stage); len(due) > 0 {
			p.passGates(ctx, d, i, due, wouldBeMended)
		}
	}
}
