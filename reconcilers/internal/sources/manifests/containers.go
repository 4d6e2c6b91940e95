package manifests

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// namespaceObstacle says why a Namespace must stay. One always must: no list can
// show that it holds nothing else, of any kind, at the moment of its deletion.
func (s *applySet) namespaceObstacle(name string) string {
	if s.extent.namespaces.Has(name) {
		return "the set still has objects in it"
	}
	return "it may hold objects outside the set; delete it yourself, or remove its label " + partOfLabel
}

// definitionObstacle says why a CRD must stay; empty if it need not.
func (s *applySet) definitionObstacle(ctx context.Context, view plan.View, name string, former []existing) (string, error) {
	dependents, err := objects.DependentsOf(ctx, view, name)
	switch {
	case err != nil || dependents.Unknown != "":
		return dependents.Unknown, err
	case s.extent.kinds.Has(objects.Identify(plan.Ref{Kind: dependents.Kind}).Kind.String()):
		return "the set still has objects of its kind", nil
	default:
		return outsiders(existingOf(dependents.Kind, dependents.Objects), former), nil
	}
}

// outsiders names the objects that would not go with the former members anyway.
func outsiders(found, former []existing) string {
	going := sets.New[types.UID]()
	for _, member := range former {
		// A Namespace or CRD may yet be kept.
		if kinds.Of(member.Kind).Contains == 0 {
			going.Insert(member.live.GetUID())
		}
	}
	stays := func(owner metav1.OwnerReference) bool { return !going.Has(owner.UID) }
	// Each round follows ownership one level down.
	for before := -1; before != len(found); {
		before = len(found)
		found = slices.DeleteFunc(found, func(object existing) bool {
			owners := object.live.GetOwnerReferences()
			if object.live.GetDeletionTimestamp() != nil || len(owners) > 0 && !slices.ContainsFunc(owners, stays) {
				going.Insert(object.live.GetUID())
			}
			return going.Has(object.live.GetUID())
		})
	}
	switch len(found) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("that would delete %s, which is not in the set", found[0].Ref)
	default:
		return fmt.Sprintf("that would delete %s and %d more that are not in the set", found[0].Ref, len(found)-1)
	}
}
