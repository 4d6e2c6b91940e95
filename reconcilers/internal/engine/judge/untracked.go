package judge

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The server records who writes to an object only while somebody owns a field
// of it, and who scales it only while somebody owns its replicas. Without that
// record, a person's addition cannot be told from a controller's.

// IsUntracked reports whether an authored object has no record of its writers.
func (c Case) IsUntracked() bool { return c.Policy.IsAuthored() && len(c.Live.ManagedFields) == 0 }

// untracked warns of the additions that stay only because nobody knows who made them.
func (d Decision) untracked() []report.Warning {
	if !d.compared() || !d.Policy.CountsAdditions() || d.Action == report.ActionRecreate {
		return nil
	}
	warning := func(text string) []report.Warning {
		return []report.Warning{{ID: "Untracked", Message: d.String() + text}}
	}
	if !d.IsUntracked() {
		if d.isScaledToZeroByNobody() {
			return warning(" was scaled to zero, and the server does not record by whom, so that stays; set or ignore .spec.replicas")
		}
		return nil
	}
	var paths []string
	secrets := d.Mask(d.Live.Object)
	for _, extra := range d.Foreign() {
		if extra.Path[0].Field != "metadata" {
			paths = append(paths, secrets.Path(extra.Path))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return warning(" has no managedFields to tell who added " + strings.Join(paths, ", ") + ", so that stays")
}

// isScaledToZeroByNobody exists since the scale subresource takes zero for a removal, which has no owner.
func (d Decision) isScaledToZeroByNobody() bool {
	if d.Live.Field("spec", "replicas") != int64(0) || plan.MapAt(d.Want, "spec")["replicas"] != nil ||
		d.Rules.Schema.Field("spec").Default("replicas") != int64(1) {
		return false
	}
	return !d.Rules.Ignore.Covers(replicas) && len(d.Rules.Owners.Of(replicas)) == 0
}
