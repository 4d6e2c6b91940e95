package holds

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// controllersWrite keeps a record from undoing what a controller did for a reason, such as renewing a certificate.
func controllersWrite(w Write) finding {
	if w.Provenance == nil || w.Live == nil {
		return finding{}
	}
	record := recordOf(w.Decision)
	var names []string
	found := someOf(w.Changes, "", func(change compare.Difference) bool {
		writer := w.Author(change)
		if writer == nil || record.isRemoval(change) {
			return false
		}
		role := w.Rules.Additions.Roles.Of(writer)
		isController := role == owners.Controller || role == owners.Server
		if isController && !slices.Contains(names, writer.Name) {
			names = append(names, writer.Name)
		}
		return isController
	})
	if len(names) > 0 {
		found.why = "a controller, " + strings.Join(names, " or ") + ", wrote what differs from the record"
	}
	return found
}

// scaledToZero exists since the server does not record who scales a workload to zero, and
// controllers do that to idle ones. Files that give a count are repaired whoever changed it.
func scaledToZero(w Write) finding {
	if w.Provenance == nil && kinds.ReplicasOf(w.Want) != nil {
		return finding{}
	}
	return someOf(w.Changes, "it was scaled to zero, and the server does not record by whom", func(change compare.Difference) bool {
		return change.Live == int64(0) && isOfReplicas(change) && w.Author(change) == nil
	})
}

// mayBeAutoscaled keeps a narrow role from scaling a busy workload down.
func mayBeAutoscaled(w Write) finding {
	if w.Autoscaler == nil || !w.Autoscaler.Unknown {
		return finding{}
	}
	return someOf(w.Changes, "an autoscaler may have set its replicas; the right to list horizontalpodautoscalers would tell", isOfReplicas)
}

func isOfReplicas(change compare.Difference) bool {
	return change.Path.String() == kinds.Replicas.String()
}

// maxHookTime bounds how long a hook excuses writes. A Job that hangs must not hide a day of edits.
const maxHookTime = time.Hour

// WrittenByHooks covers the changes that were made while one of the record's hooks
// ran. They are a part of what its deployer left behind, and so no drift.
func WrittenByHooks(d judge.Decision) (fields fieldpath.Set) {
	if d.Provenance == nil || len(d.Provenance.Hooks) == 0 || d.Live == nil {
		return nil
	}
	record := recordOf(d)
	for _, change := range d.Changes {
		if writer := d.Author(change); writer != nil && record.isHook(writer) {
			fields = append(fields, fieldOf(change).Pattern())
		}
	}
	return fields
}

// isHook reports whether a manager last wrote while one of the record's hooks ran.
func (r record) isHook(writer *owners.Manager) bool {
	during := func(run plan.Period) bool { return wroteDuring(run, writer, r.roles) }
	return !writer.IsOurs() && !r.isOwn(writer) && slices.ContainsFunc(r.Provenance.Hooks, during)
}

// wroteDuring allows for the times of managedFields, which are in whole seconds. Hooks often run kubectl,
// so any writer counts, but a person's tool not in the last second: the Pod had ended before Helm saw that.
func wroteDuring(run plan.Period, writer *owners.Manager, roles owners.Roles) bool {
	start := run.Start.Truncate(time.Second)
	end := start.Add(min(run.End.Truncate(time.Second).Sub(start), maxHookTime))
	if writer.Time.Equal(end) {
		return !roles.ByHand(writer)
	}
	return !writer.Time.Before(start) && writer.Time.Before(end)
}
