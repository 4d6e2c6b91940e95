package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// writeOne applies one decision, and judges the object anew whenever somebody else was faster.
func (r *repair) writeOne(ctx context.Context, pending *result) *result {
	o, origin := pending.desired, pending.origin.Origin
	var tried []apply.Mutation
	for attempt := 1; ; attempt++ {
		if err := r.checkMaskable(pending); err != nil {
			pending.mutations, pending.failure = tried, err
			return pending
		}
		mutations, err := r.writer(ctx, pending, origin).Apply(ctx, pending.Decision)
		tried = append(tried, mutations...)
		done := &result{Decision: pending.Decision, desired: o, displaced: pending.displaced, excuses: pending.excuses, unserved: pending.unserved && err != nil, mutations: tried, applied: err == nil, failure: err}
		switch {
		case done.isRepaired() && done.Action == report.ActionCreate:
			// What the object still lacks shows only now that it exists.
			done.Findings = r.judgeOf(o.Ref).Audit(o.auditedCase(done.current()))
			return done
		case pending.sparedDryRun && err == nil:
			done.Decision = confirm.By(done.Decision, mutations[0].After)
			return done
		case pending.sparedDryRun && apierrors.IsInvalid(err):
			// The dry run tells whether an immutable field is in the way.
			o.needsDryRun = true
		case !errors.Is(err, apply.ErrStale) || attempt == maxConflicts:
			return done
		case o.Intent == plan.Absent || o.isInput():
			// What made the object unwanted, or wanted so, may be what has changed.
			done.failure = plan.ErrOutdated
			return done
		}
		// Any error comes again with the read of decide.
		_, _ = o.server.Reload(ctx, o.Kind, nameOf(o.Ref))
		again := r.decide(ctx, o)
		// Whoever was faster may be the deployer, at work on its next revision. It records that before it writes.
		if err := r.verifyPlan(ctx, o.run, o.plan); err != nil {
			done.failure = err
			return done
		}
		if again.Live == nil && again.isPending() && holds.Cover(o.Object) {
			// Whether it may be created depends on its neighbours.
			done.failure = plan.ErrOutdated
			return done
		}
		if pending = again; !pending.isPending() || !r.admit(pending) {
			pending.mutations = tried
			return pending
		}
	}
}

// checkMaskable fails if the journal could store a copy of a secret value for want of knowing it.
func (r *repair) checkMaskable(pending *result) error {
	if len(r.Hooks) == 0 {
		return nil
	}
	if _, unread := r.secretValues(pending.desired, []plan.Body{pending.LiveBody(), pending.Want}); unread != nil {
		return fmt.Errorf("not written, since the journal would not be safe: %w", unread.err)
	}
	return nil
}

func (r *repair) writer(ctx context.Context, pending *result, origin apply.Origin) apply.Writer {
	o := pending.desired
	wants := func(ref plan.Ref) bool {
		other := o.run.objects[identify(ref, false)]
		return other != nil && other.Intent != plan.Absent
	}
	definition := kinds.DefinitionOf(o.Ref)
	return apply.Writer{
		Server:   o.server,
		DryRun:   r.Mode == DryRun,
		Rescue:   r.Rescue,
		Recorded: func(live *plan.Live) plan.Body { return r.recordedForm(ctx, o, live) },
		Hooks:    objectHooks{r.Hooks, r.circumstances(pending)},
		Neighbours: apply.Neighbours{
			Origin:          origin,
			WantsNamespace:  wants(plan.Namespace.On(o.Server, "", o.Namespace)),
			WantsDefinition: wants(definition),
			WroteDefinition: slices.ContainsFunc(o.run.written.of(definition), (*result).isRepaired),
		},
	}
}

// circumstances is a write to a result's object, but for the mutation.
func (p *pass) circumstances(r *result) Write {
	return Write{
		Cluster: p.destination.Info, Reconciler: r.desired.run.reconciler.Name(), Source: r.desired.source(),
		ID: idOf(r.Object), Decision: &r.Decision, Server: r.desired.server,
		Mask: func(forms ...plan.Body) *mask.Mask { return p.strictMask(r.desired, forms...) },
	}
}
