package judge

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Findings are what a live object shows that no write of ours puts right.
type Findings struct {
	// Unrepairable is drift. Skewed is not, since a manager that we defer to wrote it.
	Unrepairable, Skewed []Unrepairable
	// Edits are drift too. They lie outside of the part of the object that its source gives.
	Edits    []compare.Difference
	Warnings []report.Warning
}

// Unrepairable is drift that no write of ours can put right, and who caused it.
type Unrepairable struct {
	plan.Unrepairable
	// Author is nil if nobody is on record.
	Author *owners.Manager
}

// UnrepairableReason says why an object with such drift stays drifted.
func (f Findings) UnrepairableReason() Reason {
	return Reason{Code: report.ReasonUnrepairable, Detail: f.Unrepairable[len(f.Unrepairable)-1].Reason}
}

// Audit gathers the findings on an object. An absent one has none.
func (j Judge) Audit(c Case) Findings {
	if c.Live == nil {
		return Findings{}
	}
	audit := c.Audited
	if c.Live.GetDeletionTimestamp() != nil && c.Intent == plan.Own {
		audit.Unrepairable = append(slices.Clip(audit.Unrepairable), plan.Unrepairable{
			Path: ".metadata.deletionTimestamp", Reason: "it is being deleted, and can be created again only when it is gone",
		})
	}
	findings := Findings{Warnings: audit.Warnings}
	for _, given := range audit.Unrepairable {
		drift := Unrepairable{Unrepairable: given}
		if pattern, err := fieldpath.Parse(drift.Path); err == nil {
			if field, found := pattern.Find(c.Live.Object); found {
				if j.Ignore.Paths(c.Object).Covers(field) {
					continue
				}
				drift.Author = owners.Read(c.Kind, c.Live.ManagedFields).LastWriter(field)
			}
		}
		if drift.Author != nil && slices.Contains(c.DeferTo, drift.Author.Name) {
			findings.Skewed = append(findings.Skewed, drift)
		} else {
			findings.Unrepairable = append(findings.Unrepairable, drift)
		}
	}
	return findings
}

// compared reports whether there was both a live and a wanted body to compare.
func (d Decision) compared() bool { return d.Live != nil && d.Want != nil }

// Skew lists what a repair would change too if it deferred to nobody, and
// returns the target that it would then have.
func (d Decision) Skew() ([]compare.Difference, plan.Body) {
	if !d.compared() || len(d.DeferTo) == 0 {
		return nil, nil
	}
	firm := d.Rules
	firm.DeferTo = nil
	deferring, _ := compare.Target(d.Live.Object, d.Want, d.Rules)
	target, _ := compare.Target(d.Live.Object, d.Want, firm)
	return compare.Diff(firm.Schema, nil, deferring, target), target
}

// Foreign lists the fields that others set and a repair keeps, sorted by path.
func (d Decision) Foreign() []compare.Difference {
	if !d.compared() {
		return nil
	}
	var kept []compare.Difference
	rules := d.Rules
	rules.Foreign = func(path fieldpath.Path, value any) { kept = append(kept, compare.Difference{Path: path, Live: value}) }
	compare.Target(d.Live.Object, d.Want, rules)
	slices.SortFunc(kept, func(a, b compare.Difference) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	return kept
}
