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

// maxRounds bounds how often one reconciler plans in one repair. A plan may
// need one round for each of its stages.
const maxRounds = 24

// A repair is a pass that writes.
type repair struct {
	*pass
	// aged is set while the session holds reads from before a stage was written.
	aged bool
}

// repair runs the reconcilers one after the other.
func (p *pass) repair(ctx context.Context) []*job {
	r := &repair{pass: p}
	var jobs []*job
	for p.arrive(ctx, true) && len(jobs) < len(p.Reconcilers(p.cluster)) {
		jobs = append(jobs, r.converge(ctx, jobs))
	}
	return jobs
}

// converge plans and writes with the next reconciler, until a round has seen
// the effect of its own writes. It returns that round.
func (r *repair) converge(ctx context.Context, earlier []*job) *job {
	index, written := len(earlier), &ledger{}
	// The later reconcilers have not had their turn, so they plan once more, and only if there is something to mask.
	following := r.Reconcilers(r.cluster)[index+1:]
	later := sync.OnceValue(func() []*job { return r.draftAll(ctx, following) })
	for round := 1; ; round++ {
		j := newJob(r.Reconcilers(r.cluster)[index], earlier, written)
		j.later = later
		r.draft(ctx, j)
		r.resolve(ctx, selected(j), r.decide)
		outdated := r.carryOut(ctx, j)
		if outdated && round == maxRounds {
			j.err = fmt.Errorf("its inputs still changed after %d plans", maxRounds)
		}
		if !outdated || j.err != nil || !r.arrive(ctx, true) || index >= len(r.Reconcilers(r.cluster)) {
			return j
		}
		r.memory.Forget()
	}
}

// carryOut writes a job's plans stage by stage. It stops, and reports so, as
// soon as something that the plans were made from has changed.
func (r *repair) carryOut(ctx context.Context, j *job) (outdated bool) {
	for _, d := range j.drafts {
		for i := range d.stages {
			if r.writeStage(ctx, j, d, i) {
				return true
			}
		}
	}
	return false
}

func (r *repair) writeStage(ctx context.Context, j *job, d *draft, stage int) (outdated bool) {
	due := slices.DeleteFunc(j.due(d.stages[stage]), func(due *result) bool { return !r.admit(due) })
	if len(due) > 0 && r.passGates(ctx, d, stage, due, (*result).isInPlace) {
		switch err := r.lookAgain(ctx, j, d, due); {
		case errors.Is(err, plan.ErrOutdated):
			return true
		case err != nil:
			for _, held := range due {
				held.failure = err
			}
		default:
			outdated = r.mendAll(ctx, j, due)
		}
	}
	overtaken := func(w *wish) bool { return j.results[w] != nil && errors.Is(j.results[w].err(), plan.ErrOutdated) }
	if slices.ContainsFunc(d.stages[stage], overtaken) {
		r.forget()
		return true
	}
	return outdated
}

// admit reports whether an object that is due is to be written now. If not, it leaves the object with the reason.
func (r *repair) admit(due *result) bool {
	var reason judge.Reason
	// A manifest is written once, or a rival could keep a repair from ever getting to its later stages.
	sameDrift := func(done *result) bool {
		return done.Status == due.Status && (done.Revision() == due.Revision() || due.Policy.IsFromFiles() && done.Action == due.Action && done.Goal() == due.Goal())
	}
	switch {
	case due.State == report.ObjectModified && slices.ContainsFunc(due.wish.job.written.of(due.Ref), sameDrift):
		reason.Code = report.ReasonUndone
	case r.Veto != nil:
		proposal := propose(due.Decision)
		r.vetoing.Lock()
		defer r.vetoing.Unlock()
		reason = r.Veto(proposal)
	}
	if reason.Code != "" {
		due.Decision = due.Leave(reason)
	}
	return due.isDue()
}

// lookAgain returns plan.ErrOutdated if a stage's plan no longer holds.
func (r *repair) lookAgain(ctx context.Context, j *job, d *draft, due []*result) error {
	if r.Mode != Repair {
		return nil
	}
	if r.aged && slices.ContainsFunc(due, (*result).mayBeInUse) {
		r.forget()
		return plan.ErrOutdated
	}
	if !r.isUndisturbed(ctx) {
		return plan.ErrOutdated
	}
	if d.Verify == nil {
		return nil
	}
	fresh := r.afresh()
	defer fresh.session.Close()
	err := parallel.Recover(func() error { return d.Verify(ctx, &reader{pass: r.pass, visit: fresh, job: j}) })
	if errors.Is(err, plan.ErrOutdated) {
		r.forget()
	}
	return err
}

func (r *repair) forget() {
	r.session.Forget()
	r.aged = false
}

// mendAll writes the due objects of a stage, and reports whether one of them is an input of their plans.
func (r *repair) mendAll(ctx context.Context, j *job, due []*result) (wroteInput bool) {
	if !r.ShowSecrets || len(r.Hooks) > 0 {
		// The values to mask must be read before any of them is overwritten.
		j.secrets()
	}
	origins := r.originsOfMissing(ctx, due)
	mended := make([]*result, len(due))
	parallel.Each(len(due), r.Parallelism, func(i int) {
		mended[i] = r.surely(ctx, due[i].wish, func() *result { return r.mend(ctx, due[i], origins[due[i].Namespace]) })
	})
	for _, m := range mended {
		j.results[m.wish] = m
		if m.applied || m.lastChange() != nil {
			j.written.add(m)
		}
		wroteInput = wroteInput || m.isRepaired() && m.wish.isInput()
	}
	r.aged = r.Mode == Repair
	return wroteInput
}

// isInput reports whether the wish's plan depends on the wish's object.
// A plan that verifies itself knows better than the record of its reads does.
func (w *wish) isInput() bool {
	return w.draft.Verify == nil && w.job.reads.Covers(w.server, w.Kind, nameOf(w.Ref))
}
