// Package health waits until the objects that a repair wrote are healthy, as
// cli-utils' kstatus judges them.
package health

import (
	"cmp"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A verdict is the health of one object. The zero value is healthy.
type verdict struct {
	// reason is why the object is not healthy.
	reason string
	// final is set if waiting will not help.
	final bool
}

// judge compares the live object with the one that the repair left. Each is nil if it is absent.
func judge(kind plan.Kind, written, live *plan.Live) verdict {
	facts := kinds.Of(kind).Health
	switch gone := live == nil || live.GetDeletionTimestamp() != nil; {
	case written == nil && live != nil && gone:
		return verdict{reason: "it is still being deleted"}
	case written == nil, gone && expires(kind, written):
		return verdict{}
	case gone:
		return verdict{reason: "it has been deleted since"}
	case facts.Idle != nil && facts.Idle(live):
		return verdict{}
	case facts.Failure != nil && facts.Failure(live) != "":
		return verdict{reason: facts.Failure(live), final: true}
	}
	result, err := status.Compute(&live.Unstructured)
	switch {
	case err != nil, result.Status == status.CurrentStatus:
		// A status that does not follow the conventions, as KKP's map of conditions, says nothing against the object.
		return verdict{}
	default:
		return verdict{reason: cmp.Or(result.Message, string(result.Status)), final: result.Status == status.FailedStatus && !facts.Recovers}
	}
}

// expires reports whether the object asks to be removed once it has done its work.
func expires(kind plan.Kind, object *plan.Live) (asks bool) {
	if expiry := kinds.Of(kind).Expiry; expiry != nil {
		_, asks = expiry.TimeToLive(object.Object)
	}
	return asks
}
