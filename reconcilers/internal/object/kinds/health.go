package kinds

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"

// Health amends what cli-utils' kstatus says of a kind.
type Health struct {
	// Idle reports an object that is not meant to make progress.
	Idle func(live *plan.Live) bool
	// Failure says why an object has failed for good, where kstatus calls it current.
	Failure func(live *plan.Live) string
	// Recovers is set if what kstatus calls a failure may pass by itself.
	Recovers bool
}
