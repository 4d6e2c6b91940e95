package report

import "time"

// An Update is what watch mode learnt in one pass over one cluster.
type Update struct {
	// Cluster is the cluster's whole state. It is never changed afterwards.
	// A new cluster first comes as ClusterPending. It is nil in an update about
	// the fleet as a whole.
	Cluster *Cluster
	// Gone is set when the cluster has left the fleet or gone to another replica.
	Gone bool
	// Fleet is set after each discovery.
	Fleet *FleetStatus
	// Events are what differs from the cluster's last state.
	Events []Event
}

// FleetStatus is what concerns no single cluster.
type FleetStatus struct {
	Errors   []Note
	Warnings []Warning
}

// EventType is what happened.
type EventType string

// The types of event.
const (
	// EventDrifted is new or changed drift that was not repaired.
	EventDrifted  EventType = "Drifted"
	EventRepaired EventType = "Repaired"
	// EventResolved is drift or an error that went away without us.
	EventResolved  EventType = "Resolved"
	EventContested EventType = "Contested"
	EventError     EventType = "Error"
	EventWarning   EventType = "Warning"
	EventSkipped   EventType = "Skipped"
	// EventChecked is the end of a cluster's first pass.
	EventChecked EventType = "Checked"
	EventRemoved EventType = "Removed"
)

// An Event is one line of watch mode.
type Event struct {
	Time time.Time `json:"time"`
	Type EventType `json:"type"`
	// Cluster is empty for an event about the fleet as a whole.
	Cluster string   `json:"cluster,omitempty"`
	Object  *Object  `json:"object,omitempty"`
	Warning *Warning `json:"warning,omitempty"`
	// Message is set when the event has neither an object nor a warning.
	Message string `json:"message,omitempty"`
}
