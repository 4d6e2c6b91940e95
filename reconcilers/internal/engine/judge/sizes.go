package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Two sizes change for good reasons, and putting them back does harm or cannot
// be done: the replicas of a workload, and the storage of a claim.

// allowForAutoscaler leaves the count of replicas to an autoscaler, if the workload has one.
func (j Judge) allowForAutoscaler(c Case, result Comparison) (Comparison, Need) {
	count, wanted := kinds.ReplicasOf(c.Live.Object), kinds.ReplicasOf(result.Want)
	if count == nil || schema.Equal(nil, count, kinds.ReplicasOf(result.Target)) {
		return result, 0
	}
	writer := result.Rules.Owners.LastWriter(kinds.Replicas)
	byController, byPerson := j.isBy(owners.Controller, writer, result), j.isBy(owners.Person, writer, result)
	// A count that the manifest sets is the autoscaler's only once that has changed it.
	setByManifest := wanted != nil && !byController
	switch {
	case byController && j.AllAdditions:
		return result, 0
	case wanted == nil && byController && writer.Subresource == "scale":
		return result.carrying(c.Live, kinds.Replicas), 0
	case setByManifest && count != int64(0):
		return result, 0
	case c.Autoscaler == nil:
		return result, NeedAutoscaler
	case !c.Autoscaler.Exists, setByManifest && c.Autoscaler.MinReplicas > 0:
		return result, 0
	}
	// The autoscaler corrects any other count by itself, but zero switches it off. The default of one may be below what it allows.
	if byPerson && wanted == nil && count == int64(0) {
		result.Target = kinds.WithReplicas(result.Target, max(c.Autoscaler.MinReplicas, 1))
		return result, 0
	}
	return result.carrying(c.Live, kinds.Replicas), 0
}

// raiseUnseenZero makes it drift that a workload without a desired count is at zero, although nobody
// is on record for that: the scale subresource takes zero for a removal, which has no owner.
func raiseUnseenZero(c Case, result Comparison) (Comparison, Need) {
	switch {
	case c.Provenance == nil && !c.Policy.IsFromFiles(), !result.isScaledToZeroByNobody(c.Live):
		return result, 0
	case c.Autoscaler == nil:
		return result, NeedAutoscaler
	case c.Autoscaler.Exists && c.Autoscaler.MinReplicas == 0:
		return result, 0
	}
	result.Target, result.Differs = kinds.WithReplicas(result.Target, max(c.Autoscaler.MinReplicas, 1)), true
	return result, 0
}

// noteUnseenCount tells of any other count that nobody is on record for. Server-side apply leaves the default count
// without an owner, and the server does not record who scales it then. That may be a controller, so it is no drift.
func noteUnseenCount(c Case, result Comparison) (Comparison, Need) {
	switch {
	case c.Provenance == nil && !c.Policy.IsFromFiles(), !result.isScaledUpByNobody(c):
		return result, 0
	case c.Autoscaler == nil:
		return result, NeedAutoscaler
	}
	result.isScaledUnseen = !c.Autoscaler.Exists && !c.Autoscaler.Unknown
	return result, 0
}

func (c Comparison) isScaledUpByNobody(of Case) bool {
	count, _ := kinds.ReplicasOf(of.Live.Object).(int64)
	// Without any managedFields, a count may as well have been there from the start.
	return count > 1 && c.leavesCountToDefault() && len(of.Live.ManagedFields) > 0 && owners.MayBeScaledUnseen(of.Kind, deployers.MetadataOf(of.Live))
}

func (c Comparison) isScaledToZeroByNobody(live *plan.Live) bool {
	return kinds.ReplicasOf(live.Object) == int64(0) && c.leavesCountToDefault() && len(c.Rules.Owners.Of(kinds.Replicas)) == 0
}

func (c Comparison) leavesCountToDefault() bool {
	return kinds.ReplicasOf(c.Want) == nil && kinds.DefaultReplicas(c.Rules.Schema) == int64(1) && !c.Rules.Ignore.Covers(kinds.Replicas)
}

// allowForGrowth leaves a claim as large as it has grown. Where no controller
// grew it, that is drift, but must not block the repair of the other fields.
func (j Judge) allowForGrowth(c Case, result Comparison) Comparison {
	if result.Rules.Facts.Outgrown == nil {
		return result
	}
	field, final := result.Rules.Facts.Outgrown(c.Live, result.Want)
	if field == nil || result.Rules.Ignore.Covers(field) {
		return result
	}
	writer := result.Rules.Owners.LastWriter(field)
	if !j.isBy(owners.Controller, writer, result) {
		if !final {
			return result
		}
		result.unrepairable = append(result.unrepairable, Unrepairable{Author: writer, Unrepairable: plan.Unrepairable{
			Path: field.String(), Reason: "the claim is larger than wanted and cannot shrink; raise the size in its manifest",
		}})
	}
	return result.carrying(c.Live, field)
}

// isBy reports whether a writer has a role, and has not deployed the object.
func (j Judge) isBy(role owners.Role, writer *owners.Manager, result Comparison) bool {
	return writer != nil && j.Roles.Of(writer) == role && writer != result.Rules.Owners.Deployer(j.Roles, result.Want)
}

// carrying compares again, with a field left as it is live.
func (c Comparison) carrying(live *plan.Live, field fieldpath.Path) Comparison {
	c.Carried = append(slices.Clip(c.Carried), field.Pattern())
	c.Rules.Ignore = append(slices.Clip(c.Rules.Ignore), field.Pattern())
	c.Target, c.Differs = compare.Target(live.Object, c.Want, c.Rules)
	return c
}
