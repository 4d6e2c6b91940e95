package holds

import (
	"cmp"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Marks name a release, and not one of its records. Whoever may create a Secret can store the next revision of a
// release, or the first of one whose uninstall left objects behind. But Helm stores a revision before it writes
// the objects, and the server dates both. So an object that Helm has written since proves that the revision is Helm's.

// borrowsRights keeps a revision that nothing proves from using the rights of its release's objects.
func borrowsRights(w Write) finding {
	if !mayBeForged(w.Decision) {
		return finding{}
	}
	const doubt = ", and nothing shows that Helm has applied this revision"
	if w.UnprovenRights != "" && (w.Live == nil || len(addedAccounts(w.Decision)) > 0) {
		return finding{why: w.UnprovenRights + doubt}
	}
	if w.Live == nil || Proves(w, w.Kind, w.Live) {
		return finding{}
	}
	changes, rights := unexplainedChanges(w.Decision), cmp.Or(rightsOf(w.Decision), w.UnprovenRights)
	if len(changes) == 0 || rights == "" {
		return finding{}
	}
	return finding{rights + doubt, changes}
}

// LacksProof reports whether a write is held for want of proof. Earlier revisions may then supply that.
func LacksProof(w Write) bool { return borrowsRights(w).why != "" }

// mayBeForged reports whether an object is wanted by a revision of a release that the user has not named.
func mayBeForged(d judge.Decision) bool {
	return isUnvouched(d) && !d.Provenance.Recorded.IsZero() && releaseOf(d) != deployers.Release{}
}

func releaseOf(d judge.Decision) deployers.Release { return deployers.ReleaseOf(plan.NewLive(d.Want)) }

// Proves reports whether Helm has written an object of a release since the first revision that desires what is to be written. The object may be nil.
func Proves(w Write, kind plan.Kind, object *plan.Live) bool {
	if object == nil || w.Provenance.StoredByHand || !deployers.HaveOneOwner(w.Want, object.Object) {
		return false
	}
	stored := w.Provenance.Recorded
	// Only who may update a record can mark it superseded, so a proven one that is marked so proves the next.
	if back := max(w.Unchanged, w.Provenance.Superseded); back > 0 {
		stored = w.Provenance.Revised[back-1]
	}
	// Times are in seconds. A tie is usual, but does not do for a binding that is made to outlast an uninstall.
	tieCounts := !kinds.IsBinding(kind) || deployers.KeepMark(object.Object) == ""
	writers := owners.Read(kind, object.ManagedFields)
	holder := writers.MarkHolder(w.Rules.Additions.Roles)
	return slices.ContainsFunc(writers.All(), func(manager *owners.Manager) bool {
		// The record's own word on its field manager does not count, or it could name a busy controller.
		isHelm := manager == holder || manager.Tool() != nil && manager.Tool().UsesHelm
		isLater := manager.Time.After(stored) || tieCounts && manager.Time.Equal(stored)
		return isHelm && isLater && manager.Subresource == ""
	})
}

// AccountsToProve lists the ServiceAccounts, "default" included, whose rights a write would put at the disposal of a record's author.
func AccountsToProve(w Write) []string {
	switch d := w.Decision; {
	case !mayBeForged(d):
		return nil
	case CreatesAccount(d):
		return []string{d.Name}
	case d.Live != nil && len(unexplainedChanges(d)) == 0:
		return nil
	case Proves(w, d.Kind, d.Live):
		// A repair dates what it creates as Helm's, so an object proves nothing about another account than its own.
		return addedAccounts(d)
	default:
		return kinds.AccountsOf(d.Outcome())
	}
}

// unexplainedChanges lists what a forged revision could have brought about: the changes that undo no person's and no controller's write.
func unexplainedChanges(d judge.Decision) []compare.Difference {
	roles := d.Rules.Additions.Roles
	return slices.DeleteFunc(slices.Clone(d.Changes), func(change compare.Difference) bool {
		writer := d.Author(change)
		// controllersWrite holds what undoes a controller's write.
		isExplained := writer != nil && (roles.ByHand(writer) || roles.Of(writer) == owners.Controller)
		runsNothingNew := !isInBody(change.Path) || change.Desired == nil || isOfReplicas(change)
		return isExplained || runsNothingNew && !liesOutside(d)
	})
}

func liesOutside(d judge.Decision) bool { return d.Namespace != releaseOf(d).Namespace }

// rightsOf says what a live object can do by itself that a tenant of its release's namespace cannot; empty for nothing.
func rightsOf(d judge.Decision) string {
	switch {
	case liesOutside(d):
		return "it lies outside the release's namespace"
	case kinds.Of(d.Kind).Deploys:
		return installsMore
	case kinds.DangerOf(d.Kind, d.Live.Object) == kinds.Privileged:
		return "it " + kinds.Privileged.String()
	default:
		return ""
	}
}
