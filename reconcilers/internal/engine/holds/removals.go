package holds

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// managedFields have nobody on record for a removal, and a request that only removes leaves
// no entry at all. So these rules go by who else has written to the object, and when.

// controllersRemoval keeps a record from restoring what a controller has removed, such as a scheduling gate or a limit.
func controllersRemoval(w Write) finding {
	if w.Provenance == nil || w.Live == nil {
		return finding{}
	}
	record := recordOf(w.Decision)
	var names []string
	found := someOf(w.Changes, "", func(change compare.Difference) bool {
		removers := record.likelyRemovers(change, w.Earlier)
		for _, manager := range removers {
			names = append(names, manager.Name)
		}
		return len(removers) > 0
	})
	if slices.Sort(names); len(names) > 0 {
		found.why = "the server does not record who removes a field, and a controller, " + strings.Join(slices.Compact(names), " or ") + ", may have"
	}
	return found
}

// NeedsEarlier reports whether one more of the object's earlier versions could tell a person's removal from a controller's.
func NeedsEarlier(w Write) bool {
	if w.Provenance == nil || w.Live == nil {
		return false
	}
	record := recordOf(w.Decision)
	return slices.ContainsFunc(w.Changes, func(change compare.Difference) bool {
		return len(record.possibleRemovers(change)) > 0 && lastWith(change.Path, w.Earlier) < 0
	})
}

// isRemoval reports whether a desired value is gone, with nobody on record for that.
func (r record) isRemoval(change compare.Difference) bool {
	if change.Live != nil {
		return false
	}
	// The deployer still owns a map whose last key is gone, which looks as if it had written the map whole.
	writer := r.Author(change)
	return writer == nil || r.isOwn(writer)
}

// possibleRemovers lists the controllers and hooks that have written since the record was made, or that keep a value beside the removed one.
func (r record) possibleRemovers(change compare.Difference) []*owners.Manager {
	if !r.isRemoval(change) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.writers.All()), func(manager *owners.Manager) bool {
		// Kubernetes' own controllers only add to what a manifest has.
		isController := r.roles.Of(manager) == owners.Controller && !deployers.IsKubernetes(manager.Name)
		isAutomated := isController || r.isHook(manager)
		isNear := !manager.Time.Before(r.made) || r.ownsSibling(manager, change.Path)
		return !isAutomated || !isNear || manager.Subresource != "" || r.isOwn(manager)
	})
}

// likelyRemovers narrows the possible ones down by the write that removed the value, if that is among the earlier versions.
func (r record) likelyRemovers(change compare.Difference, earlier []*plan.Live) []*owners.Manager {
	possible := r.possibleRemovers(change)
	last := lastWith(change.Path, earlier)
	if len(possible) == 0 || last < 0 {
		return possible
	}
	writer := r.writerOf(earlier[last], append([]*plan.Live{r.Live}, earlier...)[last])
	return slices.DeleteFunc(possible, func(manager *owners.Manager) bool {
		if writer != nil {
			return manager.Name != writer.Name
		}
		// The request did nothing but remove, as a person's often does. Only a controller of that very part stays in doubt.
		return !r.ownsSibling(manager, change.Path)
	})
}

func (r record) ownsSibling(manager *owners.Manager, field fieldpath.Path) bool {
	return slices.Contains(r.writers.Within(field[:len(field)-1]), manager)
}

// writerOf tells who made one version of an object from the one before, by the values that it set; nil if it set none.
func (r record) writerOf(before, after *plan.Live) *owners.Manager {
	writers := owners.Read(r.Kind, after.ManagedFields)
	for _, change := range compare.Diff(r.Rules.Schema, nil, before.Object, after.Object) {
		if writer := writers.LastWriter(change.Path); writer != nil && change.Desired != nil && !change.Order {
			return writer
		}
	}
	return nil
}

// lastWith returns the index of the newest version that has a field; -1 if none has.
func lastWith(field fieldpath.Path, versions []*plan.Live) int {
	return slices.IndexFunc(versions, func(version *plan.Live) bool { return field.Reach(version.Object) == len(field) })
}
