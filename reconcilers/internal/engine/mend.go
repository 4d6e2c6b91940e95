package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// mend applies one decision, and judges the object anew whenever somebody else was faster.
func (r *repair) mend(ctx context.Context, due *result, origin apply.Origin) *result {
	w := due.wish
	var tried []apply.Mutation
	for attempt := 1; ; attempt++ {
		mutations, err := r.writer(due, origin).Apply(ctx, due.Decision)
		tried = append(tried, mutations...)
		done := &result{Decision: due.Decision, wish: w, displaced: due.displaced, unserved: due.unserved && err != nil, mutations: tried, applied: err == nil, failure: err}
		switch {
		case done.isRepaired() && done.Action == report.ActionCreate:
			// What the object still lacks shows only now that it exists.
			done.Findings = r.Judge.Audit(r.caseOf(ctx, w, done.current()))
			return done
		case !errors.Is(err, apply.ErrStale) || attempt == maxConflicts:
			return done
		case w.Intent == plan.Absent || w.isInput():
			// What made the object unwanted, or wanted so, may be what has changed.
			done.failure = plan.ErrOutdated
			return done
		}
		// Any error comes again with the read of decide.
		_, _ = w.server.Reload(ctx, w.Kind, nameOf(w.Ref))
		if due = r.decide(ctx, w); !due.isDue() || !r.admit(due) {
			due.mutations = tried
			return due
		}
	}
}

func (r *repair) writer(due *result, origin apply.Origin) apply.Writer {
	w := due.wish
	wants := func(ref plan.Ref) bool {
		other := w.job.wishes[identify(ref, false)]
		return other != nil && other.Intent != plan.Absent
	}
	definition := kinds.DefinitionOf(w.Ref)
	return apply.Writer{
		Server: w.server,
		DryRun: r.Mode == DryRun,
		Rescue: r.Rescue,
		Hooks:  objectHooks{r.Hooks, r.circumstances(due)},
		Company: apply.Company{
			Origin:          origin,
			WantsNamespace:  wants(plan.Namespace.On(w.Server, "", w.Namespace)),
			WantsDefinition: wants(definition),
			WroteDefinition: slices.ContainsFunc(w.job.written.of(definition), (*result).isRepaired),
		},
	}
}

// circumstances is a write to a result's object, but for the mutation.
func (p *pass) circumstances(r *result) Write {
	return Write{
		Cluster: p.site.Info, Reconciler: r.wish.job.reconciler.Name(), Source: r.wish.source(),
		ID: idOf(r.Object), Decision: &r.Decision, Mask: r.wish.mask, Server: r.wish.server,
	}
}
