package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/footprint"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Helm works out an upgrade from the last revision that succeeded. So it never
// removes what a failed revision added, though it still owns that.

// Revisions holds what the earlier revisions of a record say of an object.
type Revisions struct{ Bodies []plan.Body }

// leftovers finds the fields that the deployer owns, and that only earlier revisions had.
type leftovers struct {
	Case
	rules compare.Rules
	pasts []*footprint.Past
	// suspected is set once the deployer is seen to own a field that is not wanted.
	suspected bool
}

// findLeftovers makes the rules remove leftovers. It returns nil if the object has no earlier revisions.
func findLeftovers(c Case, rules *compare.Rules) *leftovers {
	if c.Live == nil || c.History == nil || c.History.Earlier == nil {
		return nil
	}
	l := &leftovers{Case: c, rules: *rules}
	if c.Earlier != nil {
		for _, body := range c.Earlier.Bodies {
			applied := func() plan.Body { return compare.Normalize(l.Object, body, nil) }
			l.pasts = append(l.pasts, &footprint.Past{Manager: c.Manager, Kind: c.Kind, Live: c.Live, Applied: applied})
		}
	}
	rules.Had = l.has
	return l
}

func (l *leftovers) has(path fieldpath.Path) bool {
	isOther := func(owner *owners.Manager) bool {
		return owner.Name != l.Deployer.Manager && (owner.Tool() == nil || !owner.Tool().UsesHelm)
	}
	managers := l.rules.Owners.Of(path)
	isCounter := l.rules.Facts.Counter != "" && path[len(path)-1].Field == l.rules.Facts.Counter
	if len(managers) == 0 || isCounter || slices.ContainsFunc(managers, isOther) {
		return false
	}
	l.suspected = true
	return slices.ContainsFunc(l.pasts, func(past *footprint.Past) bool { return past.Had(path) })
}

// needsRevisions reports whether only the earlier revisions can tell a leftover from a default.
func (l *leftovers) needsRevisions() bool { return l != nil && l.suspected && l.Earlier == nil }
