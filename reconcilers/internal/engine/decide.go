package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxConflicts bounds how often an object is read again because it changed under us.
const maxConflicts = 8

// decide reads and judges one object. It changes nothing on any server.
func (p *pass) decide(ctx context.Context, w *wish) *result {
	for attempt := 1; ; attempt++ {
		r := p.decideOnce(ctx, w)
		if !confirm.IsOutdated(r.Decision) || attempt == maxConflicts {
			if reason := p.restraint(r); r.Action != "" && reason.Code != "" {
				r.Decision = r.Leave(reason)
			}
			return r
		}
		// Any error comes again with the next attempt's read.
		_, _ = w.server.Reload(ctx, w.Kind, nameOf(w.Ref))
	}
}

func (p *pass) decideOnce(ctx context.Context, w *wish) *result {
	earlier := wantedBy(w.job.earlier, w.identity())
	r, open := p.read(ctx, w)
	if !open {
		if earlier != nil && earlier.Intent == w.Intent {
			// The earlier job has met the same failure, and reports it.
			r.Reason.Code = judge.NotApplicable
		}
		return r
	}
	switch {
	case earlier == nil:
	case earlier.draft.Marks && (earlier.Hold == nil || !earlier.Hold(r.Live).Holds()):
		r.Decision = judge.Moot(r.Case)
		return r
	case earlier.draft.Marks:
		r.displaced = earlier
	default:
		field, redundant := p.Judge.Contradiction(p.caseOf(ctx, earlier, r.Live), r.Case)
		if field != "" {
			r.Decision = judge.Failed(r.Case, fmt.Errorf("%s and %s disagree on %s", earlier.job.reconciler.Name(), w.job.reconciler.Name(), field))
			return r
		}
		if redundant {
			r.Decision = judge.Moot(r.Case)
			return r
		}
	}
	if r.Decision = p.Judge.Decide(r.Case); r.Action == report.ActionUpdate && r.Differs {
		client, err := w.server.Client(ctx)
		if err != nil {
			r.Decision = judge.Failed(r.Case, err)
			return r
		}
		r.Decision = confirm.Update(ctx, client, p.Judge, r.Decision)
	}
	return r
}

// read returns a result that holds the wish's case. Unless the case is open,
// the read has decided it.
func (p *pass) read(ctx context.Context, w *wish) (r *result, open bool) {
	var live *plan.Live
	var err error
	if w.server == nil {
		err = p.noRoute(w.Server)
	} else {
		live, err = w.server.Get(ctx, w.Kind, nameOf(w.Ref))
	}
	c := p.caseOf(ctx, w, live)
	r = &result{wish: w, unserved: errors.Is(err, plan.ErrNoAPI)}
	nothingToAmend := w.Intent == plan.Amend && live == nil && (err == nil || r.unserved)
	switch {
	case w.Policy.IsOptional() && (r.unserved || apierrors.IsServiceUnavailable(err) || nothingToAmend):
		r.Decision = judge.Moot(c)
	case nothingToAmend:
		r.Decision = judge.Failed(c, cmp.Or(err, errors.New("it does not exist, and is not ours to create")))
	case err != nil && !r.unserved:
		r.Decision = judge.Failed(c, err)
	case w.Intent != plan.Absent && w.Skip != nil && w.Skip(live):
		r.Decision = judge.Moot(c)
	default:
		r.Decision, open = judge.Decision{Case: c, State: report.ObjectInSync}, true
	}
	return r, open
}

// restraint is why an object must not be written, whatever its drift; the zero reason if it may be.
func (p *pass) restraint(r *result) judge.Reason {
	hold := r.wish.draft.Hold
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

func (p *pass) caseOf(ctx context.Context, w *wish, live *plan.Live) judge.Case {
	return judge.Case{
		Object: w.Object, Live: live, Manager: w.draft.manager, Claimed: w.draft.Claims, DeferTo: w.draft.DeferTo,
		Autoscaler:   func() (int64, bool) { return autoscaler(ctx, w) },
		CustomSchema: func() (*schema.Node, error) { return customSchema(ctx, w) },
		Mask: func(forms ...plan.Body) *mask.Mask {
			if p.ShowSecrets {
				return nil
			}
			return w.mask(forms...)
		},
	}
}

// customSchema takes a kind's schema from its CRD if the pass reads that anyway,
// and otherwise from what the server publishes. It falls back on the CRD, since
// a schema is published only a while after the kind is served. With neither,
// lists are compared whole.
func customSchema(ctx context.Context, w *wish) (*schema.Node, error) {
	ref := kinds.DefinitionOf(w.Ref)
	if definition := w.job.wishes[identify(ref, false)]; definition != nil && definition.selected {
		if defined := w.server.DefinedSchema(ctx, w.Kind, nameOf(ref)); defined != nil {
			return defined, nil
		}
	}
	published, err := w.server.Schema(ctx, w.Kind)
	if published != nil {
		return published, nil
	}
	if defined := w.server.DefinedSchema(ctx, w.Kind, nameOf(ref)); defined != nil {
		return defined, nil
	}
	if err != nil && !apierrors.IsForbidden(err) {
		// Guessing could remove a controller's items from a list.
		return nil, fmt.Errorf("reading the schema of %s: %w", w.Kind.Name, err)
	}
	return schema.Generic(), nil
}
