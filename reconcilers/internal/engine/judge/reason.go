package judge

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Reason says why a repair leaves an object alone. The zero value is none.
type Reason struct {
	Code Code
	// Subject is the field, object or manager that the reason is about.
	Subject string
	// Detail is the explanation of a reconciler or a kind, or how long the reason holds.
	Detail string
}

// A Code is one of the reasons.
type Code int

const (
	// NotApplicable is for an object that is not reported at all: it is gone as
	// it should be, optional and not there, or another reconciler's concern.
	NotApplicable Code = iota + 1
	// NeedsPrune is for an unwanted object in a run without --prune.
	NeedsPrune
	// NeedsRecreate is for drift in the immutable field Subject, in a run without --recreate.
	NeedsRecreate
	// NeverRecreated is for drift in the immutable field Subject of an object that must not be deleted.
	NeverRecreated
	// Finalizing is for an object whose deletion waits for the finalizers Subject.
	Finalizing
	// Flawed is for drift that no write of ours can put right.
	Flawed
	// Refused is for an object that its reconciler reports but does not repair.
	Refused
	// Paused is for an object of a paused cluster.
	Paused
	// Gated is for an object that waits for the object Subject to be in sync.
	Gated
	// Undone is for drift that came back within the repair that removed it.
	Undone
	// Contested is for an object that the manager Subject keeps changing back.
	Contested
	// NotShown is for an action that the plan which a person confirmed did not have.
	NotShown
	// ChangedSinceShown is for drift that is no longer as a person saw it.
	ChangedSinceShown
)

// HeldBy is the reason why an object that is being deleted is still there.
func HeldBy(live *plan.Live) Reason {
	return Reason{Code: Finalizing, Subject: strings.Join(live.GetFinalizers(), ", ")}
}

// String explains the reason to a user.
func (r Reason) String() string {
	switch r.Code {
	case NeedsPrune:
		return "it is deleted only with --prune"
	case NeedsRecreate:
		return "an immutable field differs (" + r.Subject + "); --recreate deletes the object and creates it again"
	case NeverRecreated:
		return "an immutable field differs (" + r.Subject + "), and " + r.Detail
	case Finalizing:
		return "its deletion has begun, and waits for the finalizer " + r.Subject
	case Gated:
		return "it waits for " + r.Subject + ", which is not in sync"
	case Undone:
		return "the repair was undone at once"
	case Contested:
		return r.Subject + " keeps undoing the repair, so it is left alone for " + r.Detail
	case NotShown:
		return "this was not in the plan that was confirmed; run again to see it"
	case ChangedSinceShown:
		return "it has changed since it was shown"
	default:
		return r.Detail
	}
}
