package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// installTime is how long after its start a pending installation may still lack
// objects. It is twice what Helm gives a pre-install hook by default.
const installTime = 10 * time.Minute

// readEarlier reads some of the release's earlier revisions. It passes over those that Helm has dropped meanwhile.
func (r *release) readEarlier(ctx context.Context, view plan.View, revisions []revision) ([]*record, error) {
	records, failures := make([]*record, len(revisions)), make([]error, len(revisions))
	parallel.Each(len(revisions), maxUnpacking, func(i int) {
		ref := revisions[i].stored
		// Only the labels of a stored revision ever change, and a watch follows those already.
		stored, err := view.Get(plan.Guessing(ctx), ref.Kind, ref.Namespace, ref.Name)
		if failures[i] = err; stored == nil {
			return
		}
		if records[i], err = r.history.read(ref, stored); err != nil {
			failures[i] = recordError(ref, err)
		}
	})
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return nil, failures[i]
	}
	return slices.DeleteFunc(records, func(earlier *record) bool { return earlier == nil }), nil
}

// placeEarlier returns the objects of each of some earlier revisions.
func (r *release) placeEarlier(ctx context.Context, view plan.View, revisions []revision) ([][]objects.Placed, error) {
	records, err := r.readEarlier(ctx, view, revisions)
	if err != nil {
		return nil, err
	}
	placed := make([][]objects.Placed, len(records))
	for i, earlier := range records {
		// What is no valid object was never created, and may be why the revision failed.
		decoded, _, _ := decodeManifest(earlier.Manifest)
		r.markAll(decoded)
		all, err := objects.Place(ctx, view, decoded, r.record.Namespace)
		if err != nil {
			return nil, err
		}
		// An API version that is no longer served cannot be what is live.
		placed[i], _ = objects.Latest(slices.DeleteFunc(all, func(o objects.Placed) bool { return o.Unserved != nil }))
	}
	return placed, nil
}

// mayBeLive lists the earlier revisions that objects may still be at: after a failed
// or unfinished operation, all back to the last one that succeeded.
func (r *release) mayBeLive() []revision {
	if r.status == deployed {
		return nil
	}
	earlier := r.earlier
	if i := slices.IndexFunc(earlier, func(e revision) bool { return e.status == uninstalled }); i >= 0 {
		earlier = earlier[:i]
	}
	// A rollback that fails marks the revision before it as superseded, so none may be left as deployed.
	for _, status := range []string{deployed, superseded} {
		if i := slices.IndexFunc(earlier, func(e revision) bool { return e.status == status }); i >= 0 {
			return earlier[:i+1]
		}
	}
	return earlier
}

// An unsettled release has objects that may be at any of several revisions.
type unsettled struct {
	// revisions is how many, and forms holds what each says of an object, the newest first.
	revisions int
	forms     map[objects.Identity][]objects.Placed
}

// addUnsettled adds the objects that only the earlier revisions have.
func (d *draft) addUnsettled(ctx context.Context, view plan.View) error {
	earlier, err := d.placeEarlier(ctx, view, d.mayBeLive())
	if err != nil {
		return err
	}
	d.unsettled = &unsettled{revisions: 1 + len(earlier), forms: map[objects.Identity][]objects.Placed{}}
	for i, placed := range slices.Concat([][]objects.Placed{d.placed}, earlier) {
		for _, o := range placed {
			id := objects.Identify(o.Ref)
			if i > 0 && d.unsettled.forms[id] == nil {
				d.placed = append(d.placed, o)
			}
			d.unsettled.forms[id] = append(d.unsettled.forms[id], o)
		}
	}
	return nil
}

// mayBeAbsent reports whether one of the states that the release may be in lacks an object.
func (d *draft) mayBeAbsent(o objects.Placed, now time.Time) bool {
	if d.unsettled == nil {
		return false
	}
	return d.status == uninstalling || d.isInstalling(now) || len(d.unsettled.forms[objects.Identify(o.Ref)]) < d.unsettled.revisions
}

func (r *release) isInstalling(now time.Time) bool {
	return r.status == pendingInstall && now.Sub(r.created) < installTime
}

// histories returns a function that tells what the other revisions say of each object.
func (d *draft) histories() func(objects.Placed) *plan.History {
	var (
		reading sync.Mutex
		earlier map[plan.Ref][]plan.Body
	)
	// One read serves all objects of the release, and all passes of a watch. A failed one is tried again.
	earlierOf := func(ctx context.Context, view plan.View, ref plan.Ref) ([]plan.Body, error) {
		reading.Lock()
		defer reading.Unlock()
		if earlier == nil {
			revisions, err := d.placeEarlier(ctx, view, d.earlier)
			if err != nil {
				return nil, fmt.Errorf("reading the earlier revisions of the release: %w", err)
			}
			earlier = map[plan.Ref][]plan.Body{}
			for _, o := range slices.Concat(revisions...) {
				earlier[o.Ref] = append(earlier[o.Ref], o.Body)
			}
		}
		return earlier[ref], nil
	}
	settled := &plan.History{Earlier: earlierOf}
	return func(o objects.Placed) *plan.History {
		switch {
		case len(d.earlier) == 0:
			return nil
		case d.unsettled == nil:
			return settled
		}
		history := &plan.History{}
		for _, form := range d.unsettled.forms[objects.Identify(o.Ref)][1:] {
			history.MayBeLive = append(history.MayBeLive, form.Body)
		}
		return history
	}
}

// holdUnsettled keeps a plan from repairing anything, and warns of that.
func (d *draft) holdUnsettled(p *plan.Plan, now time.Time) {
	advice := "upgrade it or roll it back"
	if strings.HasPrefix(d.status, "pending-") || d.status == uninstalling {
		advice = "Helm is at work on it, or was interrupted"
	}
	state := fmt.Sprintf("revision %d of the release %s is %q", d.revision, d.release, d.status)
	p.Hold = plan.Hold{Reason: report.ReasonReleaseNotDeployed, Message: state + ", so nothing is repaired from it; " + advice}
	p.Warnings = append(p.Warnings, report.Warning{
		ID: "ReleaseNotDeployed", Message: state + ", so its objects are compared with each revision that may be live, and none is repaired; " + advice,
	})
	if d.isInstalling(now) {
		p.Recheck = installTime
	}
	for _, forms := range d.unsettled.forms {
		for _, o := range forms[1:] {
			if o.Is(plan.Secret) {
				p.Secrets = append(p.Secrets, o.Body)
			}
		}
	}
}
