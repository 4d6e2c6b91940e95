package reconcilers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// twinRecheck is how soon watch mode notices that a cluster's twin has left the fleet.
const twinRecheck = time.Minute

// onceAndNeverIdle amends the choice of reconcilers: a cluster that two systems
// list is written once, and one without a built-in reconciler says what it needs.
func (f *Fleet) onceAndNeverIdle(choose func(*plan.Cluster) []plan.Reconciler) func(*plan.Cluster) []plan.Reconciler {
	return func(cluster *plan.Cluster) []plan.Reconciler {
		chosen := choose(cluster)
		hasSources := f.wanted.Load().hasSources()
		switch {
		case len(cluster.Reconcilers) == 0 && !hasSources && len(f.options.Only) == 0:
			return []plan.Reconciler{idle("there is no built-in reconciler for " + string(cluster.System) + "; say what it should hold with -f, -k or --from")}
		case !hasSources || !f.roster.Current().MayHaveTwin(cluster):
			return chosen
		}
		chosen = slices.Clone(chosen)
		for i, reconciler := range chosen {
			// What a hub keeps for a cluster stays with the hub's own listing of it.
			if !slices.ContainsFunc(f.records(), func(s recordSource) bool { return s.hub != "" && s.name == reconciler.Name() }) {
				chosen[i] = unlessTwinned{reconciler, f}
			}
		}
		return chosen
	}
}

// idle is the reason why nothing runs on a cluster.
type idle string

func (idle) Name() string { return "" }

func (reason idle) Plans(_ context.Context, cluster *plan.Cluster, _ plan.Reader) ([]plan.Plan, error) {
	return plan.One(plan.Skipped(cmp.Or(cluster.Paused, cluster.Offline, string(reason))), nil)
}

// unlessTwinned holds a source's reconciler for the sake of another system's
// listing of the same cluster.
type unlessTwinned struct {
	plan.Reconciler
	fleet *Fleet
}

func (r unlessTwinned) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	includePaused := r.fleet.options.IncludePaused
	if cluster.Offline != "" || cluster.Paused != "" && !includePaused {
		// The reconciler is held anyway, for a reason that says more.
		return r.Reconciler.Plans(ctx, cluster, read)
	}
	hold, err := r.fleet.roster.Current().TwinHold(ctx, cluster, read, includePaused)
	if err != nil {
		return nil, err
	}
	if hold == "" {
		return r.Reconciler.Plans(ctx, cluster, read)
	}
	held := plan.Skipped(hold)
	held.Recheck = twinRecheck
	return plan.One(held, nil)
}
