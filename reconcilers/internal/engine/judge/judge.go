package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Judge holds the user's choices that bear on every decision.
type Judge struct {
	Ignore filter.Ignores
	// Accepted holds the entries that are in force on the cluster.
	Accepted filter.Acceptances
	Roles    owners.Roles
	// Sensitive adds patterns to those of the labels and annotations that a person must not add.
	Sensitive []string
	// AllAdditions counts as drift whatever any client added to an authored object's body.
	AllAdditions bool
	// Prune and Recreate allow the two actions that delete.
	Prune, Recreate bool
}

// Decide compares the desired object with the live one. An update that it asks for
// is yet to be confirmed by a dry run.
func (j Judge) Decide(c Case) Decision {
	if c.Intent == plan.Absent {
		return j.decideUnwanted(c)
	}
	if met := j.Accepted.MetBy(c.Object, c.Live); met != nil {
		j.Ignore = slices.Concat(j.Ignore, met.Rules())
	}
	if c.Unknown != nil {
		return j.decideUnknown(c)
	}
	d := Decision{Case: c, Findings: j.Audit(c)}
	if c.Intent == plan.Create && c.Live != nil {
		return d.Unchanged()
	}
	compared := j.Compare(c)
	if compared.Err != nil || compared.Need != 0 {
		return compared
	}
	d.Comparison = compared.Comparison
	switch err := j.Ignore.Check(c.Object, d.Rules.Schema, c.LiveBody()); {
	case err != nil:
		return Failed(c, err)
	case c.Live == nil:
		d.State, d.Action = report.ObjectMissing, report.ActionCreate
		return d
	default:
		d.Unrepairable = slices.Concat(d.Unrepairable, d.unrepairable, j.irrevocable(d))
		if c.AuditsRest {
			return j.withRestAudited(d)
		}
		return d.withChanges()
	}
}

func (d Decision) withChanges() Decision {
	if !d.Differs {
		return d.Unchanged()
	}
	d.State, d.Action, d.Changes = report.ObjectModified, report.ActionUpdate, d.Diff(d.Target)
	return d
}

// Ignoring decides again with more fields left as they are live.
func (d Decision) Ignoring(fields fieldpath.Set) Decision {
	d.Rules.Ignore = slices.Concat(d.Rules.Ignore, fields)
	d.Target, d.Differs = compare.Target(d.Live.Object, d.Want, d.Rules)
	return d.withChanges()
}

// Dropping decides again with what others have added at some fields removed.
func (d Decision) Dropping(fields ...fieldpath.Path) Decision {
	d.Rules.Whole = slices.Clone(d.Rules.Whole)
	for _, field := range fields {
		d.Rules.Whole = append(d.Rules.Whole, field.Pattern())
	}
	return d.Ignoring(nil)
}

// WithMinted returns the decision for a desired body that has real keys and tokens
// in place of the placeholders that were compared.
func (d Decision) WithMinted(given plan.Body) Decision {
	d.Given, d.Want = given, compare.Normalize(d.Object, given, d.LiveBody())
	if d.Live != nil {
		d.Target, _ = compare.Target(d.Live.Object, d.Want, d.Rules)
	}
	return d
}

func (j Judge) decideUnwanted(c Case) Decision {
	if c.Live == nil {
		return NotApplicable(c)
	}
	d := Decision{Case: c, State: report.ObjectUnwanted, Action: report.ActionDelete}
	switch deleting := c.Live.GetDeletionTimestamp() != nil; {
	case deleting && c.Policy.IsAuthored() && len(c.Live.GetFinalizers()) > 0:
		return d.Leave(HeldBy(c.Live))
	case deleting:
		return NotApplicable(c)
	case !j.Prune:
		return d.Leave(Reason{Code: report.ReasonNeedsPrune})
	default:
		return d
	}
}
