package manifests

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// A typeSchema finds the unknown fields in the objects of one type.
type typeSchema struct {
	*objects.Type
	// schema is nil if only a server can tell it. That of a CRD in the input
	// outranks whatever a server has now.
	schema *schema.Node
	// misspelt returns the fields that schema does not have.
	misspelt func() objects.Problems
}

func newTypeSchema(of *objects.Type) *typeSchema {
	t := &typeSchema{Type: of}
	if t.Definition != nil {
		t.schema = schema.FromCRD(t.Definition.Body, path.Base(t.Kind.APIVersion))
	} else {
		t.schema = kinds.Schema(t.Kind.APIVersion, t.Kind.Name)
	}
	t.misspelt = sync.OnceValue(func() objects.Problems { return t.unknownFields(t.schema) })
	return t
}

func (t *typeSchema) unknownFields(node *schema.Node) objects.Problems {
	var found objects.Problems
	for _, o := range t.Objects {
		for _, path := range node.Unknown(o.Body) {
			found = append(found, o.Problem(path, "unknown field %s", path))
		}
	}
	return found
}

// isMistake tells a misspelt kind or an outdated version from a kind that an
// operator has yet to define, perhaps from another object of the same input.
func isMistake(unserved *objects.UnservedError) bool {
	group := unserved.Kind.Group()
	isBuiltin := slices.ContainsFunc(schema.BuiltinKinds(), func(kind runtimeschema.GroupKind) bool { return kind.Group == group })
	return unserved.Cause == nil && (unserved.Instead != "" || isBuiltin || !strings.Contains(group, "."))
}

// check finds what a server would not know in the objects.
func (t *typeSchema) check(ctx context.Context, view plan.View, serving objects.Serving) objects.Problems {
	if serving.Unserved != nil {
		if !isMistake(serving.Unserved) {
			return nil
		}
		found := make(objects.Problems, len(t.Objects))
		for i, o := range t.Objects {
			found[i] = o.Problem(objects.PathOf("kind"), "%s", serving.Unserved)
		}
		return found
	}
	if t.Definition != nil || t.schema != nil && t.misspelt() == nil {
		return t.misspelt()
	}
	// The server may be newer than our types. If it does not tell, it still
	// refuses an unknown field when the object is written.
	served, err := view.Schema(ctx, serving.Kind)
	switch {
	case err == nil && served != nil:
		return t.unknownFields(served)
	case t.schema == nil:
		return t.unknownFields(schema.Generic())
	default:
		return t.misspelt()
	}
}
