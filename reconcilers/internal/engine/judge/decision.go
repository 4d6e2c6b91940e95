// Package judge decides, for one object, whether it has drifted and what a
// repair would do about it. It sends no request: package confirm asks the
// server whether a decision holds, and package apply carries it out.
package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Case is all that the judge knows of one object. It calls none of the object's
// functions: the engine has done that, and passes their results.
type Case struct {
	*plan.Object
	// Live is nil if the object is absent.
	Live *plan.Live
	// Given is the desired body as the reconciler gave it.
	Given plan.Body
	// Unknown is set in its place if the reconciler cannot know it.
	Unknown *plan.UnknownError
	// AuditsRest is set if the reconciler gives only a part of the object, and the rest is to be audited.
	AuditsRest bool
	// Audited is what the reconciler saw in the live object and cannot repair.
	Audited plan.Audit
	// Manager is the field manager that we write the object as.
	Manager string
	// Claimed is set if an ApplySet makes us the deployer, whoever created the object.
	Claimed bool
	// DeferTo lists the managers whose differences are version skew.
	DeferTo []string

	// CustomSchema, Autoscaler and Earlier cost a request, so they are nil until a decision has a Need for them.
	CustomSchema *schema.Node
	Autoscaler   *Autoscaler
	Earlier      *Revisions
	// Unedited is what the reconciler wants of the object that Judge.WithoutEdits returns. It too is nil until needed.
	Unedited plan.Body
}

// An Autoscaler says whether something scales a workload, and down to how many replicas.
type Autoscaler struct {
	Exists      bool
	MinReplicas int64
	// Unknown is set if we may not list autoscalers. The count is then judged as if there were none, but not written.
	Unknown bool
}

// A Need is a part of a case that must be read before the judge can decide.
type Need int

// The needs. The zero value is none.
const (
	NeedCustomSchema Need = iota + 1
	NeedAutoscaler
	NeedRevisions
	NeedUnedited
)

// A Decision is the verdict on one read of an object. Its values are not masked.
type Decision struct {
	Case
	Comparison

	// Need, if set, means that nothing is decided yet. Add that to the case, and ask again.
	Need  Need
	State report.ObjectState
	// Action is what a repair does. Where there is none, Reason says why.
	Action report.Action
	Reason Reason
	// KeepsPods is set if a re-creation orphans the object's Pods, for the new object to adopt.
	KeepsPods bool
	// Changes are the fields that the action changes.
	Changes []compare.Difference
	// Held, if set, has the further changes that the action leaves out, and Reason says why.
	Held *Decision
	// Expected is the object as the server said that it would be after the
	// action. It is nil where the server was not asked, or did not say.
	Expected plan.Body
	// Doubt is why the server did not confirm the drift.
	Doubt error
	// Err is why the object could not be read or compared.
	Err error

	Findings
}

// Failed is the decision on an object that could not be judged.
func Failed(c Case, err error) Decision {
	return Decision{Case: c, State: report.ObjectError, Err: err}
}

// NotApplicable is the decision on an object that is not reported at all: it is gone
// as it should be, optional and not there, or another reconciler's concern.
func NotApplicable(c Case) Decision {
	return Decision{Case: c, State: report.ObjectInSync, Reason: Reason{Code: CodeNotApplicable}}
}

// Leave returns the decision with no action, for a reason.
func (d Decision) Leave(reason Reason) Decision {
	d.Action, d.Reason = "", reason
	return d
}

// Unchanged returns the decision for an object whose fields a write would not
// change. It still has an action if only its owners are to be put right.
func (d Decision) Unchanged() Decision {
	d.State, d.Action, d.Changes, d.Expected = report.ObjectInSync, "", nil, nil
	if d.Live != nil {
		d.Target = d.Live.Object
	}
	if len(d.Unrepairable) > 0 {
		d.State, d.Reason = report.ObjectModified, d.UnrepairableReason()
	} else if len(d.Edits) > 0 {
		d.State, d.Reason = report.ObjectEdited, EditsReason
	}
	if d.owesFields() || d.CoOwner() != nil {
		d.Action = report.ActionUpdate
	}
	return d
}

// LiveBody is nil if the object is absent.
func (c Case) LiveBody() plan.Body {
	if c.Live == nil {
		return nil
	}
	return c.Live.Object
}

// Outcome is the object as the action leaves it; nil if it deletes the object.
func (d Decision) Outcome() plan.Body {
	switch {
	case d.Expected != nil:
		return d.Expected
	case d.Live == nil:
		return compare.Creation(d.Object, d.Want)
	default:
		return d.Target
	}
}

// SideEffect is what the action does besides the write, such as a restart.
func (d Decision) SideEffect() string {
	touches := func(change compare.Difference) bool { return strings.HasPrefix(change.Path.String(), d.EffectOf) }
	facts := kinds.Of(d.Kind)
	restarts := func(change compare.Difference) bool { return facts.Restarts(d.Outcome(), change.Path) }
	switch {
	case d.Action == "" || d.State == report.ObjectInSync:
		return ""
	case d.Action == report.ActionRecreate && (d.Effect != "" || !d.KeepsPods):
		return cmp.Or(d.Effect, facts.Recreation.Effect)
	case d.Policy.IsAuthored() && d.Effect == "" && facts.Restarts != nil && slices.ContainsFunc(d.Changes, restarts):
		return "restarts its Pods"
	case d.EffectOf == "" || slices.ContainsFunc(d.Changes, touches):
		return d.Effect
	default:
		return ""
	}
}

// Diff lists what differs between the live object and another form of it.
func (d Decision) Diff(other plan.Body) []compare.Difference {
	differences := compare.Diff(d.Rules.Schema, nil, d.Live.Object, other)
	if d.Policy.IsExact() {
		// The records of a manifest follow its fields, and say nothing of their own.
		return slices.DeleteFunc(differences, func(difference compare.Difference) bool { return kinds.IsRecord(difference.Path) })
	}
	return differences
}

// Author returns who last wrote the live side of a change; nil if nobody is on record.
func (d Decision) Author(change compare.Difference) *owners.Manager {
	if change.Order {
		// A reordering changes no owner, so the list's owners did not do it.
		return nil
	}
	return d.Rules.Owners.LastWriter(change.Path)
}
