package objects

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Dependents are the objects that the deletion of a CRD would delete too.
type Dependents struct {
	Kind plan.Kind
	// Objects has their metadata only.
	Objects []*plan.Live
	// Unknown, if set, is why they cannot be listed. The CRD must then stay.
	Unknown string
}

// DependentsOf lists those of a CRD. One that is absent has none.
func DependentsOf(ctx context.Context, view plan.View, definition string) (Dependents, error) {
	crd, err := view.Get(ctx, plan.CustomResourceDefinition, "", definition)
	if err != nil || crd == nil {
		return Dependents{}, err
	}
	versions, _ := crd.Field("spec", "versions").([]any)
	served := slices.IndexFunc(versions, func(version any) bool { return Field(version, "served") == true })
	if served < 0 {
		return Dependents{Unknown: "it serves no version, so its objects cannot be listed"}, nil
	}
	d := Dependents{Kind: DefinedKind(crd.Object, versions[served])}
	if d.Objects, err = view.List(ctx, plan.Query{Kind: d.Kind, MetadataOnly: true}); errors.Is(err, plan.ErrNoAPI) {
		return d, nil
	}
	return d, err
}
