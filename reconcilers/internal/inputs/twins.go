package inputs

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// twinRecheck is how soon watch mode notices that a cluster's twin has left the fleet.
const twinRecheck = time.Minute

// unlessTwinned sees to it that a cluster which two systems list is written once.
func (in *Inputs) unlessTwinned(cluster *plan.Cluster, chosen []plan.Reconciler) []plan.Reconciler {
	if !in.surroundings.Roster.Current().MayHaveTwin(cluster) {
		return chosen
	}
	for i, reconciler := range chosen {
		// What a hub keeps for a cluster stays with the hub's own listing of it.
		if !slices.ContainsFunc(in.records, func(s recordSource) bool { return s.hub != "" && s.name == reconciler.Name() }) {
			chosen[i] = twinned{reconciler, in}
		}
	}
	return chosen
}

// twinned skips a source's reconciler for the sake of another system's
// listing of the same cluster.
type twinned struct {
	plan.Reconciler
	inputs *Inputs
}

func (r twinned) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	includePaused := r.inputs.Options.IncludePaused
	if cluster.Offline != "" || cluster.Paused != "" && !includePaused {
		// The reconciler is skipped anyway, for a reason that says more.
		return r.Reconciler.Plans(ctx, cluster, read)
	}
	hold, err := r.inputs.surroundings.Roster.Current().TwinHold(ctx, cluster, read, includePaused)
	if err != nil {
		return nil, err
	}
	if hold.Skip == "" {
		return r.Reconciler.Plans(ctx, cluster, read)
	}
	return plan.One(plan.Plan{Stages: []plan.Stage{hold}, Recheck: twinRecheck}, nil)
}
