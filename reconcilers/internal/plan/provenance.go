package plan

import "time"

// A Provenance describes the record in the cluster that an object is desired by, such as a
// Helm release. A record may be outdated or forged, so the engine holds some writes from it.
type Provenance struct {
	// Name is what a user gives to --from in order to name the record, such as "helm/web/shop".
	Name string
	// Named is set if the user did, and so vouches for it.
	Named bool
	// Recorded is when the record was made, by the server's clock. If it is zero,
	// the last write of the object's deployer stands for it.
	Recorded time.Time
	// Revised holds when each of the record's earlier revisions was made, the newest first. It is empty if one was an uninstall.
	Revised []time.Time
	// Superseded counts the earlier revisions, from the newest on, that the deployer has marked as replaced by the next.
	Superseded int
	// StoredByHand is set if a person's tool wrote the record, and not the deployer.
	StoredByHand bool
	// Hooks are the times at which the deployer's own Jobs ran. What was written then is no drift.
	Hooks []Period
}

// A Period is the time between two moments.
type Period struct{ Start, End time.Time }
