package syncsets

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// checkPlace finds the faults of a step that only the target can show.
func (p *pass) checkPlace(ctx context.Context, s step, placed objects.Placed) (reach, error) {
	switch {
	case placed.Unserved != nil:
		return restOfSet, placed.Unserved
	case placed.Ref.Kind.Namespaced && placed.Ref.Namespace == "":
		return restOfSet, fmt.Errorf("%s has no namespace, and Hive gives it none", placed.Ref)
	case s.patch == nil || s.patch.kind != strategicPatch || goTypeOf(placed.Ref.Kind) != nil:
		return restOfSet, nil
	}
	// A kind that is neither Kubernetes' own nor a custom resource has a server of its own, as OpenShift's Routes do.
	definition := kinds.DefinitionOf(placed.Ref)
	switch found, err := p.target.List(ctx, plan.Query{Kind: definition.Kind, Name: definition.Name, MetadataOnly: true}); {
	case err != nil:
		return objectAlone, err
	case len(found) > 0:
		return restOfSet, errors.New("a custom resource refuses a strategic patch; give the patchType merge or json")
	case !isPlainMerge(s.patch.value):
		return objectAlone, fmt.Errorf("%s cannot be checked: only the server knows how a strategic patch merges the lists of this kind", s)
	default:
		return restOfSet, nil
	}
}
