package owners

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// LastApplied returns the manifest of the last client-side apply, where the
// object's deployer made it; otherwise nil. It tells which fields an earlier manifest had.
func (r *Record) LastApplied(live *plan.Live, roles Roles, want plan.Body) plan.Body {
	applied := deployers.ReadLastApplied(r.kind, live.GetNamespace(), live.GetName(), live.Text("metadata", "annotations", kinds.LastApplied))
	if applied == nil || applied.Exported {
		return nil
	}
	deployer, byKubectl := r.Deployer(roles, want), r.IsKubectls(roles, want)
	byDeployer := deployer != nil && !deployer.IsOurs() && slices.Contains(r.ofLastApplied(), deployer)
	var manifest plan.Body
	if !byKubectl && !byDeployer || json.Unmarshal([]byte(applied.Text), &manifest) != nil {
		return nil
	}
	if !byKubectl && roles.Of(deployer) == Deployer {
		// A tool such as Argo CD adds labels and annotations of its own to what it applies.
		delete(manifest, "metadata")
	}
	deployers.DropTracking(manifest)
	return manifest
}

// IsKubectls reports whether kubectl deployed the object. Under another
// deployer, its last-applied annotation may be stale, or a person's.
func (r *Record) IsKubectls(roles Roles, want plan.Body) bool {
	isOthers := func(manager *Manager) bool { return !roles.ByHand(manager) && !manager.IsOurs() }
	deployer := r.Deployer(roles, want)
	return (deployer == nil || roles.ByHand(deployer)) && !slices.ContainsFunc(r.ofLastApplied(), isOthers)
}

func (r *Record) ofLastApplied() []*Manager { return r.Of(annotation(kinds.LastApplied)) }
