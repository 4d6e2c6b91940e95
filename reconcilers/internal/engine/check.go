package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// check plans with all reconcilers at once, then reads all that they want in one batch.
func (p *pass) check(ctx context.Context) []*job {
	if !p.arrive(ctx, p.Refresh) {
		return nil
	}
	var jobs []*job
	for round := 1; ; round++ {
		jobs = p.draftAll(ctx, p.Reconcilers(p.cluster))
		p.resolve(ctx, selected(jobs...), p.decide)
		if round == maxChecks || !p.isOvertaken(ctx, jobs) {
			break
		}
		p.session.Forget()
		p.memory.Forget()
	}
	for _, j := range jobs {
		for _, d := range j.drafts {
			p.foreseeGates(ctx, j, d)
		}
	}
	return jobs
}

// maxChecks bounds how often a check starts over because a deployer is at work.
const maxChecks = 3

// isOvertaken reports whether a plan with drift has become outdated since it was
// made. What looks like drift may then be a deployer's next revision.
func (p *pass) isOvertaken(ctx context.Context, jobs []*job) bool {
	var doubtful []*wish
	for _, w := range selected(jobs...) {
		isNew := len(doubtful) == 0 || doubtful[len(doubtful)-1].draft != w.draft
		if w.draft.Verify != nil && isNew && w.job.results[w].State.Drifted() {
			doubtful = append(doubtful, w)
		}
	}
	if len(doubtful) == 0 {
		return false
	}
	fresh := p.afresh()
	defer fresh.session.Close()
	var overtaken atomic.Bool
	parallel.Each(len(doubtful), p.Parallelism, func(i int) {
		w := doubtful[i]
		// Any other failure leaves the verdict as it is, since nothing is written.
		if errors.Is(parallel.Recover(func() error { return w.draft.Verify(ctx, &reader{pass: p, visit: fresh, job: w.job}) }), plan.ErrOutdated) {
			overtaken.Store(true)
		}
	})
	return overtaken.Load()
}

// render is check without the comparison.
func (p *pass) render(ctx context.Context) []*job {
	if !p.arrive(ctx, p.Refresh) {
		return nil
	}
	jobs := p.draftAll(ctx, p.Reconcilers(p.cluster))
	p.resolve(ctx, selected(jobs...), p.renderOne)
	return jobs
}

func (p *pass) renderOne(ctx context.Context, w *wish) *result {
	c := p.caseOf(ctx, w, nil)
	if w.Intent == plan.Absent || wantedBy(w.job.earlier, w.identity()) != nil {
		return &result{wish: w, Decision: judge.Moot(c)}
	}
	r, _ := p.read(ctx, w)
	if r.Err != nil || !r.isListed() {
		return r
	}
	want, err := w.Want(r.Live, plan.Minter{})
	if err != nil {
		r.Decision = judge.Failed(r.Case, err)
		return r
	}
	want = compare.Creation(w.Object, compare.Normalize(w.Object, want, nil))
	r.rendered = c.Mask(want).Body(want)
	return r
}

// surely returns a result even if step panics.
func (p *pass) surely(ctx context.Context, w *wish, step func() *result) (r *result) {
	if err := parallel.Recover(func() error { r = step(); return nil }); err != nil {
		return &result{wish: w, Decision: judge.Failed(p.caseOf(ctx, w, nil), err)}
	}
	return r
}

// warnOfRivals tells of objects that another controller will change back.
func (p *pass) warnOfRivals(ctx context.Context, jobs []*job) {
	wishes := selected(jobs...)
	if p.Rivals == nil || p.Mode == Render || len(wishes) == 0 {
		return
	}
	p.judged = true
	// The rivals' failures are not this run's.
	rivals := p.draftAll(ctx, p.Rivals(p.cluster))
	for _, w := range wishes {
		rival, r := wantedBy(rivals, identify(w.Ref, false)), w.job.results[w]
		if rival == nil || rival.Intent == plan.Create || r.err() != nil {
			continue
		}
		live := r.current()
		if r.releasedVersion != "" {
			live, _ = w.server.Get(ctx, w.Kind, nameOf(w.Ref))
		}
		var field string
		_ = parallel.Recover(func() error {
			field, _ = p.Judge.Contradiction(p.caseOf(ctx, rival, live), p.caseOf(ctx, w, live))
			return nil
		})
		if field != "" {
			r = w.job.reported(w)
			r.Warnings = append(slices.Clip(r.Warnings), report.Warning{
				ID: "ContradictsController",
				Message: fmt.Sprintf("%s contradicts %s on %s; the cluster's own controller will undo it",
					w.Ref, rival.job.reconciler.Name(), field),
			})
		}
	}
}
