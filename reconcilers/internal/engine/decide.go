package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxConflicts bounds how often an object is read again because it changed under us.
const maxConflicts = 8

// decide reads and judges one object. It changes nothing on any server.
func (p *pass) decide(ctx context.Context, o *desired) *result {
	for attempt := 1; ; attempt++ {
		r := p.decideOnce(ctx, o)
		if confirm.IsOutdated(r.Decision) && attempt < maxConflicts {
			// Any error comes again with the next attempt's read.
			_, _ = o.server.Reload(ctx, o.Kind, nameOf(o.Ref))
			continue
		}
		p.holdForSource(r)
		// Only a write of the whole update can stand in for its dry run.
		if isWrittenWhole := r.Action == report.ActionUpdate && r.Held == nil; !r.sparedDryRun || isWrittenWhole {
			return r
		}
		o.needsDryRun = true
	}
}

// fewUpdates is how many dry runs of a repair are cheaper than finding out whether they are needed.
const fewUpdates = 16

// sparesDryRun reports whether an update's write can confirm it. Whoever may veto a write gets a confirmed one.
func (p *pass) sparesDryRun(ctx context.Context, o *desired, d judge.Decision) bool {
	return p.Mode == Repair && p.Veto == nil && !o.needsDryRun && p.updates.Add(1) > fewUpdates && confirm.IsCertain(ctx, o.server, d)
}

func (p *pass) decideOnce(ctx context.Context, o *desired) *result {
	earlier := wantedBy(o.run.earlier, o.identity())
	r, open := p.read(ctx, o)
	if !open {
		if earlier != nil && earlier.Intent == o.Intent {
			// The earlier run has met the same failure, and reports it.
			r.Reason.Code = judge.CodeNotApplicable
		}
		return r
	}
	switch {
	case earlier == nil:
	case earlier.plan.Marks && p.keepsClaim(ctx, earlier, o, r.Live):
		r.Decision = judge.NotApplicable(r.Case)
		return r
	case earlier.plan.Marks:
		r.displaced = earlier
	default:
		field, redundant := p.contradiction(ctx, earlier, o, r.Live)
		if field != "" {
			r.Decision = judge.Failed(r.Case, fmt.Errorf("%s and %s disagree on %s", earlier.run.reconciler.Name(), o.run.reconciler.Name(), field))
			return r
		}
		if redundant {
			r.Decision = judge.NotApplicable(r.Case)
			return r
		}
	}
	local := p.judge(ctx, o, r.Live)
	if byHooks := holds.WrittenByHooks(local); byHooks != nil {
		local = local.Carrying(byHooks)
	}
	if r.Decision = local; r.Action == report.ActionUpdate && r.Differs {
		if r.sparedDryRun = p.sparesDryRun(ctx, o, local); !r.sparedDryRun {
			r.Decision = p.confirm(ctx, o, local)
		}
	}
	r.excuses = p.excuses(ctx, o, r.Decision)
	if r.Live != nil {
		// A missing object is held by placeMissing, once its neighbours are read.
		r.Decision = p.withHolds(ctx, o, local, r.Decision)
	}
	return r
}

// keepsClaim reports whether an object that two sources want is the earlier one's, which goes by its
// marks. They stay on an object that the later source's tool has taken over, and then say nothing.
func (p *pass) keepsClaim(ctx context.Context, earlier, later *desired, live *plan.Live) bool {
	if earlier.Hold != nil && earlier.Hold(live).Holds() {
		return false
	}
	if live == nil || earlier.Provenance == nil || later.Provenance == nil {
		return true
	}
	successor := holds.Successor(p.compare(ctx, earlier, live))
	return successor == nil || successor.Tool() != deployers.ByManager(later.Deployer.Manager, later.Deployer.Applies)
}

// confirm tries an update as a dry run. If an immutable field is in its way, the judge decides on re-creation.
func (p *pass) confirm(ctx context.Context, o *desired, d judge.Decision) judge.Decision {
	client, err := o.server.Client(ctx)
	if err != nil {
		return judge.Failed(d.Case, err)
	}
	d, immutable := confirm.Update(ctx, client, d)
	if immutable == "" {
		return d
	}
	return p.supply(ctx, o, d.Case, func(c judge.Case) judge.Decision {
		d.Case = c
		return p.judgeOf(o.Ref).Recreation(d, immutable)
	})
}

// read returns a result that holds the object's case. Unless the case is open,
// the read has decided it.
func (p *pass) read(ctx context.Context, o *desired) (r *result, open bool) {
	var live *plan.Live
	var err error
	if o.server == nil {
		err = p.noRoute(o.Server)
	} else {
		live, err = o.server.Get(ctx, o.Kind, nameOf(o.Ref))
	}
	c := o.caseOf(live)
	r = &result{desired: o, unserved: errors.Is(err, plan.ErrNoAPI)}
	nothingToAmend := o.Intent == plan.Amend && live == nil && (err == nil || r.unserved)
	switch {
	case o.Policy.IsOptional() && (r.unserved || apierrors.IsServiceUnavailable(err) || nothingToAmend):
		r.Decision = judge.NotApplicable(c)
	case nothingToAmend:
		r.Decision = judge.Failed(c, cmp.Or(err, errors.New("it does not exist, and is not ours to create")))
	case err != nil && !r.unserved:
		r.Decision = judge.Failed(c, err)
	case o.skips(live):
		r.Decision = judge.NotApplicable(c)
	default:
		r.Decision, open = judge.Decision{Case: c, State: report.ObjectInSync}, true
	}
	return r, open
}
