package report

import (
	"strconv"
	"time"
)

// ObjectAccepted differs only in values that the config file accepts. It is not drift.
const ObjectAccepted ObjectState = "Accepted"

// EventAccepted is an object whose state has become ObjectAccepted.
const EventAccepted EventType = "Accepted"

// An AcceptedChange is a field that differs, and that an entry of the config file accepts for now.
type AcceptedChange struct {
	Change
	Reason string `json:"reason"`
	// Until is the moment from which the field is drift again.
	Until time.Time `json:"until"`
	// DaysLeft counts the whole days to then.
	DaysLeft int `json:"daysLeft"`
}

// Terms gives "accepted, 3 days left: INC-4411".
func (a AcceptedChange) Terms() string {
	left := strconv.Itoa(a.DaysLeft) + " days"
	switch a.DaysLeft {
	case 0:
		left = "less than a day"
	case 1:
		left = "1 day"
	}
	return "accepted, " + left + " left: " + a.Reason
}

// An IgnoredChange is a field that would be drift but for an ignore rule.
type IgnoredChange struct {
	Change
	// Rule says where the rule was given, and Reason is the one that it has, if any.
	Rule   string `json:"rule"`
	Reason string `json:"reason,omitempty"`
}

// The IDs of the warnings about an entry under "accepted" that has no effect.
const (
	WarningAcceptedExpired = "AcceptedExpired"
	WarningAcceptedUnused  = "AcceptedUnused"
)
