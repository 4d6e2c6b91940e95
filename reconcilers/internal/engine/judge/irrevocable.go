package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// irrevocable lists what a person added and no update can take out, such as a node port that they pinned.
func (j Judge) irrevocable(d Decision) (found []Unrepairable) {
	if d.Rules.Facts.Irrevocable == nil || !d.Policy.CountsAdditions() {
		return nil
	}
	for _, value := range d.Rules.Facts.Irrevocable(d.Target, d.Want) {
		// Whoever creates an object from an export comes to own what the server had allocated.
		isNoEditor := func(writer *owners.Manager) bool {
			return j.Roles.Of(writer) != owners.Person || writer.Subresource == "" && deployers.OnlyCreates(writer.Name)
		}
		writers := d.Rules.Owners.Within(value.Path)
		if len(writers) > 0 && !slices.ContainsFunc(writers, isNoEditor) && !d.Carried.Covers(value.Path) {
			found = append(found, Unrepairable{Author: writers[0], Unrepairable: plan.Unrepairable{Path: value.Path.String(), Reason: value.Reason}})
		}
	}
	return found
}
