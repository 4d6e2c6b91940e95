package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A deleted object does not say who deployed it, so this file asks the rest of its plan.

// neighboursAsked is how many of a missing object's neighbours are asked who deployed
// them, or are read for that. neighboursCounted is how many vote on their tool.
const neighboursAsked, neighboursCounted = 4, 16

// An origin is where a missing object's neighbours come from.
type origin struct {
	apply.Origin
	// standIn is the neighbour that the holds look at in the object's place. It may be nil.
	standIn *judge.Decision
	// inDoubt is set if the neighbours leave open whether a GitOps controller deploys the object, and listing if its inventory says so.
	inDoubt bool
	listing *deployers.Listing
	// replacement says what seems to have taken the place of a record's objects; empty if nothing does.
	replacement string
}

// placeMissing finds the deployer of each object that is to be created, and holds the creations that are not ours to make.
func (p *pass) placeMissing(ctx context.Context, runs ...*reconcilerRun) {
	type group struct {
		plan      *placedPlan
		namespace string
	}
	var missing []*result
	byNamespace, byNeighbourhood := map[group]origin{}, map[group]origin{}
	for _, o := range selected(runs...) {
		r := o.run.results[o]
		if r.Action != report.ActionCreate || !holds.Cover(o.Object) {
			continue
		}
		own := group{o.plan, o.Namespace}
		if _, known := byNamespace[own]; !known {
			around := group{o.plan, neighbourhoodOf(o)}
			if _, known := byNeighbourhood[around]; !known {
				byNeighbourhood[around] = p.originOf(ctx, o, o.plan.byNamespace()[around.namespace])
			}
			byNamespace[own] = byNeighbourhood[around]
		}
		r.origin, missing = byNamespace[own], append(missing, r)
	}
	p.lookUpInventories(ctx, missing)
	parallel.Each(len(missing), p.Parallelism, func(i int) {
		r := missing[i]
		if r.Err != nil {
			return
		}
		if verdict := p.checkHolds(ctx, r.desired, r.Decision, r.origin); verdict.Holds() {
			r.Decision = r.Holding(verdict.Hold)
		}
	})
}

// neighbourhoodOf is a missing object's namespace. It is empty, for the whole plan, if that is one
// record, or if nothing that is desired there exists, as where a chart puts one binding into
// kube-system. A namespace that is missing too is that of something new.
func neighbourhoodOf(o *desired) string {
	namespace := o.run.objects[identify(plan.Namespace.On(o.Server, "", o.Namespace), false)]
	isNew := namespace != nil && !namespace.mayExist()
	if o.Provenance == nil && (isNew || slices.ContainsFunc(o.plan.byNamespace()[o.Namespace], (*desired).mayExist)) {
		return o.Namespace
	}
	return ""
}

// mayExist reports whether the object was there when it was read, or has not been read.
func (o *desired) mayExist() bool {
	r := o.run.results[o]
	return r == nil || r.Live != nil || r.releasedVersion != ""
}

func (p *pass) originOf(ctx context.Context, missing *desired, objects []*desired) origin {
	present := slices.DeleteFunc(slices.Clone(objects), func(o *desired) bool { return !o.mayExist() })
	var neighbours []*result
	gone := slices.DeleteFunc(slices.Clone(objects), (*desired).mayExist)
	reads, unread := 0, 0
	for _, o := range present {
		r := o.run.results[o]
		if (r == nil || r.Live == nil) && reads < neighboursAsked {
			r, reads = p.recovering(o, func() *result { return p.decide(ctx, o) }), reads+1
		}
		switch {
		case r == nil:
			unread++
		case r.Live != nil:
			neighbours = append(neighbours, r)
		case r.State == report.ObjectMissing:
			gone = append(gone, o)
		}
	}
	if missing.Provenance != nil {
		found := originOfRecord(missing.run.results[missing], neighbours)
		// Only a record with a date can be told to be the older.
		if mostAreGone := 2*len(gone) > len(objects)-unread; mostAreGone && found.standIn == nil && !missing.Provenance.Recorded.IsZero() {
			found.replacement = p.replacementOf(ctx, missing.run.results[missing], gone)
		}
		return found
	}
	var found origin
	if !missing.plan.Claims {
		found.Origin = commonOrigin(neighbours, 2*len(present) >= len(objects))
	}
	return found.withTool(neighbours[:min(len(neighbours), neighboursCounted)])
}

// originOfRecord goes by the objects' own word, since a release does not record under which name its program writes.
func originOfRecord(missing *result, neighbours []*result) (found origin) {
	release := deployers.ReleaseOf(plan.NewLive(missing.Want))
	for _, r := range neighbours {
		if r.Provenance != nil && holds.Successor(r.Decision) != nil {
			found.standIn = &r.Decision
			break
		}
	}
	for _, r := range neighbours {
		if release == (deployers.Release{}) || deployers.ReleaseOf(r.Live) != release {
			continue
		}
		if holder := r.Rules.Owners.MarkHolder(r.Rules.Additions.Roles); holder != nil {
			found.Deployer = holder.AsDeployer()
			break
		}
	}
	return found
}

// commonOrigin is the zero value unless the neighbours have one deployer that is
// not us. The missing objects are then taken for new, and are ours.
func commonOrigin(neighbours []*result, mostExist bool) apply.Origin {
	var common plan.Deployer
	for _, r := range neighbours[:min(len(neighbours), neighboursAsked)] {
		if r.Err != nil {
			return apply.Origin{}
		}
		// An object whose deployer is unknown says nothing either way.
		deployer, guest := r.Guest()
		common = cmp.Or(common, deployer)
		if disagrees := deployer != common && deployer != (plan.Deployer{}); !guest || disagrees {
			return apply.Origin{}
		}
	}
	// Only a server-side deployer would conflict with us, so only for that do a few neighbours outweigh many new objects.
	if common == (plan.Deployer{}) || !common.Applies && !mostExist {
		return apply.Origin{}
	}
	found := apply.Origin{Deployer: common, Release: deployers.ReleaseOf(neighbours[0].Live)}
	if slices.ContainsFunc(neighbours, func(r *result) bool { return deployers.ReleaseOf(r.Live) != found.Release }) {
		found.Release = deployers.Release{}
	}
	return found
}

// withTool adds the tool that deploys most of the neighbours, if there is one.
func (o origin) withTool(neighbours []*result) origin {
	byTool := map[*deployers.Tool][]*result{}
	for _, r := range neighbours {
		tool := deployers.Of(deployers.MetadataOf(r.Live))
		byTool[tool] = append(byTool[tool], r)
	}
	o.inDoubt = len(neighbours) == 0 || len(byTool[deployers.Flux])+len(byTool[deployers.ArgoCD]) > 0
	for tool, deployed := range byTool {
		if tool == nil || 2*len(deployed) <= len(neighbours) {
			continue
		}
		first := deployed[0]
		if o.standIn = &first.Decision; !tool.GitOps {
			break
		}
		o.Origin = apply.Origin{Tool: tool}
		o.Deployer, _ = first.Guest()
		// Another owner's marks would have that one prune the object.
		hasOtherOwner := func(r *result) bool { return tool.OwnerOf(r.Live.Object) != tool.OwnerOf(first.Live.Object) }
		if !slices.ContainsFunc(deployed, hasOtherOwner) {
			o.Marked, o.inDoubt = first.Live, false
		}
		if o.Marked != nil && tool.UsesHelm {
			o.Release = deployers.ReleaseOf(first.Live)
		}
	}
	return o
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
