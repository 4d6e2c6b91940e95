package holds

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const installsMore = "it has a controller install more, with that controller's rights"

// grantsAccess keeps whoever can write a record from borrowing our rights through it. RBAC lets
// nobody grant a right that they lack, but lets them store a Secret or annotate an object.
func grantsAccess(w Write) finding {
	if !isUnvouched(w.Decision) {
		return finding{}
	}
	underAccount := fmt.Sprintf("it would run under the ServiceAccount %s, which is not known to be its record's", w.UnmarkedAccount)
	if w.Live == nil {
		switch danger := kinds.DangerOf(w.Kind, w.Want); {
		case danger != kinds.Harmless:
			return finding{why: "it " + danger.String()}
		case kinds.Of(w.Kind).Deploys:
			return finding{why: installsMore}
		case w.UnmarkedAccount != "":
			return finding{why: underAccount}
		default:
			return finding{why: w.InheritedRights}
		}
	}
	widens := kinds.Of(w.Kind).Widens != nil && kinds.Of(w.Kind).Widens(w.Live.Object, w.Outcome())
	found := someOf(w.Changes, "the repair would add a rule, a subject or a privilege", func(change compare.Difference) bool {
		grants := kinds.Grants(w.Kind, change.Path, change.Desired) || kinds.Loosens(change.Path, change.Live, change.Desired)
		return grants || widens && isInBody(change.Path)
	})
	if w.UnmarkedAccount == "" {
		return found
	}
	moves := someOf(w.Changes, underAccount, func(change compare.Difference) bool {
		return slices.Contains(kinds.AccountFields, change.Path[len(change.Path)-1].Field)
	})
	if moves.why == "" {
		// The account comes within a larger part.
		return finding{why: underAccount}
	}
	return finding{cmp.Or(found.why, moves.why), append(found.changes, moves.changes...)}
}

// isUnvouched reports whether an object is wanted by a record that the user has not named.
func isUnvouched(d judge.Decision) bool {
	return d.Provenance != nil && !d.Provenance.Named && d.State != report.ObjectUnwanted
}

// CreatesAccount reports whether a write from an unnamed record would create a ServiceAccount.
func CreatesAccount(d judge.Decision) bool {
	return isUnvouched(d) && d.Live == nil && d.Kind == plan.ServiceAccount
}

// NewAccounts lists the ServiceAccounts other than "default" that a write from an unnamed record would put a workload under.
func NewAccounts(d judge.Decision) []string {
	if !isUnvouched(d) {
		return nil
	}
	return slices.DeleteFunc(addedAccounts(d), func(name string) bool { return name == kinds.DefaultAccount })
}

func addedAccounts(d judge.Decision) []string {
	present := kinds.AccountsOf(d.LiveBody())
	return slices.DeleteFunc(kinds.AccountsOf(d.Outcome()), func(name string) bool { return slices.Contains(present, name) })
}
