package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
)

// An upgrade deletes what the last deployed revision has and the new one lacks. So an object
// that only a failed revision had stays for good, and not even an uninstall removes it.

// keptLeftover is why a leftover is not pruned: it may hold data, and a record can be forged.
var keptLeftover = plan.Refusal("its release no longer lists it, as after a failed upgrade, so Helm will never remove it; " +
	"delete it, or annotate it with helm.sh/resource-policy=keep")

// WithScanner returns the reconciler for a run that lists every object anyway. It also finds
// the leftovers whose revision Helm has dropped, and those that Helm failed to delete.
func (h *Reconciler) WithScanner(scanner *scan.Scanner) plan.Reconciler { return scanning{h, scanner} }

type scanning struct {
	*Reconciler
	scanner *scan.Scanner
}

func (s scanning) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	found := s.survey(ctx, cluster, read)
	read.PreloadPlans(ctx, found.plans)
	// The source "edits" reports what the scan could not list.
	return found.withLeftovers(ctx, read, s.scanner.Scan(ctx, read).Released), nil
}

// unfinished lists the earlier revisions that failed or were interrupted, each with the
// one before it. A rollback starts from the failed one, and forgets what only that other had.
func (r *release) unfinished() (revisions []revision) {
	isUnfinished := func(e revision) bool { return !slices.Contains([]string{deployed, superseded, uninstalled}, e.status) }
	for i, earlier := range r.earlier {
		if isUnfinished(earlier) || i > 0 && isUnfinished(r.earlier[i-1]) {
			revisions = append(revisions, earlier)
		}
	}
	return revisions
}

// unfinishedObjects lists what those revisions had.
func (r *release) unfinishedObjects(ctx context.Context, view plan.View) (refs []plan.Ref, _ error) {
	revisions, err := r.placeEarlier(ctx, view, r.unfinished())
	if err != nil {
		return nil, fmt.Errorf("looking for what its failed revisions left behind: %w", err)
	}
	for _, o := range slices.Concat(revisions...) {
		refs = append(refs, o.Ref)
	}
	return refs, nil
}

// withLeftovers adds a plan for each release that has left objects behind. released are those that a scan has seen.
func (s *survey) withLeftovers(ctx context.Context, read plan.Reader, released map[deployers.Release][]plan.Ref) []plan.Plan {
	more := make([]plan.Plan, len(s.checked))
	parallel.Each(len(s.checked), maxRequests, func(i int) {
		d := s.checked[i]
		var suspects []plan.Ref
		seen := map[objects.Identity]bool{}
		for _, ref := range slices.Concat(d.formerObjects, released[d.marks()]) {
			if id := objects.Identify(ref); !s.listed[id] && !seen[id] && read.Selects(ref) {
				suspects, seen[id] = append(suspects, ref), true
			}
		}
		more[i] = d.planLeftovers(ctx, read, suspects)
	})
	return slices.Concat(s.plans, slices.DeleteFunc(more, func(p plan.Plan) bool { return p.Err == nil && p.Stages == nil }))
}

// planLeftovers reads the suspects first, since an object that a plan names is not audited.
func (d *draft) planLeftovers(ctx context.Context, read plan.Reader, suspects []plan.Ref) plan.Plan {
	p := plan.Plan{Source: d.source(), Err: d.formerErr, Marks: true, Verify: d.verify}
	lives, failures := make([]*plan.Live, len(suspects)), make([]error, len(suspects))
	parallel.Each(len(suspects), maxRequests, func(i int) { lives[i], failures[i] = read.Get(ctx, suspects[i]) })
	var unwanted []plan.Object
	for i, ref := range suspects {
		isRightlyThere := func(live *plan.Live) bool { return !d.isLeftover(ref, live) }
		// The engine meets any failure of the read again, and reports it for this object alone.
		isUnread := failures[i] != nil && !errors.Is(failures[i], plan.ErrNoAPI)
		if isUnread || lives[i] != nil && !isRightlyThere(lives[i]) {
			unwanted = append(unwanted, plan.Object{
				Ref: ref, Intent: plan.Absent, Policy: plan.Record, Skip: isRightlyThere, Hold: func(*plan.Live) plan.Hold { return keptLeftover },
			})
		}
	}
	if unwanted != nil {
		p.Stages = []plan.Stage{{Objects: unwanted}}
	}
	return p
}

// isLeftover reports whether an object that the release does not list is still the release's, and was not meant to stay.
func (d *draft) isLeftover(ref plan.Ref, live *plan.Live) bool {
	metadata := deployers.MetadataOf(live)
	tool := deployers.Of(metadata)
	switch {
	case deployers.ReleaseOf(live) != d.marks(), tool != nil && !tool.UsesHelm && tool != deployers.Kubectl:
		// Another deployer has taken it over.
		return false
	case metav1.GetControllerOfNoCopy(metadata) != nil, live.GetDeletionTimestamp() != nil:
		return false
	case deployers.KeepMark(live.Object) != "", deployers.IsHook(live.Object):
		return false
	default:
		asManifest := &objects.Object{APIVersion: ref.Kind.APIVersion, Kind: ref.Kind.Name, Namespace: ref.Namespace, Name: ref.Name, Body: live.Object}
		return !d.rules.excuse(objects.Placed{Object: asManifest, Ref: ref}).spares(live)
	}
}
