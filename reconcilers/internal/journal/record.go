// Package journal keeps a record of each repair on disk, so that it can be
// shown later and taken back.
//
// A record is one file, which only the process that makes the repair writes.
// Each write to a server is appended to it before it is sent, and its outcome
// after, so a process that is killed leaves no write unrecorded.
package journal

import (
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Record is one repair.
type Record struct {
	ID string
	Header
	// Writes are in the order in which they were sent.
	Writes []*Write
	// Damaged counts the lines that could not be read.
	Damaged int
	// Torn is set if the file ends too early, as when the disk was full. The repair may have gone on.
	Torn bool
	// AnyAddress is not stored. It is set if the user has named another way to the record's clusters.
	AnyAddress bool

	// lines is how many the file had when it was closed; zero if it never was.
	lines int
}

// A Header says how a repair came about.
type Header struct {
	Started time.Time `json:"started"`
	// Origin is a word such as reconcile or watch. A command line may hold a token, and is not kept.
	Origin string `json:"origin"`
	// Undoes is the ID of the record that this one takes back.
	Undoes string `json:"undoes,omitempty"`
	Search Search `json:"search,omitzero"`
}

// Search holds the options without which the clusters might not be found again.
type Search struct {
	KKPNamespace    string `json:"kkpNamespace,omitempty"`
	KKPWorkerName   string `json:"kkpWorkerName,omitempty"`
	ArgoCDNamespace string `json:"argoCDNamespace,omitempty"`
}

// A Cluster names a member of the fleet.
type Cluster struct {
	// Name is what the report called it, which depends on the other clusters of that run.
	Name        string `json:"name"`
	DisplayName string `json:"displayName,omitempty"`
	// ID is its name within its system and seed.
	ID      string        `json:"id"`
	System  report.System `json:"system"`
	Seed    string        `json:"seed,omitempty"`
	Context string        `json:"context"`
}

// Outcome is what became of a write.
type Outcome string

// The outcomes. A write that got no answer, or whose process was killed, may have been made or not.
const (
	Unknown Outcome = ""
	Done    Outcome = "done"
	Failed  Outcome = "failed"
)

// A Write is one request that creates, updates or deletes an object.
type Write struct {
	Cluster  Cluster
	Identity plan.Identity
	plan.Ref
	// Status is set if the write went to the status subresource.
	Status     bool
	Reconciler string
	Source     *report.Source
	Effect     string

	// Before, Sent and After are the object as it was, as we meant it to become,
	// and as the server stored it. Each is nil where the object is absent. After
	// is Sent unless the outcome is Done. A secret value may be a stand-in: see IsStandIn.
	Before, Sent, After plan.Body
	// ChangesOnly is set if they hold only the fields in which they differ: see Complete.
	ChangesOnly bool
	// ManagedFields are those of Before, as JSON.
	ManagedFields []byte
	// Secret covers the values that must be masked wherever the object is shown.
	Secret []plan.Path
	// masks holds the text to show for each stand-in.
	masks  map[string]string
	sealed sealed

	// Version is the last resourceVersion at which the object is known to have been After.
	Version string

	Outcome Outcome
	Error   string
}

// ID names the write's object as a report does.
func (w *Write) ID() report.ObjectID {
	id := report.ObjectID{Server: w.Server, APIVersion: w.Kind.APIVersion, Kind: w.Kind.Name, Namespace: w.Namespace, Name: w.Name}
	if w.Status {
		id.Subresource = "status"
	}
	return id
}

// Outlive notes that a later write, of managedFields alone, took the object from one version to another.
func (w *Write) Outlive(from, to string) {
	if w != nil && w.Version == from && to != "" {
		w.Version = to
	}
}

// Clusters lists the clusters that the record has writes to, in the order of their first.
func (r *Record) Clusters() []Cluster {
	var clusters []Cluster
	for _, writes := range GroupBy(r.Writes, func(w *Write) Cluster { return w.Cluster }) {
		clusters = append(clusters, writes[0].Cluster)
	}
	return clusters
}

// Narrowed returns the record with only the writes that keep accepts.
func (r *Record) Narrowed(keep func(*Write) bool) *Record {
	narrowed := *r
	narrowed.Writes = slices.DeleteFunc(slices.Clone(r.Writes), func(w *Write) bool { return !keep(w) })
	return &narrowed
}

func (w *Write) isUpdate() bool { return w.Before != nil && w.Sent != nil }

// MayHaveArrived reports whether the write may have changed its object.
func (w *Write) MayHaveArrived() bool { return w.Outcome != Failed }

// GroupBy gathers the writes that share a key, and keeps their order.
func GroupBy[K comparable](writes []*Write, key func(*Write) K) [][]*Write {
	var groups [][]*Write
	indexes := map[K]int{}
	for _, w := range writes {
		i, known := indexes[key(w)]
		if !known {
			i, groups = len(groups), append(groups, nil)
			indexes[key(w)] = i
		}
		groups[i] = append(groups[i], w)
	}
	return groups
}

type object struct {
	cluster Cluster
	id      report.ObjectID
}

func (w *Write) object() object { return object{w.Cluster, w.ID()} }

// ByObject gathers the writes to each object. Those to its status are a group of their own.
func ByObject(writes []*Write) [][]*Write { return GroupBy(writes, (*Write).object) }
