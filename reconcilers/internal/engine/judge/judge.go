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
	Roles  owners.Roles
	// Sensitive adds patterns to those of the labels and annotations that a person must not add.
	Sensitive []string
	// AllAdditions counts as drift whatever any client added to an authored object's body.
	AllAdditions bool
	// Prune and Recreate allow the two actions that delete.
	Prune, Recreate bool
}

// Decide compares what is wanted with what is live. An update that it asks for
// is yet to be confirmed.
func (j Judge) Decide(c Case) Decision {
	if c.Intent == plan.Absent {
		return j.decideUnwanted(c)
	}
	d := Decision{Case: c, Findings: j.Audit(c)}
	if c.Intent == plan.Create && c.Live != nil {
		return d.Unchanged()
	}
	var err error
	if d.Comparison, err = j.Compare(c, plan.Minter{}); err == nil {
		err = j.Ignore.Check(c.Object, d.Rules.Schema, c.LiveBody())
	}
	switch {
	case err != nil:
		return Failed(c, err)
	case c.Live == nil:
		d.State, d.Action = report.ObjectMissing, report.ActionCreate
		return d
	default:
		d.Flaws = append(d.Flaws, d.flaws...)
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

// Minted returns the decision with real keys and tokens in place of the
// placeholders. Generating them is slow, so it is left until just before the write.
func (d Decision) Minted() (Decision, error) {
	if d.Policy.IsAuthored() {
		return d, nil
	}
	want, err := d.Object.Want(d.Live, plan.Minter{Real: true})
	if err != nil {
		return d, err
	}
	d.Want = compare.Normalize(d.Object, want, d.LiveBody())
	if d.Live != nil {
		d.Target, _ = compare.Target(d.Live.Object, d.Want, d.Rules)
	}
	return d, nil
}

func (j Judge) decideUnwanted(c Case) Decision {
	if c.Live == nil || c.Skip != nil && c.Skip(c.Live) {
		return Moot(c)
	}
	d := Decision{Case: c, State: report.ObjectUnwanted, Action: report.ActionDelete}
	switch deleting := c.Live.GetDeletionTimestamp() != nil; {
	case deleting && c.Policy.IsAuthored() && len(c.Live.GetFinalizers()) > 0:
		return d.Leave(HeldBy(c.Live))
	case deleting:
		return Moot(c)
	case !j.Prune:
		return d.Leave(Reason{Code: report.ReasonNeedsPrune})
	default:
		return d
	}
}
