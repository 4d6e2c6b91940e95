package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// warnOfRivals tells of objects that the cluster's own controller will change back.
func (p *pass) warnOfRivals(ctx context.Context, runs []*reconcilerRun) {
	objects := selected(runs...)
	if p.Rivals == nil || p.Mode == Render || len(objects) == 0 {
		return
	}
	p.judged = true
	// The user did not ask for the rivals, so their failures cost only the warning.
	rivals := p.planAll(ctx, p.Rivals(p.cluster))
	for _, o := range objects {
		rival, r := wantedBy(rivals, identify(o.Ref, false)), o.run.results[o]
		if rival == nil || rival.Intent == plan.Create || r.err() != nil {
			continue
		}
		var field string
		err := parallel.Recover(func() (err error) {
			live := r.current()
			if r.releasedVersion != "" {
				live, err = o.server.Get(ctx, o.Kind, nameOf(o.Ref))
			}
			field, _ = p.contradiction(ctx, rival, o, live)
			return err
		})
		if err == nil && field != "" {
			r = o.run.reported(o)
			r.Warnings = append(slices.Clip(r.Warnings), report.Warning{
				ID: "ContradictsController",
				Message: fmt.Sprintf("%s contradicts %s on %s; the cluster's own controller will undo it",
					o.Ref, rival.run.reconciler.Name(), field),
			})
		}
	}
}
