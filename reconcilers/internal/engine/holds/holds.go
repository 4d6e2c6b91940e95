// Package holds keeps a repair from writing where its source does not have the last word.
// A hold is a small named rule. It takes data and sends no request, and what it holds is still drift.
package holds

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Write is what a repair would do to one object, with all that the rules go by.
type Write struct {
	judge.Decision
	// Neighbour stands in for a missing object: it is another of its plan, whose deployer the missing one had too. It may be nil.
	Neighbour *judge.Decision
	// Listing is set for a missing object that a GitOps controller's inventory has.
	Listing *deployers.Listing
	// Replacement is set for a missing object of a record that another deployer seems to have replaced, and says why.
	Replacement string
	// Earlier are the object's earlier versions, the newest first, for as long as NeedsEarlier asked for more and there were any.
	Earlier []*plan.Live
	// Unchanged counts the earlier revisions, from the newest on, that desire the object just as the record does.
	Unchanged int
	// UnprovenRights names what one of AccountsToProve may do, unless that account or a binding of it Proves the record.
	UnprovenRights string
	// InheritedRights says what rights wait for a ServiceAccount that CreatesAccount picks; empty if only its record's do.
	InheritedRights string
	// Pause says how the object's deployer is paused; empty if it is not.
	Pause string
	// UnmarkedAccount is one of NewAccounts that is not known to be of the same record; empty if all are.
	UnmarkedAccount string
	// SecretsLost are the changes whose old values are secret and would not be in the journal, and JournalErr says why not.
	SecretsLost []compare.Difference
	JournalErr  error
	// RescueErr is why a re-creation would have no rescue file.
	RescueErr error
}

// A finding is what a rule holds. The zero value is nothing.
type finding struct {
	// why is a clause with no value of the object in it.
	why string
	// changes are those that are held. Without any, the whole write is.
	changes []compare.Difference
}

// someOf holds the changes that a test picks, and nothing if it picks none.
func someOf(changes []compare.Difference, why string, picks func(compare.Difference) bool) finding {
	picked := slices.DeleteFunc(slices.Clone(changes), func(change compare.Difference) bool { return !picks(change) })
	if len(picked) == 0 {
		return finding{}
	}
	return finding{why, picked}
}

type rule struct {
	reason report.Reason
	check  func(Write) finding
}

// unlistedAutoscaler is the one rule that also applies to what Cover leaves out.
var unlistedAutoscaler = rule{report.ReasonRefused, mayBeAutoscaled}

// rules are in the order in which they are reported.
var rules = []rule{
	{report.ReasonPaused, paused},
	{report.ReasonOtherDeployer, deployedByGitOps},
	{report.ReasonOtherDeployer, superseded},
	{report.ReasonAccess, grantsAccess},
	{report.ReasonAccess, borrowsRights},
	{report.ReasonControllerWrite, controllersWrite},
	{report.ReasonControllerWrite, controllersRemoval},
	{report.ReasonControllerWrite, scaledToZero},
	unlistedAutoscaler,
	{report.ReasonIrreversible, runsAgain},
	{report.ReasonIrreversible, losesSecret},
	{report.ReasonIrreversible, losesObject},
}

// Allowable lists the holds that --allow lifts.
var Allowable = []report.Reason{report.ReasonOtherDeployer, report.ReasonControllerWrite, report.ReasonIrreversible}

// Lifted lists the holds that the user has lifted.
type Lifted []report.Reason

// Lifts reports whether a hold does not count.
func (l Lifted) Lifts(reason report.Reason) bool { return slices.Contains(l, reason) }

// Cover reports whether the rules apply to an object. The built-in reconcilers and the sets follow their upstream instead.
func Cover(object *plan.Object) bool { return object.Provenance != nil || object.Policy.IsFromFiles() }

// A Verdict is what all rules together hold of a write. The zero value is nothing.
type Verdict struct {
	plan.Hold
	// Fields covers what is held. It is nil if the whole write is.
	Fields fieldpath.Set
}

// Check applies the rules that are not lifted.
func Check(w Write, lifted Lifted) (v Verdict) {
	applicable := rules
	if !Cover(w.Object) {
		applicable = []rule{unlistedAutoscaler}
	}
	for _, rule := range applicable {
		if lifted.Lifts(rule.reason) {
			continue
		}
		found := rule.check(w)
		if found.why == "" {
			continue
		}
		message := explain(found.why, rule.reason, w.Provenance)
		if found.changes == nil {
			return Verdict{Hold: plan.Hold{Reason: rule.reason, Message: message}}
		}
		v.Reason, v.Message = cmp.Or(v.Reason, rule.reason), strings.TrimPrefix(v.Message+"; "+message, "; ")
		for _, change := range found.changes {
			v.Fields = append(v.Fields, fieldOf(change).Pattern())
		}
	}
	return v
}

// explain adds how to go on to why a write is held.
func explain(why string, reason report.Reason, record *plan.Provenance) string {
	switch reason {
	case report.ReasonPaused:
		return plan.Paused(why).Message
	case report.ReasonAccess:
		return plan.Untrusted(why, record.Name).Message
	case report.ReasonRefused:
		return why
	default:
		return why + "; --allow " + string(reason) + " repairs it anyway"
	}
}

// fieldOf is the field that a change is in. A text that holds JSON is written whole.
func fieldOf(change compare.Difference) fieldpath.Path {
	if text := change.Path.Text(); len(text) > 0 {
		return text
	}
	return change.Path
}

// deployed is the object that shows who deploys the one that is written; nil if none does.
func (w Write) deployed() *judge.Decision {
	if w.Live != nil {
		return &w.Decision
	}
	return w.Neighbour
}
