// Package edits has every object audited that no other source has a desired state for.
package edits

import (
	"context"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "edits"

// A Reconciler must run after all other sources.
type Reconciler struct {
	// Pick goes by the objects' own namespaces and names.
	Pick    plan.Pick
	Scanner *scan.Scanner
}

func (Reconciler) Name() string { return Name }

var unknown = plan.Audited("no source has its desired state")

// Plans has one plan for each object that the user named, and one for all others.
// Of those it lists only the few whose metadata does not rule an edit out.
func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	found := r.Scanner.Scan(ctx, read)
	if found.Err != nil {
		return nil, found.Err
	}
	var plans []plan.Plan
	for _, gap := range found.Gaps {
		plans = append(plans, plan.Plan{Err: gap})
	}
	isOurs := func(ref plan.Ref) bool {
		return r.Pick.Takes(ref.Namespace, ref.Name) && read.Selects(ref) && read.WantedBy(ref) == ""
	}
	rest := plan.Plan{Scan: &plan.Scan{UnreadKinds: found.UnreadKinds()}, Recheck: scan.Interval}
	for ref := range found.All {
		switch {
		case !isOurs(ref):
		case r.Pick.Named(ref.Namespace, ref.Name):
			source := &report.Source{Name: strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/")}
			plans = append(plans, plan.Plan{Source: source, Stages: []plan.Stage{{Objects: []plan.Object{audited(ref)}}}})
		default:
			rest.Scan.Audited++
		}
	}
	// All of a hand-made object is a person's, so there is nothing to tell an edit from.
	handMade := make(map[plan.Ref]bool, len(found.HandMade))
	for _, object := range found.HandMade {
		handMade[object.Ref] = true
	}
	var suspects []plan.Object
	for _, ref := range found.Suspects {
		if isOurs(ref) && !handMade[ref] && !r.Pick.Named(ref.Namespace, ref.Name) {
			suspects = append(suspects, audited(ref))
		}
	}
	rest.Stages = []plan.Stage{{Objects: suspects}}
	return append(plans, rest), nil
}

// audited passes over an object that has been deleted since the scan, as nothing says that it should exist.
func audited(ref plan.Ref) plan.Object {
	return plan.Object{Ref: ref, Policy: plan.Record, Want: unknown, Skip: func(live *plan.Live) bool { return live == nil }}
}
