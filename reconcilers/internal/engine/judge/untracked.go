package judge

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The server records who writes to an object only while somebody owns a field
// of it, and who scales it only while somebody owns its replicas. Without that
// record, a person's addition cannot be told from a controller's.

// IsUntracked reports whether an authored object has no record of its writers.
func (c Case) IsUntracked() bool { return c.Policy.IsAuthored() && len(c.Live.ManagedFields) == 0 }

// untracked warns of the additions that stay only because nobody knows who made them.
func (d Decision) untracked() []Remark {
	if !d.compared() || !d.Policy.CountsAdditions() || d.Action == report.ActionRecreate {
		return nil
	}
	if !d.IsUntracked() {
		// From files and records, that is drift.
		if d.Provenance == nil && !d.Policy.IsFromFiles() && d.isScaledToZeroByNobody(d.Live) {
			return []Remark{{ID: "Untracked", Text: "was scaled to zero, and the server does not record by whom, so that stays; set or ignore .spec.replicas"}}
		}
		return nil
	}
	var fields []Written
	for _, extra := range d.Foreign() {
		if extra.Path[0].Field != "metadata" {
			fields = append(fields, Written{Path: extra.Path})
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return []Remark{{ID: "Untracked", Text: "has no managedFields to tell who added these fields, so they stay", Fields: fields}}
}
