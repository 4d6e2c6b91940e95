package report

import "time"

// The states that only a comparison with the past, or with a base, gives. It also gives ObjectModified.
const (
	ObjectAdded   ObjectState = "Added"
	ObjectDeleted ObjectState = "Deleted"
)

// The events with which the inspector's Timeline starts from the past. Their objects' changes have the former value in Live, and the new one in Desired.
const (
	EventAdded    = EventType(ObjectAdded)
	EventModified = EventType(ObjectModified)
	EventDeleted  = EventType(ObjectDeleted)
)

// Since says which past a report compares the clusters with.
type Since struct {
	Time time.Time `json:"time"`
	// Snapshot is the file's name. Without one, deletions and former values are unknown.
	Snapshot string `json:"snapshot,omitempty"`
}

// KindComparison is the type of a Comparison.
const KindComparison = "Comparison"

// A Comparison puts clusters side by side.
type Comparison struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Summary    ComparisonSummary `json:"summary"`
	// Clusters are in the order in which they were given.
	Clusters []ComparedCluster `json:"clusters"`
	// Groups holds the names of the clusters that agree on everything that is
	// known. The group that is most often in the minority comes first.
	Groups [][]string `json:"groups"`
	// Objects holds only those that differ, or may.
	Objects []ComparedObject `json:"objects"`
	// Errors name what could not be read. The Source of each is its cluster.
	Errors   []Note    `json:"errors,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// A ComparisonSummary counts the objects that at least one cluster has.
type ComparisonSummary struct {
	Objects   int `json:"objects"`
	Same      int `json:"same"`
	Different int `json:"different"`
	// Unknown counts the objects that can differ only in secret values, which a snapshot lacks.
	Unknown int `json:"unknown"`
}

// A ComparedCluster is one side of a comparison.
type ComparedCluster struct {
	// Name is unique in the comparison.
	Name string `json:"name"`
	// Snapshot is the file that the cluster was read from; empty for a live one.
	Snapshot string    `json:"snapshot,omitempty"`
	Time     time.Time `json:"time"`
}

// The states of an object in a comparison.
const (
	ObjectDifferent ObjectState = "Different"
	ObjectUnknown   ObjectState = "Unknown"
)

// A ComparedObject is an object on which the clusters disagree. If its
// name is generated, a * stands for the part that differs.
type ComparedObject struct {
	ObjectID
	State  ObjectState     `json:"state"`
	Fields []ComparedField `json:"fields"`
}

// A ComparedField is one thing on which the clusters disagree.
type ComparedField struct {
	// Object is set in a Helm release, for what differs in one of the objects that it deployed.
	Object ObjectID `json:"object,omitzero"`
	// Path is empty if some clusters lack the object. The others then have the value "present".
	Path string `json:"path"`
	// Unknown is set if only a secret value that a snapshot lacks could tell whether the field differs.
	Unknown bool `json:"unknown,omitempty"`
	// Values has the rarest first. A cluster that lacks the object, or in which it is unchecked, is in none.
	Values []ComparedValue `json:"values"`
}

// A ComparedValue is what some clusters have in a field.
type ComparedValue struct {
	Clusters []string `json:"clusters"`
	// Value is nil where the field is absent. Secret values that differ are numbered, as in "*** (2)".
	Value any `json:"value,omitempty"`
	// Manager is who last wrote the value on the first of the clusters.
	Manager string `json:"manager,omitempty"`
}

// WarningSecretsUnknown is the ID of the warning that a comparison could not tell whether some secret values differ.
const WarningSecretsUnknown = "SecretsUnknown"

// WarningNoSnapshot is the ID of the warning that a list of changes cannot be complete.
const WarningNoSnapshot = "NoSnapshot"
