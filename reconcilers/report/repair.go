package report

import (
	"context"
	"time"
)

// KindRepairList is the type of the list that the history command prints.
const KindRepairList = "RepairList"

// A Repair is one record of the journal.
type Repair struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Origin is what made the repair: reconcile, watch, inspect, undo or rollback.
	Origin string `json:"origin"`
	// Undoes is the ID of the repair that this one took back.
	Undoes   string           `json:"undoes,omitempty"`
	Clusters []string         `json:"clusters"`
	Objects  []RepairedObject `json:"objects"`
	// DisplayNames has those of the clusters that have one, by name.
	DisplayNames map[string]string `json:"displayNames,omitempty"`
	// Problem says why the record cannot be read, or not all of it.
	Problem string `json:"problem,omitempty"`
}

// A RepairedObject is what a past repair did to one object.
type RepairedObject struct {
	Cluster string `json:"cluster"`
	ObjectID
	Action  Action  `json:"action"`
	Outcome Outcome `json:"outcome"`
}

// Outcome is what became of a write.
type Outcome string

// The outcomes. It is unknown if no answer came, or if the process was killed before one did.
const (
	OutcomeDone    Outcome = "Done"
	OutcomeFailed  Outcome = "Failed"
	OutcomeUnknown Outcome = "Unknown"
)

// Repairs is the state of an object that the action is for.
func (a Action) Repairs() ObjectState {
	switch a {
	case ActionCreate:
		return ObjectMissing
	case ActionDelete:
		return ObjectUnwanted
	default:
		return ObjectModified
	}
}

// An UndoPlan is ready to take back the last repair of one cluster.
type UndoPlan struct {
	Repair Repair
	// Plan holds the objects, each with the action that restores it or the reason why it stays.
	Plan *Cluster
	// CarryOut does no more than Plan shows, and returns the outcome.
	CarryOut func(context.Context) *Cluster
}
