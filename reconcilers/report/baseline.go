package report

// Novelty says whether an earlier report had a finding too.
type Novelty string

// A finding is known only if the earlier report had all of it, with the same values.
const (
	NoveltyNew   Novelty = "new"
	NoveltyKnown Novelty = "known"
)

// A Baseline is how a report compares with an earlier one.
type Baseline struct {
	// New and Known count the drifted and the hand-made objects.
	New   int `json:"new"`
	Known int `json:"known"`
	// Resolved lists the earlier findings that were checked again, and are gone.
	Resolved []Resolved `json:"resolved"`
}

// Resolved is a finding of an earlier report.
type Resolved struct {
	Cluster string `json:"cluster"`
	ObjectID
	// Was is the object's earlier state, or HandMade.
	Was string `json:"was"`
}
