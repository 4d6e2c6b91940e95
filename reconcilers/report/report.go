// Package report holds the outcome of a check or a repair. Its types are the
// JSON output of the command line; fields may be added, never changed.
//
// Secret values are masked before they get here. Text is as the cluster gave
// it, so escape control characters before it reaches a terminal.
package report

import "time"

// The type of a Report.
const (
	APIVersion      = "usercluster.dev/v1"
	KindDriftReport = "DriftReport"
)

// A Report is the outcome of one pass over a fleet.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// RepairID names the record in the journal, if a repair wrote anything.
	RepairID string  `json:"repairID,omitempty"`
	Summary  Summary `json:"summary"`
	// Since is set if the clusters are compared with their past, and Base if manifests are compared with earlier ones.
	Since *Since `json:"since,omitempty"`
	Base  string `json:"base,omitempty"`
	// Coverage adds up that of the clusters.
	Coverage *Coverage `json:"coverage,omitempty"`
	// Baseline is set if the report was compared with an earlier one.
	Baseline *Baseline `json:"baseline,omitempty"`
	Clusters []Cluster `json:"clusters"`
	// Errors and Warnings concern no single cluster, like a seed that cannot be reached.
	Errors   []Note    `json:"errors,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// New returns a report with its summary filled in.
func New(clusters []Cluster, errors []Note, warnings []Warning) *Report {
	r := &Report{APIVersion: APIVersion, Kind: KindDriftReport, Clusters: clusters, Errors: errors, Warnings: warnings}
	if clusters == nil {
		r.Clusters = []Cluster{}
	}
	r.Summary, r.Coverage = Summary{Errors: len(errors), Warnings: len(warnings)}, coverageOf(clusters)
	for i := range clusters {
		r.Summary.add(&clusters[i])
	}
	return r
}

// A Summary counts what a report holds.
type Summary struct {
	Clusters int `json:"clusters"`
	Objects  int `json:"objects"`
	InSync   int `json:"inSync"`
	// Drifted counts the objects that are Missing, Modified, Unwanted or Edited.
	Drifted int `json:"drifted"`
	// Accepted counts the objects whose state is Accepted. They are neither in sync nor drifted.
	Accepted int `json:"accepted,omitempty"`
	// IgnoredFields counts the differences that ignore rules hide, and IgnoredObjects the objects that they leave out.
	IgnoredFields  int `json:"ignoredFields,omitempty"`
	IgnoredObjects int `json:"ignoredObjects,omitempty"`
	// Repaired counts the objects that this pass put right. They are in sync.
	Repaired int `json:"repaired"`
	// Errors counts the objects, reconcilers and seeds that failed.
	Errors int `json:"errors"`
	// Skipped counts the reasons for which something was not checked.
	Skipped  int `json:"skipped"`
	Warnings int `json:"warnings"`
	// Deployers adds up those of the clusters. It is a pointer so that summaries
	// can be compared, and nil unless hand-made objects were looked for.
	Deployers *Deployers `json:"deployers,omitempty"`
}

// Deployers counts all objects, checked or not, by who put them there.
type Deployers map[string]int

func (s *Summary) add(c *Cluster) {
	s.Clusters++
	s.Objects += len(c.Objects)
	s.Errors += len(c.Errors)
	s.Skipped += len(c.Skipped)
	s.Warnings += len(c.Warnings)
	s.IgnoredObjects += c.IgnoredObjects
	for deployer, count := range c.Deployers {
		if s.Deployers == nil {
			s.Deployers = &Deployers{}
		}
		(*s.Deployers)[deployer] += count
	}
	for i := range c.Objects {
		object := &c.Objects[i]
		switch {
		case object.State == ObjectError:
			s.Errors++
		case object.State.Drifted():
			s.Drifted++
		case object.State == ObjectAccepted:
			s.Accepted++
		default:
			s.InSync++
		}
		s.IgnoredFields += len(object.Ignored)
		if object.Repaired {
			s.Repaired++
		}
	}
}

// Level is how much a warning matters.
type Level string

// The levels of a warning. None of them is drift or a failure of the check.
const (
	LevelInfo    Level = "info"
	LevelWarning Level = "warning"
	LevelError   Level = "error"
)

// A Warning is something that an operator should know and no repair puts right.
type Warning struct {
	// ID is a stable CamelCase word, such as ControllerDown.
	ID string `json:"id"`
	// Level is LevelWarning unless set.
	Level      Level  `json:"level,omitempty"`
	Reconciler string `json:"reconciler,omitempty"`
	Message    string `json:"message"`

	// Object, Manager and Time say what was made by hand, with which tool and
	// when. They are set for WarningHandMade, and Object for WarningFromServer too.
	Object  ObjectID  `json:"object,omitzero"`
	Manager string    `json:"manager,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	// Baseline is set on a WarningHandMade that was compared with an earlier report.
	Baseline Novelty `json:"baseline,omitempty"`
}

// WarningHandMade is the ID of the warning about an object that a person made
// and no source accounts for. Its level is LevelError if the object is dangerous.
const WarningHandMade = "HandMade"

// WarningFromServer is the ID of what an API server says of an object in a
// Warning header, such as that its API is deprecated.
const WarningFromServer = "ServerWarning"

// WarningDangerousEdit is the ID of the critical warning about an edit that grants access or privileges.
const WarningDangerousEdit = "DangerousEdit"
