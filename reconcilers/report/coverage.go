package report

import (
	"fmt"
	"slices"
)

// Coverage counts a cluster's objects by how closely they were checked.
type Coverage struct {
	// Compared counts the objects whose desired state a source gives.
	Compared int `json:"compared"`
	// Audited counts those without one, which were searched for fields that only a person owns.
	Audited int `json:"audited"`
	// Unchecked counts those for which neither could be done.
	Unchecked int `json:"unchecked"`
	// UnreadKinds are the kinds that could not be listed, as RESOURCE.GROUP, sorted.
	// Their objects are unchecked too, but nobody can count them.
	UnreadKinds []string `json:"unreadKinds,omitempty"`
}

// String gives the three counts, and that of the kinds whose objects nobody can count.
func (c Coverage) String() string {
	text := fmt.Sprintf("%d compared, %d audited, %d unchecked", c.Compared, c.Audited, c.Unchecked)
	switch len(c.UnreadKinds) {
	case 0:
		return text
	case 1:
		return text + ", and 1 kind not read"
	default:
		return fmt.Sprintf("%s, and %d kinds not read", text, len(c.UnreadKinds))
	}
}

// coverageOf adds up the coverage of some clusters. It is nil if none has any.
func coverageOf(clusters []Cluster) (total *Coverage) {
	for i := range clusters {
		part := clusters[i].Coverage
		if part == nil {
			continue
		}
		if total == nil {
			total = &Coverage{}
		}
		total.Compared += part.Compared
		total.Audited += part.Audited
		total.Unchecked += part.Unchecked
		total.UnreadKinds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(total.UnreadKinds, part.UnreadKinds))))
	}
	return total
}

// The reasons that concern coverage.
const (
	// ReasonNoDesiredState is for drift in an object that is only audited, which no repair can put right.
	ReasonNoDesiredState Reason = "no-desired-state"
	// ReasonReleaseNotDeployed is for the objects of a Helm release that has failed or is pending.
	ReasonReleaseNotDeployed Reason = "release-not-deployed"
	// ReasonUntracked is for an object that cannot be audited, since the server has no record of its writers.
	ReasonUntracked Reason = "untracked"
	// ReasonForbidden is for what is unchecked because RBAC does not allow it.
	ReasonForbidden Reason = "forbidden"
	// ReasonUnreachable is for what is unchecked because its server does not answer.
	ReasonUnreachable Reason = "unreachable"
	// ReasonNoMatch is for a name, a namespace or a selector that matches nothing.
	ReasonNoMatch Reason = "no-match"
	// ReasonFailed is for any other error.
	ReasonFailed Reason = "failed"
	// ReasonSkipped is for what a source passes over, other than on a paused cluster.
	ReasonSkipped Reason = "skipped"
	// ReasonNothingToCheck is for a skip that leaves no object unchecked, such as that of an uninstalled release.
	ReasonNothingToCheck Reason = "nothing-to-check"
)
