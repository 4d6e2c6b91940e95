package judge

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Reason says why a repair leaves an object alone. The zero value is none.
type Reason struct {
	Code report.Reason
	// Subject is the field, object or manager that the reason is about.
	Subject string
	// Detail is the explanation of a reconciler or a kind, or how long the reason holds.
	Detail string
}

// CodeNotApplicable marks the decisions that NotApplicable returns. No report has it.
const CodeNotApplicable report.Reason = "not-applicable"

// HeldBy is the reason why an object that is being deleted is still there.
func HeldBy(live *plan.Live) Reason {
	return Reason{Code: report.ReasonFinalizing, Subject: strings.Join(live.GetFinalizers(), ", ")}
}

// String explains the reason to a user.
func (r Reason) String() string {
	switch r.Code {
	case report.ReasonNeedsPrune:
		return "it is deleted only with --prune"
	case report.ReasonNeedsRecreate:
		return "an immutable field differs (" + r.Subject + "); --recreate deletes the object and creates it again"
	case report.ReasonNeverRecreated:
		return "an immutable field differs (" + r.Subject + "), and " + r.Detail
	case report.ReasonFinalizing:
		return "its deletion has begun, and waits for the finalizer " + r.Subject
	case report.ReasonWaiting:
		return "it waits for " + r.Subject + ", which is not in sync"
	case report.ReasonUndone:
		return "the repair was undone at once"
	case report.ReasonContested:
		return r.Subject + " keeps undoing the repair, so it is left alone for " + r.Detail
	default:
		return r.Detail
	}
}
