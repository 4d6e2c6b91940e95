package changes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Rules are the user's choices of what counts.
type Rules struct {
	Ignore filter.Index[filter.Ignore]
	Roles  owners.Roles
}

func (r Rules) leavesOut(ref plan.Ref) bool {
	return filter.Ignores(r.Ignore.For(ref)).Whole(&plan.Object{Ref: ref, Policy: plan.Record}) != nil
}

func (r Rules) ignoredIn(ref plan.Ref) fieldpath.Set {
	return filter.Ignores(r.Ignore.For(ref)).Paths(&plan.Object{Ref: ref, Policy: plan.Record})
}

// A key names an object in any version of its API.
type key struct{ namespace, kind, group, name string }

func keyOf(o *snapshot.Object) key { return keyOfRef(o.Ref()) }

func keyOfRef(ref plan.Ref) key { return key{ref.Namespace, ref.Kind.Name, ref.Kind.Group(), ref.Name} }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.kind, other.kind), cmp.Compare(k.group, other.group), cmp.Compare(k.name, other.name))
}

func idOf(ref plan.Ref) report.ObjectID {
	return report.ObjectID{Server: ref.Server, APIVersion: ref.Kind.APIVersion, Kind: ref.Kind.Name, Namespace: ref.Namespace, Name: ref.Name}
}

// A form is an object of a snapshot or of a reading, decoded.
type form struct {
	*snapshot.Object
	body   plan.Body
	owners *owners.Record
}

// formOf is nil for an absent object.
func formOf(o *snapshot.Object) *form {
	if o == nil {
		return nil
	}
	return &form{Object: o, body: plan.MapAt(o.Body.Decode()), owners: owners.Read(o.Ref().Kind, []byte(o.ManagedFields.String()))}
}

func schemaOf(kind plan.Kind) *schema.Node {
	return cmp.Or(kinds.Schema(kind.APIVersion, kind.Name), schema.Generic())
}

// isAutoscaled reports whether a field is a count of replicas that a controller set.
func (f *form) isAutoscaled(path fieldpath.Path, roles owners.Roles) bool {
	if len(path) != 2 || path.String() != ".spec.replicas" {
		return false
	}
	return slices.ContainsFunc(f.owners.Of(path), func(m *owners.Manager) bool { return m.Subresource == "scale" && roles.Of(m) == owners.Controller })
}

func isTemplateAnnotation(path fieldpath.Path) bool {
	return strings.HasPrefix(path.String(), ".spec.template.metadata.annotations")
}

// asYAML shows a masked body as a whole object; it is empty for an absent one.
func asYAML(ref plan.Ref, body plan.Body) string {
	if body == nil {
		return ""
	}
	whole, metadata := plan.MapAt(shown(body)), plan.Body{"name": ref.Name}
	if ref.Namespace != "" {
		metadata["namespace"] = ref.Namespace
	}
	maps.Copy(metadata, plan.MapAt(whole, "metadata"))
	whole["apiVersion"], whole["kind"], whole["metadata"] = ref.Kind.APIVersion, ref.Kind.Name, metadata
	// Decoded JSON always encodes.
	text, _ := yaml.Marshal(whole)
	return string(text)
}

// eachLeaf visits the scalars within a value, with the paths that a diff would give them. The path is reused.
func eachLeaf(node *schema.Node, path fieldpath.Path, value any, visit func(fieldpath.Path, any)) {
	switch value := value.(type) {
	case plan.Body:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			eachLeaf(node.Field(name), append(path, fieldpath.Field(name)), value[name], visit)
		}
	case []any:
		for i, item := range value {
			eachLeaf(node.Item(), append(path, fieldpath.Item(i, item, node.Keys())), item, visit)
		}
	default:
		visit(path, value)
	}
}

// mapLeaves returns a copy of a value with each scalar replaced. field is the name of the nearest field above it.
func mapLeaves(field string, value any, replace func(field string, leaf any) any) any {
	switch value := value.(type) {
	case plan.Body:
		fields := make(plan.Body, len(value))
		for name, child := range value {
			fields[name] = mapLeaves(name, child, replace)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapLeaves(field, item, replace)
		}
		return items
	default:
		return replace(field, value)
	}
}

// valueAt follows a path that was found in another form of the same object. It is nil if that leads nowhere.
func valueAt(value any, path fieldpath.Path) any {
	for _, step := range path {
		items, _ := value.([]any)
		switch text, _ := value.(string); {
		case step.InText && text != "":
			value = plan.MapAt(snapshot.NewJSON([]byte(text)).Decode())[step.Field]
		case !step.IsItem:
			value = plan.MapAt(value)[step.Field]
		case len(step.Keys) > 0:
			value = itemWithKeys(items, step)
		case step.Index < len(items):
			value = items[step.Index]
		default:
			return nil
		}
	}
	return value
}

func itemWithKeys(items []any, step fieldpath.Step) any {
	wanted := plan.MapAt(step.Item)
	for _, item := range items {
		// A manifest may leave out a key that has a default.
		differs := func(name string) bool {
			value := plan.MapAt(item)[name]
			return value != nil && wanted[name] != nil && !schema.Equal(nil, value, wanted[name])
		}
		if !slices.ContainsFunc(step.Keys, differs) {
			return item
		}
	}
	return nil
}

// pathSet finds the spelt paths that lead to, or into, a field.
type pathSet struct{ exact, ancestors map[string]bool }

func (s *pathSet) add(path fieldpath.Path) {
	if s.exact == nil {
		s.exact, s.ancestors = map[string]bool{}, map[string]bool{}
	}
	spelt := ""
	for _, step := range path {
		s.ancestors[spelt] = true
		spelt += step.String()
	}
	s.exact[spelt] = true
}

// covers reports whether the set has the path, or that of a part which holds it.
func (s *pathSet) covers(path fieldpath.Path) bool {
	var spelt strings.Builder
	for _, step := range path {
		if spelt.WriteString(step.String()); s.exact[spelt.String()] {
			return true
		}
	}
	return false
}

// touches reports whether the set covers the path, or has one below it.
func (s *pathSet) touches(path fieldpath.Path) bool {
	return s.covers(path) || s.ancestors[path.String()]
}
