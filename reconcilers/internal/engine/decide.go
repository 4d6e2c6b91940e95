package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxConflicts bounds how often an object is read again because it changed under us.
const maxConflicts = 8

// decide reads and judges one object. It changes nothing on any server.
func (p *pass) decide(ctx context.Context, o *desired) *result {
	for attempt := 1; ; attempt++ {
		r := p.decideOnce(ctx, o)
		if !confirm.IsOutdated(r.Decision) || attempt == maxConflicts {
			if reason := p.holdOn(r); r.Action != "" && reason.Code != "" {
				r.Decision = r.Leave(reason)
			}
			return r
		}
		// Any error comes again with the next attempt's read.
		_, _ = o.server.Reload(ctx, o.Kind, nameOf(o.Ref))
	}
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
	case earlier.plan.Marks && (earlier.Hold == nil || !earlier.Hold(r.Live).Holds()):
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
	if r.Decision = p.judge(ctx, o, r.Live); r.Action == report.ActionUpdate && r.Differs {
		r.Decision = p.confirm(ctx, o, r.Decision)
	}
	r.excuses = p.excuses(ctx, o, r.Decision)
	return r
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
		return p.Judge.Recreation(d, immutable)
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

// holdOn is why an object must not be written, whatever its drift; the zero reason if it may be.
func (p *pass) holdOn(r *result) judge.Reason {
	hold := r.desired.plan.Hold
	if !hold.Holds() && r.Hold != nil && r.Action != "" {
		hold = r.Hold(r.Live)
	}
	switch {
	case hold.Holds():
		return judge.Reason{Code: hold.Reason, Detail: hold.Message}
	case p.cluster.Paused != "" && !p.IncludePaused:
		return judge.Reason{Code: report.ReasonPaused, Detail: p.cluster.Paused}
	default:
		return judge.Reason{}
	}
}
