package engine

import (
	"cmp"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A result is what came of one desired object. The report is derived from these.
type result struct {
	judge.Decision
	desired *desired
	// origin is that of the neighbours of a missing object.
	origin origin
	// unserved is set if the server does not have the object's kind.
	unserved bool
	// sparedDryRun is set if the write is to confirm the drift.
	sparedDryRun bool
	// mutations are those that a repair tried, in order.
	mutations []apply.Mutation
	// applied is set once the action, or its dry run, has succeeded.
	applied bool
	// failure is why the action did not.
	failure error
	// displaced is an earlier desired object for the same object, which lacks the marks of that one's plan.
	displaced *desired
	// releasedVersion is the resourceVersion of an object that is in sync and no longer in Live.
	releasedVersion string
	// remarks are those of a released object, whose decision can no longer give them.
	remarks []judge.Remark
	// excuses hold the differences that the user's rules keep from being drift.
	excuses []excuse
	// rendered is the desired object, in mode Render.
	rendered plan.Body
}

func (r *result) err() error { return cmp.Or(r.Err, r.failure) }

// isListed reports whether the object gets a row.
func (r *result) isListed() bool { return r.Reason.Code != judge.CodeNotApplicable }

// isPending reports whether the object is yet to be written.
func (r *result) isPending() bool { return r.Action != "" && !r.applied && r.failure == nil }

// isInvalid reports whether the server has found the pending write invalid, and will do so
// again in a repair. It may not if the repair first changes the object's CRD.
func (r *result) isInvalid() bool {
	if !r.isPending() || !apierrors.IsInvalid(r.Doubt) {
		return false
	}
	run := r.desired.run
	definition := run.results[run.objects[identify(kinds.DefinitionOf(r.Ref), false)]]
	return definition == nil || definition.Action == ""
}

// isRepaired reports whether the action has been carried out for real.
func (r *result) isRepaired() bool { return r.applied && r.lastChange() != nil }

// isHeld reports whether the object is deleted, but still there for its finalizers.
func (r *result) isHeld() bool {
	return r.isRepaired() && r.Action == report.ActionDelete && r.current() != nil
}

// isInPlace reports whether what comes after a drifted object may go on. A
// manifest that has been written is in place, even if a rival keeps changing it.
func (r *result) isInPlace() bool {
	hasRival := r.Reason.Code == report.ReasonUndone || r.Reason.Code == report.ReasonContested
	return r.applied && !r.isHeld() || hasRival && r.Policy.IsFromFiles() && r.Live != nil
}

// mayBeInUse reports whether an object is to be deleted for reasons that other
// objects could have changed. One that the plan can spare is unwanted for what
// it says itself, which the deletion's precondition guards.
func (r *result) mayBeInUse() bool {
	return r.Intent == plan.Absent && (r.Skip == nil || kinds.Of(r.Kind).Contains != 0)
}

// lastChange returns the latest mutation that changed the cluster; nil if none did.
func (r *result) lastChange() *apply.Mutation {
	for i, m := range slices.Backward(r.mutations) {
		if m.Err == nil && !m.DryRun {
			return &r.mutations[i]
		}
	}
	return nil
}

// current is the object as the pass leaves it; nil if it is absent.
func (r *result) current() *plan.Live {
	if m := r.lastChange(); m != nil {
		return m.After
	}
	return r.Live
}

// A writeLog holds what one reconciler has written in a repair, over all its
// attempts. A later attempt finds in sync, or no longer wants, what an earlier one wrote.
type writeLog struct {
	results []*result
	// mu guards byObject, which a plan's advice may still read while the plan is written.
	mu       sync.Mutex
	byObject map[identity][]*result
}

func (l *writeLog) add(r *result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byObject == nil {
		l.byObject = map[identity][]*result{}
	}
	// An object and its status are one object to those who read it.
	id := identify(r.Ref, false)
	l.results, l.byObject[id] = append(l.results, r), append(l.byObject[id], r)
}

// of lists the writes to an object or to its status, the earliest first.
func (l *writeLog) of(ref plan.Ref) []*result {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byObject[identify(ref, false)]
}

// latest returns the last write for the same desired object, in any attempt; nil if there is none.
func (l *writeLog) latest(o *desired) *result {
	for _, r := range slices.Backward(l.of(o.Ref)) {
		if r.Status == o.Status {
			return r
		}
	}
	return nil
}
