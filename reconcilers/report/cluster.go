package report

// System is what manages a cluster.
type System string

// The systems. SystemContext is a kubeconfig context taken as a cluster.
const (
	SystemKKP        System = "kkp"
	SystemHive       System = "hive"
	SystemClusterAPI System = "capi"
	SystemArgoCD     System = "argocd"
	SystemHyperShift System = "hypershift"
	SystemKamaji     System = "kamaji"
	SystemGardener   System = "gardener"
	SystemContext    System = "context"
)

// ClusterState is the worst that a pass found in a cluster.
type ClusterState string

// The states of a cluster.
const (
	// ClusterPending has not been checked yet.
	ClusterPending ClusterState = "Pending"
	ClusterInSync  ClusterState = "InSync"
	ClusterDrifted ClusterState = "Drifted"
	// ClusterSkipped had nothing checked: it is paused, waiting or being deleted.
	ClusterSkipped ClusterState = "Skipped"
	// ClusterError had something that could not be checked or repaired.
	ClusterError ClusterState = "Error"
	// ClusterUnreachable has an API server that did not answer.
	ClusterUnreachable ClusterState = "Unreachable"
)

// ClusterInfo is what discovery knows of a cluster.
type ClusterInfo struct {
	// Name is unique in the fleet.
	Name        string `json:"name"`
	DisplayName string `json:"displayName,omitempty"`
	System      System `json:"system"`
	Seed        string `json:"seed,omitempty"`
	Version     string `json:"version,omitempty"`
	// Phase is the system's own word for the cluster, such as Running or Paused.
	Phase string `json:"phase,omitempty"`
	// PhaseReason says why a cluster is paused or cannot be contacted.
	PhaseReason string            `json:"phaseReason,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
}

// A Cluster is the outcome of one pass over one cluster.
type Cluster struct {
	ClusterInfo
	State ClusterState `json:"state"`
	// Reason is the first error or, for a skipped cluster, the first skip.
	Reason string `json:"reason"`
	// Errors are the failures of whole reconcilers or servers. That of a single
	// object is on the object.
	Errors   []Note    `json:"errors,omitempty"`
	Skipped  []Note    `json:"skipped,omitempty"`
	Warnings []Warning `json:"warnings"`
	// Deployers is set if hand-made objects were looked for.
	Deployers Deployers `json:"deployers,omitempty"`
	// Coverage is set if every object was looked for, as by the source "edits".
	Coverage *Coverage `json:"coverage,omitempty"`
	// IgnoredObjects counts those that an ignore rule leaves out whole.
	IgnoredObjects int `json:"ignoredObjects,omitempty"`
	// Objects holds every object checked, in the order of the plans. Of
	// those that the source "edits" audits, it holds only the ones with a finding.
	Objects []Object `json:"objects"`
	// OlderDrift holds, in a comparison with a base, the drifted objects that the
	// change does not touch. They are not in Objects, and no summary counts them.
	OlderDrift []Object `json:"olderDrift,omitempty"`
}

// Summary counts what the cluster holds.
func (c *Cluster) Summary() Summary {
	var s Summary
	s.add(c)
	return s
}

// A Note says why something failed or was passed over.
type Note struct {
	Reconciler string `json:"reconciler,omitempty"`
	// Source is set if only one of the reconciler's sources is concerned, such as a release.
	Source string `json:"source,omitempty"`
	// Reason is a stable code for the message.
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message"`
}
