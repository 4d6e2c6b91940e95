package component

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

// clonedRoles copies the labelled Roles of kube-system into every other
// namespace, those included that the other objects are about to create.
func clonedRoles(c *input.Cluster, others objects) objects {
	if len(c.SourceRoles.Value) == 0 || c.Namespaces.Err != nil {
		return nil
	}
	receives, taken := map[string]bool{}, map[plan.Ref]bool{}
	for _, other := range others {
		taken[other.Ref()] = true
		if other.Ref().Kind == plan.Namespace && !other.IsUnwanted() {
			receives[other.Ref().Name] = true
		}
	}
	for _, namespace := range c.Namespaces.Value {
		receives[namespace.GetName()] = namespace.GetDeletionTimestamp() == nil
	}
	delete(receives, kubeSystem)

	var clones objects
	for _, namespace := range slices.Sorted(maps.Keys(receives)) {
		for _, source := range c.SourceRoles.Value {
			// The clones of a source that is being deleted are KKP's to remove.
			if receives[namespace] && source.GetDeletionTimestamp() == nil && !taken[plan.Role.On(plan.User, namespace, source.GetName())] {
				clones = append(clones, build.ClonedRole(namespace, source))
			}
		}
	}
	return clones
}
