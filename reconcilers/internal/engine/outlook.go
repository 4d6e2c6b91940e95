package engine

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// outlookOn asks the source what the object's deployer will do about a change, while that is still there.
func (r *result) outlookOn(path fieldpath.Path, change *report.Change) report.Outlook {
	if r.Outlook == nil || !r.State.Drifted() || r.isRepaired() {
		return ""
	}
	if text := path.Text(); len(text) > 0 {
		path = text
	}
	return r.Outlook(r.Live, plan.Edit{
		Type:    editType(path, r.Want, r.Rules.Schema, change.Manager != ""),
		InList:  slices.ContainsFunc(path, func(step fieldpath.Step) bool { return step.IsItem }),
		Manager: change.Manager, Time: change.Time, Subresource: change.Subresource,
	})
}

// editType is given no desired body for an audited object, and no path for a deleted one.
func editType(path fieldpath.Path, desired plan.Body, node *schema.Node, hasWriter bool) plan.EditType {
	reach := path.Reach(desired)
	switch {
	case reach == len(path):
		return plan.EditChanged
	// A person owns an item of a list itself only after adding it. And a value that
	// nobody owns, as after a scale, is one that the deployer never set.
	case len(desired) == 0 && (path[len(path)-1].IsItem || !hasWriter):
		return plan.EditAdded
	case len(desired) == 0:
		return plan.EditUnclear
	}
	for _, step := range path[:reach+1] {
		isByPosition := len(step.Keys) == 0 && !node.IsSet()
		switch {
		case step.IsItem && (isByPosition || node.IsAtomic()):
			return plan.EditAddedToAtomicList
		case node.IsAtomic():
			return plan.EditAddedToAtomicMap
		case step.IsItem:
			node = node.Item()
		default:
			node = node.Field(step.Field)
		}
	}
	return plan.EditAdded
}
