package judge

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Two sizes change for good reasons, and putting them back does harm or cannot
// be done: the replicas of a workload, and the storage of a claim.

var replicas = fieldpath.Fields("spec", "replicas")

// allowForAutoscaler leaves the count of replicas to an autoscaler, if the workload has one.
func (j Judge) allowForAutoscaler(c Case, result Comparison) Comparison {
	count, wanted := c.Live.Field("spec", "replicas"), plan.MapAt(result.Want, "spec")["replicas"]
	if count == nil || schema.Equal(nil, count, plan.MapAt(result.Target, "spec")["replicas"]) {
		return result
	}
	writer := result.Rules.Owners.LastWriter(replicas)
	byController, byPerson := j.isBy(owners.Controller, writer, result), j.isBy(owners.Person, writer, result)
	if byController && j.AllAdditions {
		return result
	}
	if wanted == nil && byController && writer.Subresource == "scale" {
		return result.carrying(c.Live, replicas)
	}
	// A count that the manifest sets is the autoscaler's only once that has changed it.
	if wanted != nil && !byController && count != int64(0) {
		return result
	}
	switch least, scaled := c.Autoscaler(); {
	case !scaled || wanted != nil && !byController && least > 0:
		return result
	case byPerson && wanted == nil && count != max(least, 1):
		// The default of one may be below what the autoscaler allows. Only the autoscaler knows when none will do.
		result.Target = maps.Clone(result.Target)
		spec := maps.Clone(plan.MapAt(result.Target, "spec"))
		result.Target["spec"], spec["replicas"] = spec, max(least, 1)
		return result
	default:
		return result.carrying(c.Live, replicas)
	}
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
		result.flaws = append(result.flaws, Flaw{Author: writer, Flaw: plan.Flaw{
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
