package plan

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"

// A source has two ways to keep a write back. What it skips is not checked at
// all. What it holds is checked and reported, but not repaired.

// Skipped returns a plan that checks nothing, for the given reason.
func Skipped(reason string) Plan {
	return Plan{Stages: []Stage{{Skip: reason}}}
}

// NothingToCheck is Skipped where that leaves no object unchecked, as for a release that is uninstalled.
func NothingToCheck(reason string) Plan {
	return Plan{Stages: []Stage{{Skip: reason, IsEmpty: true}}}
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

// Paused returns the hold for an object whose deployer was told to leave it alone.
func Paused(why string) Hold {
	return Hold{Reason: report.ReasonPaused, Message: why + "; --include-paused repairs it anyway"}
}

// Untrusted returns the hold for a write that the word of a record is not enough for, unless the user names the record.
func Untrusted(why, record string) Hold {
	return Hold{Reason: report.ReasonAccess, Message: why + "; if you trust its record, name it: --from " + record}
}

// Holds reports whether h keeps a write back.
func (h Hold) Holds() bool { return h.Reason != "" }
