package reconcilers

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/census"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/handmade"
)

func (o *Options) census(namespace string) *census.Taker {
	return census.NewTaker(namespace, o.roles, o.HandMade)
}

// addHandMade comes after every other reconciler, to see what those account for.
func (f *Fleet) addHandMade() {
	others := f.engine.Reconcilers
	f.engine.Reconcilers = func(cluster *plan.Cluster) []plan.Reconciler {
		if f.isForHubOnly(cluster) {
			return others(cluster)
		}
		w := f.wanted.Load()
		ignores := w.ignoresOn(cluster)
		last := handmade.Reconciler{Census: w.handMade, Selects: func(ref plan.Ref) bool {
			return filter.Selects(f.engine.Objects, ref) && ignores.Whole(&plan.Object{Ref: ref}) == nil
		}}
		return append(slices.Clip(others(cluster)), whenReachable{last, f.options.IncludePaused})
	}
}
