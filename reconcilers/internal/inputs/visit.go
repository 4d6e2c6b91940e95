package inputs

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Visit makes a pass in which read takes the place of the reconcilers. It has the
// same deadline, routes and errors as any other, and skips the same clusters.
func (in *Inputs) Visit(ctx context.Context, destination engine.Destination, read func(context.Context, plan.View) error) report.Cluster {
	e := *in.Engine
	// Nothing is judged, so every accepted entry would be named as unused.
	e.Rivals, e.Rescue, e.JudgeFor, e.Judge.Accepted = nil, nil, nil, nil
	e.Reconcilers = func(*plan.Cluster) []plan.Reconciler {
		return []plan.Reconciler{whenReachable{visitor(read), in.Options.IncludePaused}}
	}
	return e.Run(ctx, destination, engine.Request{}).Cluster
}

type visitor func(context.Context, plan.View) error

func (visitor) Name() string { return "" }

func (v visitor) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return nil, v(ctx, read.On(plan.User))
}

// Manifests returns the catalog of files, and what of it a cluster gets.
func (in *Inputs) Manifests(cluster *plan.Cluster) (*manifests.Catalog, manifests.Selection) {
	return in.catalog, in.selectionFor(cluster)
}
