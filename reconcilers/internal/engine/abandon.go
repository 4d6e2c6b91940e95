package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// windDown is how long a reconciler may take to return once the pass is over. Its own error says more than ours.
const windDown = 3 * time.Second

// plansOf asks a reconciler for its plans, and gives up on one that outlasts the pass. Not every
// wait takes a context: two reconcilers may wait for each other, or a library may never return.
func (p *pass) plansOf(ctx context.Context, run *reconcilerRun) ([]plan.Plan, error) {
	type answer struct {
		plans []plan.Plan
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		var a answer
		a.err = parallel.Recover(func() (err error) {
			a.plans, err = run.reconciler.Plans(ctx, p.cluster, &reader{pass: p, connection: p.connection, run: run})
			return err
		})
		answered <- a
	}()
	select {
	case a := <-answered:
		return a.plans, a.err
	case <-ctx.Done():
	}
	select {
	case a := <-answered:
		return a.plans, a.err
	case <-time.After(windDown):
		// The next pass of a watch must not wait for what this one has left unfinished.
		p.memory.Forget()
		return nil, fmt.Errorf("it has not finished: %w", context.Cause(ctx))
	}
}
