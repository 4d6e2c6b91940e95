package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// closedGate returns an object that keeps later stages from being written. One
// that the user left out counts too: skipping it does not make the rest safe.
func (p *pass) closedGate(ctx context.Context, gates []*item, mended func(*item) bool) *item {
	p.forEach(ctx, slices.DeleteFunc(slices.Clone(gates), func(it *item) bool { return it.assessed }), p.assess)
	for _, it := range gates {
		if it.row.State != report.ObjectInSync && (it.flaw != "" || !mended(it)) {
			return it
		}
	}
	return nil
}

func waitFor(gate *item, due []*item) {
	for _, it := range due {
		it.leave(fmt.Sprintf("it waits for %s, which is not in sync", gate.Ref))
	}
}

// foreseeGates keeps a check from promising a write that a repair would hold back.
func (p *pass) foreseeGates(ctx context.Context, j *job) {
	wouldMend := func(it *item) bool { return it.row.Action != "" && p.selects(it.Ref) }
	var gates []*item
	for i, stage := range j.stages {
		if due := slices.DeleteFunc(selected(stage), func(it *item) bool { return it.row.Action == "" }); len(due) > 0 {
			if closed := p.closedGate(ctx, gates, wouldMend); closed != nil {
				waitFor(closed, due)
			}
		}
		if j.plan.Stages[i].Gate {
			gates = append(gates, stage...)
		}
	}
}
