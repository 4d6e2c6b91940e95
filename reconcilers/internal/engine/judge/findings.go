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
	// Flaws are drift. SkewedFlaws are not, since a manager that we defer to wrote them.
	Flaws, SkewedFlaws []Flaw
	Warnings           []report.Warning
}

// A Flaw is drift that we cannot repair.
type Flaw struct {
	plan.Flaw
	// Author is nil if nobody is on record.
	Author *owners.Manager
}

// FlawReason says why an object with flaws stays drifted.
func (f Findings) FlawReason() Reason {
	return Reason{Code: report.ReasonUnrepairable, Detail: f.Flaws[len(f.Flaws)-1].Reason}
}

// Audit gathers the findings on an object. An absent one has none.
func (j Judge) Audit(c Case) Findings {
	if c.Live == nil {
		return Findings{}
	}
	var audit plan.Audit
	if c.Audit != nil {
		audit = c.Audit(c.Live)
	}
	if c.Live.GetDeletionTimestamp() != nil && c.Intent == plan.Own {
		audit.Flaws = append(audit.Flaws, plan.Flaw{
			Path: ".metadata.deletionTimestamp", Reason: "it is being deleted, and can be created again only when it is gone",
		})
	}
	findings := Findings{Warnings: audit.Warnings}
	for _, given := range audit.Flaws {
		flaw := Flaw{Flaw: given}
		if pattern, err := fieldpath.Parse(flaw.Path); err == nil {
			if field, found := pattern.Find(c.Live.Object); found {
				if j.Ignore.Paths(c.Object).Covers(field) {
					continue
				}
				flaw.Author = owners.Read(c.Kind, c.Live.ManagedFields).LastWriter(field)
			}
		}
		if flaw.Author != nil && slices.Contains(c.DeferTo, flaw.Author.Name) {
			findings.SkewedFlaws = append(findings.SkewedFlaws, flaw)
		} else {
			findings.Flaws = append(findings.Flaws, flaw)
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
	return compare.Diff(firm.Schema, d.Mask(d.Live.Object, target).Paths(), deferring, target), target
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
