package plan

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"

// A source has two ways to keep a write back. What it skips is not checked at
// all. What it holds is checked and reported, but not repaired.

// Skipped returns a plan that checks nothing, for the given reason.
func Skipped(reason string) Plan {
	return Plan{Stages: []Stage{{Skip: reason}}}
}

// A Hold says why drift is reported but not repaired. The zero value holds nothing.
type Hold struct {
	Reason report.Reason
	// Message says, in one sentence, why and how to go on.
	Message string
}

// Refusal returns a hold that no flag lifts. It holds nothing if the message is empty.
func Refusal(message string) Hold {
	if message == "" {
		return Hold{}
	}
	return Hold{Reason: report.ReasonRefused, Message: message}
}

// Holds reports whether h keeps a write back.
func (h Hold) Holds() bool { return h.Reason != "" }
