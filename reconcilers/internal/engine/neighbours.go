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

// neighboursAsked is how many of a missing object's neighbours are asked who deployed them.
const neighboursAsked = 4

// originsOfMissing finds, for each namespace in which a stage creates objects
// from files, the deployer that they were deleted from under. A deleted object
// says nothing itself, so this goes by the rest of its plan there.
func (p *pass) originsOfMissing(ctx context.Context, pending []*result) map[string]apply.Origin {
	origins, ofGroups := map[string]apply.Origin{}, map[string]apply.Origin{}
	for _, r := range pending {
		if _, known := origins[r.Namespace]; known || r.Live != nil || !r.Policy.IsFromFiles() || r.Claimed {
			continue
		}
		group := neighbourhoodOf(r.desired)
		if _, known := ofGroups[group]; !known {
			ofGroups[group] = p.commonOrigin(ctx, r.desired.plan.byNamespace()[group])
		}
		origins[r.Namespace] = ofGroups[group]
	}
	return origins
}

// neighbourhoodOf is a missing object's namespace. It is empty, for the whole plan,
// if nothing that is wanted there exists, as where a chart puts one binding into
// kube-system. A namespace that is missing too is that of something new.
func neighbourhoodOf(o *desired) string {
	namespace := o.run.objects[identify(plan.Namespace.On(o.Server, "", o.Namespace), false)]
	if namespace != nil && !namespace.mayExist() || slices.ContainsFunc(o.plan.byNamespace()[o.Namespace], (*desired).mayExist) {
		return o.Namespace
	}
	return ""
}

// mayExist reports whether the object was there when it was read, or has not been read.
func (o *desired) mayExist() bool { return o.run.results[o] == nil || o.run.results[o].Live != nil }

// commonOrigin is the zero value unless the objects that exist have one deployer
// that is not us. The missing ones are then taken for new, and are ours.
func (p *pass) commonOrigin(ctx context.Context, objects []*desired) apply.Origin {
	present := slices.DeleteFunc(slices.Clone(objects), func(o *desired) bool { return !o.mayExist() })
	var common plan.Deployer
	releases := map[deployers.Release]bool{}
	for i, o := range present {
		r := o.run.results[o]
		if i >= neighboursAsked {
			if r != nil {
				releases[deployers.ReleaseOf(r.Live)] = true
			}
			continue
		}
		if r == nil {
			r = p.recovering(ctx, o, func() *result { return p.decide(ctx, o) })
		}
		if r.Err != nil || r.Live == nil {
			return apply.Origin{}
		}
		// An object whose deployer is unknown says nothing either way.
		deployer, guest := r.Guest()
		if common = cmp.Or(common, deployer); !guest || deployer != common && deployer != (plan.Deployer{}) {
			return apply.Origin{}
		}
		releases[deployers.ReleaseOf(r.Live)] = true
	}
	// Only a server-side deployer would conflict with us, so only for that do a few neighboursAsked outweigh many new objects.
	if common == (plan.Deployer{}) || !common.Applies && 2*len(present) < len(objects) {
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
func (d *placedPlan) groupByNamespace() map[string][]*desired {
	groups := map[string][]*desired{}
	for _, o := range slices.Concat(d.stages...) {
		if o.Intent != plan.Own || kinds.Of(o.Kind).Contains != 0 {
			continue
		}
		if groups[""] = append(groups[""], o); o.Namespace != "" {
			groups[o.Namespace] = append(groups[o.Namespace], o)
		}
	}
	return groups
}
