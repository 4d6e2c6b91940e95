package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Some decisions depend on the objects around the one at hand.

// autoscaler returns the least count of replicas that an autoscaler allows a
// workload, if one is wanted or live. One that cannot be listed counts as none.
func autoscaler(ctx context.Context, w *wish) (least int64, found bool) {
	workload := kinds.Workload{Kind: w.Kind.Name, Namespace: w.Namespace, Name: w.Name}
	if least, found = w.job.autoscaled()[workload]; found {
		return least, true
	}
	live, _ := w.server.List(ctx, plan.Query{Kind: plan.HorizontalPodAutoscaler, Namespace: w.Namespace})
	for _, scaler := range live {
		ref := plan.HorizontalPodAutoscaler.On(w.Server, w.Namespace, scaler.GetName())
		// Where the plan mentions the autoscaler, the live one is on its way out or to another workload.
		if scaled, least := kinds.Of(ref.Kind).Scales(w.Namespace, scaler.Object); scaled == workload && w.job.wishes[identify(ref, false)] == nil {
			return least, true
		}
	}
	return 0, false
}

// wantedAutoscalers maps each workload that a wanted object scales to its least count of replicas.
func (j *job) wantedAutoscalers() map[kinds.Workload]int64 {
	scaled := map[kinds.Workload]int64{}
	for _, w := range j.wishes {
		if scales := kinds.Of(w.Kind).Scales; scales != nil && w.Intent != plan.Absent {
			workload, least := scales(w.Namespace, wantedOf(w.Object, nil))
			scaled[workload] = least
		}
	}
	return scaled
}

// witnesses is how many of a missing object's neighbours are asked who deployed them.
const witnesses = 4

// originsOfMissing finds, for each namespace in which a stage creates objects
// from files, the deployer that they were deleted from under. A deleted object
// says nothing itself, so this goes by the rest of its plan there.
func (p *pass) originsOfMissing(ctx context.Context, due []*result) map[string]apply.Origin {
	origins, ofGroups := map[string]apply.Origin{}, map[string]apply.Origin{}
	for _, r := range due {
		if _, known := origins[r.Namespace]; known || r.Live != nil || !r.Policy.IsFromFiles() || r.Claimed {
			continue
		}
		group := neighbourhoodOf(r.wish)
		if _, known := ofGroups[group]; !known {
			ofGroups[group] = p.commonOrigin(ctx, r.wish.draft.byNamespace()[group])
		}
		origins[r.Namespace] = ofGroups[group]
	}
	return origins
}

// neighbourhoodOf is a missing object's namespace. It is empty, for the whole plan,
// if nothing that is wanted there exists, as where a chart puts one binding into
// kube-system. A namespace that is missing too is that of something new.
func neighbourhoodOf(w *wish) string {
	namespace := w.job.wishes[identify(plan.Namespace.On(w.Server, "", w.Namespace), false)]
	if namespace != nil && !namespace.mayExist() || slices.ContainsFunc(w.draft.byNamespace()[w.Namespace], (*wish).mayExist) {
		return w.Namespace
	}
	return ""
}

// mayExist reports whether the object was there when it was read, or has not been read.
func (w *wish) mayExist() bool { return w.job.results[w] == nil || w.job.results[w].Live != nil }

// commonOrigin is the zero value unless the objects that exist have one deployer
// that is not us. The missing ones are then taken for new, and are ours.
func (p *pass) commonOrigin(ctx context.Context, wishes []*wish) apply.Origin {
	present := slices.DeleteFunc(slices.Clone(wishes), func(w *wish) bool { return !w.mayExist() })
	var common plan.Deployer
	releases := map[deployers.Release]bool{}
	for i, w := range present {
		r := w.job.results[w]
		if i >= witnesses {
			if r != nil {
				releases[deployers.ReleaseOf(r.Live)] = true
			}
			continue
		}
		if r == nil {
			r = p.surely(ctx, w, func() *result { return p.decide(ctx, w) })
		}
		if r.Err != nil || r.Live == nil {
			return apply.Origin{}
		}
		// An object whose deployer is unknown is no witness either way.
		deployer, guest := r.Guest()
		if common = cmp.Or(common, deployer); !guest || deployer != common && deployer != (plan.Deployer{}) {
			return apply.Origin{}
		}
		releases[deployers.ReleaseOf(r.Live)] = true
	}
	// Only a server-side deployer would conflict with us, so only for that do a few witnesses outweigh many new objects.
	if common == (plan.Deployer{}) || !common.Applies && 2*len(present) < len(wishes) {
		return apply.Origin{}
	}
	origin := apply.Origin{Deployer: common}
	if len(releases) == 1 {
		origin.Release = slices.Collect(maps.Keys(releases))[0]
	}
	return origin
}

// groupByNamespace gives the objects that have no namespace all others for their neighbours.
// It leaves out Namespaces and CRDs, which are often installed apart from what they hold.
func (d *draft) groupByNamespace() map[string][]*wish {
	groups := map[string][]*wish{}
	for _, w := range slices.Concat(d.stages...) {
		if w.Intent != plan.Own || kinds.Of(w.Kind).Contains != 0 {
			continue
		}
		if groups[""] = append(groups[""], w); w.Namespace != "" {
			groups[w.Namespace] = append(groups[w.Namespace], w)
		}
	}
	return groups
}
