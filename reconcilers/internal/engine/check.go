package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// check plans with all reconcilers at once, then reads all that they want in one batch.
func (p *pass) check(ctx context.Context) []*reconcilerRun {
	if !p.connect(ctx, p.Refresh) {
		return nil
	}
	var runs []*reconcilerRun
	for attempt := 1; ; attempt++ {
		runs = p.planChosen(ctx)
		p.resolve(ctx, selected(runs...), p.decide)
		if attempt == maxChecks || !p.isOutdated(ctx, runs) {
			break
		}
		p.session.Forget()
		p.memory.Forget()
	}
	p.placeMissing(ctx, runs...)
	for _, run := range runs {
		for _, d := range run.plans {
			p.foreseeGates(ctx, run, d)
		}
	}
	return runs
}

// planChosen runs all of the cluster's reconcilers.
func (p *pass) planChosen(ctx context.Context) []*reconcilerRun {
	runs := p.planAll(ctx, p.Reconcilers(p.cluster))
	p.expectSecrets(ctx, func() []*reconcilerRun { return slices.Clone(runs) })
	return runs
}

// maxChecks bounds how often a check starts over because a deployer is at work.
const maxChecks = 3

// isOutdated reports whether a plan with drift has become outdated since it was
// made. What looks like drift may then be a deployer's next revision.
func (p *pass) isOutdated(ctx context.Context, runs []*reconcilerRun) bool {
	var drifted []*desired
	for _, o := range selected(runs...) {
		isNew := len(drifted) == 0 || drifted[len(drifted)-1].plan != o.plan
		if o.plan.Verify != nil && isNew && o.run.results[o].State.Drifted() {
			drifted = append(drifted, o)
		}
	}
	if len(drifted) == 0 {
		return false
	}
	fresh := p.afresh()
	defer fresh.session.Close()
	var outdated atomic.Bool
	parallel.Each(len(drifted), p.Parallelism, func(i int) {
		o := drifted[i]
		// Any other failure leaves the verdict as it is, since nothing is written.
		if errors.Is(parallel.Recover(func() error { return o.plan.Verify(ctx, &reader{pass: p, connection: fresh, run: o.run}) }), plan.ErrOutdated) {
			outdated.Store(true)
		}
	})
	return outdated.Load()
}

// render is check without the comparison.
func (p *pass) render(ctx context.Context) []*reconcilerRun {
	if !p.connect(ctx, p.Refresh) {
		return nil
	}
	runs := p.planChosen(ctx)
	p.resolve(ctx, selected(runs...), p.renderOne)
	return runs
}

func (p *pass) renderOne(ctx context.Context, o *desired) *result {
	if o.Intent == plan.Absent || wantedBy(o.run.earlier, o.identity()) != nil {
		return &result{desired: o, Decision: judge.NotApplicable(o.caseOf(nil))}
	}
	r, _ := p.read(ctx, o)
	if r.Err != nil || !r.isListed() {
		return r
	}
	want, err := o.Want(r.Live, plan.Minter{})
	if _, unknown := errors.AsType[*plan.UnknownError](err); unknown {
		r.Decision = judge.NotApplicable(r.Case)
		return r
	} else if err != nil {
		r.Decision = judge.Failed(r.Case, err)
		return r
	}
	r.rendered = compare.Creation(o.Object, compare.Normalize(o.Object, want, nil))
	return r
}

// recovering returns a result even if step panics.
func (p *pass) recovering(o *desired, step func() *result) (r *result) {
	if err := parallel.Recover(func() error { r = step(); return nil }); err != nil {
		return &result{desired: o, Decision: judge.Failed(o.caseOf(nil), err)}
	}
	return r
}
