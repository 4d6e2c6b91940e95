package objects

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Type is the objects of one apiVersion and kind.
type Type struct {
	// Kind has no Resource if only a server can tell it.
	Kind    plan.Kind
	Objects []*Object
	// Definition is the CRD among the same objects that serves the kind, if there is one.
	Definition *Object
}

// GroupByType returns the types in the order of their first objects.
func GroupByType(all []*Object) []*Type {
	var types []*Type
	var crds []*Object
	byName := map[plan.Kind]*Type{}
	for _, o := range all {
		name := o.Type()
		if byName[name] == nil {
			byName[name] = &Type{Kind: name}
			types = append(types, byName[name])
		}
		byName[name].Objects = append(byName[name].Objects, o)
		if o.Is(plan.CustomResourceDefinition) {
			crds = append(crds, o)
		}
	}
	for _, crd := range crds {
		versions, _ := Field(crd.Body, "spec", "versions").([]any)
		for _, version := range versions {
			kind := DefinedKind(crd.Body, version)
			if t := byName[plan.Kind{APIVersion: kind.APIVersion, Name: kind.Name}]; t != nil && Field(version, "served") == true {
				t.Kind, t.Definition = kind, crd
			}
		}
	}
	for _, t := range types {
		if kind, ok := plan.BuiltinKind(t.Kind.APIVersion, t.Kind.Name); ok {
			t.Kind = kind
		}
	}
	return types
}

// DefinedKind is the kind that one version of a CRD defines.
func DefinedKind(crd plan.Body, version any) plan.Kind {
	return plan.Kind{
		APIVersion: Text(crd, "spec", "group") + "/" + Text(version, "name"),
		Name:       Text(crd, "spec", "names", "kind"),
		Resource:   Text(crd, "spec", "names", "plural"),
		Namespaced: Text(crd, "spec", "scope") == "Namespaced",
	}
}

// An UnservedError says that a server works, but not for one kind.
type UnservedError struct {
	Kind plan.Kind
	// Instead is another apiVersion in which the server has the kind, if any.
	Instead string
	// Cause is set if the kind may well exist: its extension server does not answer, or we cannot reconcile it.
	Cause error
}

func (e *UnservedError) Error() string {
	if e.Cause != nil {
		return e.Cause.Error()
	}
	text := fmt.Sprintf("unknown kind: the cluster does not serve %s in %s", e.Kind.Name, e.Kind.APIVersion)
	if e.Instead != "" {
		text += ", but does in " + e.Instead
	}
	return text
}

// Resolve finds how a server serves the type. With an error, the kind has no Resource.
func (t *Type) Resolve(ctx context.Context, view plan.View) (plan.Kind, error) {
	if reason := kinds.Of(t.Kind).Unsupported; reason != "" {
		kind := t.Objects[0].Type()
		return kind, &UnservedError{Kind: kind, Cause: errors.New(reason)}
	}
	if t.Kind.Resource != "" {
		return t.Kind, nil
	}
	kind, err := view.Kind(ctx, t.Kind.APIVersion, t.Kind.Name)
	switch {
	case err == nil:
		return kind, nil
	case errors.Is(err, plan.ErrNoAPI):
		// The other version is only a hint, so a failure to find one changes nothing.
		other, _ := ServedKind(ctx, view, t.Kind.Group(), t.Kind.Name)
		return t.Kind, &UnservedError{Kind: t.Kind, Instead: other.APIVersion}
	case apierrors.IsServiceUnavailable(err):
		return t.Kind, &UnservedError{Kind: t.Kind, Cause: err}
	default:
		return t.Kind, err
	}
}

// ServedKind finds a kind in the most preferred version that has it.
func ServedKind(ctx context.Context, view plan.View, group, name string) (plan.Kind, error) {
	if group == "" {
		return view.Kind(ctx, "v1", name)
	}
	versions, err := view.Versions(ctx, group)
	if err != nil {
		return plan.Kind{}, err
	}
	for _, version := range versions {
		if kind, err := view.Kind(ctx, group+"/"+version, name); !errors.Is(err, plan.ErrNoAPI) {
			return kind, err
		}
	}
	return plan.Kind{}, plan.ErrNoAPI
}
