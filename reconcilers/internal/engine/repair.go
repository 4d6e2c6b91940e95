package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxAttempts bounds how often one reconciler plans in one repair. A plan may
// need one attempt for each of its stages.
const maxAttempts = 24

// A repair is a pass that writes.
type repair struct {
	*pass
	// hasStaleReads is set while the session holds reads from before a stage was written.
	hasStaleReads bool
}

// repair runs the reconcilers one after the other.
func (p *pass) repair(ctx context.Context) []*reconcilerRun {
	r := &repair{pass: p}
	var runs []*reconcilerRun
	for p.connect(ctx, true) && len(runs) < len(p.Reconcilers(p.cluster)) {
		runs = append(runs, r.converge(ctx, runs))
	}
	return runs
}

// converge plans and writes with the next reconciler, until a attempt has seen
// the effect of its own writes. It returns that attempt.
func (r *repair) converge(ctx context.Context, earlier []*reconcilerRun) *reconcilerRun {
	index, written := len(earlier), &writeLog{}
	following := r.Reconcilers(r.cluster)[index+1:]
	preview := sync.OnceValue(func() []*reconcilerRun { return r.preview(ctx, following) })
	for attempt := 1; ; attempt++ {
		run := newRun(r.Reconcilers(r.cluster)[index], earlier, written)
		r.runReconciler(ctx, run)
		r.expectSecrets(ctx, func() []*reconcilerRun {
			runs := append(slices.Clone(earlier), run)
			if slices.ContainsFunc(selected(run), func(o *desired) bool { return o.Policy.IsAuthored() }) {
				runs = append(runs, preview()...)
			}
			return runs
		})
		r.resolve(ctx, selected(run), r.decide)
		r.placeMissing(ctx, run)
		outdated := r.writePlans(ctx, run)
		if outdated && attempt == maxAttempts {
			run.err = fmt.Errorf("its inputs still changed after %d plans", maxAttempts)
		}
		if !outdated || run.err != nil || !r.connect(ctx, true) || index >= len(r.Reconcilers(r.cluster)) {
			return run
		}
		r.memory.Forget()
	}
}

// preview plans with the reconcilers that have not had their turn, to learn of their
// Secrets. They will not repeat a read whose result they recall, so watch mode gets these reads too.
func (p *pass) preview(ctx context.Context, reconcilers []plan.Reconciler) []*reconcilerRun {
	runs := p.planAll(ctx, reconcilers)
	p.previews = append(p.previews, runs...)
	return runs
}

// writePlans writes a run's plans stage by stage. It stops, and reports so, as
// soon as something that the plans were made from has changed.
func (r *repair) writePlans(ctx context.Context, run *reconcilerRun) (outdated bool) {
	for _, d := range run.plans {
		for i := range d.stages {
			if r.writeStage(ctx, run, d, i) {
				return true
			}
		}
	}
	return false
}

func (r *repair) writeStage(ctx context.Context, run *reconcilerRun, d *placedPlan, stage int) (outdated bool) {
	pending := slices.DeleteFunc(run.pending(d.stages[stage]), func(pending *result) bool { return !r.admit(pending) })
	if len(pending) > 0 && r.passGates(ctx, d, stage, pending, (*result).isInPlace) {
		switch err := r.verify(ctx, run, d, pending); {
		case errors.Is(err, plan.ErrOutdated):
			return true
		case err != nil:
			failAll(pending, err)
		default:
			outdated = r.writeAll(ctx, run, pending)
		}
	}
	isOutdated := func(o *desired) bool {
		return run.results[o] != nil && errors.Is(run.results[o].err(), plan.ErrOutdated)
	}
	if slices.ContainsFunc(d.stages[stage], isOutdated) {
		r.forget()
		return true
	}
	return outdated
}

func failAll(results []*result, err error) {
	for _, r := range results {
		r.failure = err
	}
}

// admit reports whether an object that is pending is to be written now. If not, it leaves the object with the reason.
func (r *repair) admit(pending *result) bool {
	var reason judge.Reason
	// A manifest is written once, or a rival could keep a repair from ever getting to its later stages.
	sameDrift := func(done *result) bool {
		sameManifest := pending.Policy.IsFromFiles() && done.Action == pending.Action && done.goal() == pending.goal()
		return done.Status == pending.Status && (sameManifest || done.revision() == pending.revision())
	}
	switch {
	case pending.State == report.ObjectModified && slices.ContainsFunc(pending.desired.run.written.of(pending.Ref), sameDrift):
		reason.Code = report.ReasonUndone
	case r.Veto != nil:
		proposal := propose(pending)
		r.vetoing.Lock()
		defer r.vetoing.Unlock()
		reason = r.Veto(proposal)
	}
	if reason.Code != "" {
		pending.Decision = pending.Leave(reason)
	}
	return pending.isPending()
}

// verify returns plan.ErrOutdated if a stage's plan no longer holds.
func (r *repair) verify(ctx context.Context, run *reconcilerRun, d *placedPlan, pending []*result) error {
	if r.Mode != Repair {
		return nil
	}
	if r.session.StopSharing() || r.hasStaleReads && slices.ContainsFunc(pending, (*result).mayBeInUse) {
		r.forget()
		return plan.ErrOutdated
	}
	if !r.isUndisturbed(ctx) {
		return plan.ErrOutdated
	}
	err := r.verifyPlan(ctx, run, d)
	if errors.Is(err, plan.ErrOutdated) {
		r.forget()
	}
	return err
}

// verifyPlan asks a plan whether its record is still the latest.
func (r *repair) verifyPlan(ctx context.Context, run *reconcilerRun, d *placedPlan) error {
	if d.Verify == nil {
		return nil
	}
	fresh := r.afresh()
	defer fresh.session.Close()
	return parallel.Recover(func() error { return d.Verify(ctx, &reader{pass: r.pass, connection: fresh, run: run}) })
}

func (r *repair) forget() {
	r.session.Forget()
	r.hasStaleReads = false
}

// writeAll writes the pending objects of a stage, and reports whether one of them is an input of their plans.
func (r *repair) writeAll(ctx context.Context, run *reconcilerRun, pending []*result) (wroteInput bool) {
	if !r.ShowSecrets || len(r.Hooks) > 0 {
		// The values to mask must be read before any of them is overwritten.
		r.secrets.gather()
	}
	written := make([]*result, len(pending))
	parallel.Each(len(pending), r.Parallelism, func(i int) {
		written[i] = r.recovering(pending[i].desired, func() *result { return r.writeOne(ctx, pending[i]) })
	})
	for _, m := range written {
		run.results[m.desired] = m
		if m.applied || m.lastChange() != nil {
			run.written.add(m)
		}
		wroteInput = wroteInput || m.isRepaired() && m.desired.isInput()
	}
	r.hasStaleReads = r.Mode == Repair
	return wroteInput
}

// isInput reports whether the object's plan depends on the object.
// A plan that verifies itself knows better than the record of its reads does.
func (o *desired) isInput() bool {
	return o.plan.Verify == nil && o.run.reads.Covers(o.server, o.Kind, nameOf(o.Ref))
}
