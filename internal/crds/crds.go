// Package crds defines the custom kinds of other systems, for tests and the
// sandbox. A definition has a real schema, but only of the fields that we read
// or write and those that tests fill in, so a server refuses a misspelt field.
//
// The YAML files beside this one hold an outline of each kind, which looks like
// an object with a type in place of each value:
//
//	name: string           also integer, boolean and quantity
//	timeout: integer = 10  with a default
//	name!: string          a required field
//	items: [string]        a list
//	labels: {"*": string}  a map
//	platform: object       a part that we never look into, and that may hold anything
//	manifest: resource     a whole object of any kind
package crds

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var files embed.FS

// A Definition is a CRD that serves one version.
type Definition = apiextensionsv1.CustomResourceDefinition

type outline struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Plural is needed where it is not the kind with an s.
	Plural        string `json:"plural"`
	ClusterScoped bool   `json:"clusterScoped"`
	// BareStatus gives the status subresource to a kind that has no status.
	BareStatus bool `json:"bareStatus"`
	// StatusInBody keeps that subresource from a kind that has a status.
	StatusInBody bool `json:"statusInBody"`
	// A kind with a status among its Fields gets that subresource.
	Fields map[string]any `json:"fields"`
}

// All returns every definition by its kind. Callers must not change them.
var All = sync.OnceValues(func() (map[schema.GroupVersionKind]*Definition, error) {
	names, err := fs.Glob(files, "*.yaml")
	if err != nil {
		return nil, err
	}
	all := map[schema.GroupVersionKind]*Definition{}
	for _, name := range names {
		if err := addFile(all, name); err != nil {
			return nil, fmt.Errorf("internal/crds/%s: %w", name, err)
		}
	}
	return all, nil
})

// Manifests returns the CRDs of kinds in one API version, as JSON.
func Manifests(apiVersion string, kinds ...string) ([][]byte, error) {
	all, err := All()
	if err != nil {
		return nil, err
	}
	manifests := make([][]byte, len(kinds))
	for i, kind := range kinds {
		definition := all[schema.FromAPIVersionAndKind(apiVersion, kind)]
		if definition == nil {
			return nil, fmt.Errorf("internal/crds has no outline of %s in %s", kind, apiVersion)
		}
		if manifests[i], err = json.Marshal(definition); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func addFile(all map[schema.GroupVersionKind]*Definition, name string) error {
	text, err := files.ReadFile(name)
	if err != nil {
		return err
	}
	var outlines []outline
	if err := yaml.UnmarshalStrict(text, &outlines); err != nil {
		return err
	}
	for _, o := range outlines {
		kind := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
		if all[kind], err = o.define(kind); err != nil {
			return fmt.Errorf("%s: %w", o.Kind, err)
		}
	}
	return nil
}

func (o outline) define(kind schema.GroupVersionKind) (*Definition, error) {
	root, err := schemaOf(o.Fields)
	if err != nil {
		return nil, err
	}
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name: kind.Version, Served: true, Storage: true,
		Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
	}
	if hasStatus := o.Fields["status"] != nil && !o.StatusInBody; hasStatus || o.BareStatus {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	scope := apiextensionsv1.NamespaceScoped
	if o.ClusterScoped {
		scope = apiextensionsv1.ClusterScoped
	}
	plural := cmp.Or(o.Plural, strings.ToLower(o.Kind)+"s")
	return &Definition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: scope,
			Names:    apiextensionsv1.CustomResourceDefinitionNames{Kind: o.Kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{version},
		},
	}, nil
}

func schemaOf(outline any) (*apiextensionsv1.JSONSchemaProps, error) {
	switch outline := outline.(type) {
	case string:
		return leafSchema(outline)
	case map[string]any:
		return objectSchema(outline)
	case []any:
		if len(outline) == 1 {
			item, err := schemaOf(outline[0])
			return &apiextensionsv1.JSONSchemaProps{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: item}}, err
		}
	}
	return nil, fmt.Errorf("%v is no type", outline)
}

func objectSchema(fields map[string]any) (*apiextensionsv1.JSONSchemaProps, error) {
	object := &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field, err := schemaOf(fields[key])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		name, required := strings.CutSuffix(key, "!")
		if required {
			object.Required = append(object.Required, name)
		}
		if name == "*" {
			object.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: field}
		} else {
			object.Properties[name] = *field
		}
	}
	return object, nil
}

func leafSchema(outline string) (*apiextensionsv1.JSONSchemaProps, error) {
	name, preset, hasDefault := strings.Cut(outline, " = ")
	leaf := &apiextensionsv1.JSONSchemaProps{}
	switch name {
	case "string", "integer", "boolean":
		leaf.Type = name
	case "quantity":
		leaf.XIntOrString = true
	case "object", "resource":
		leaf.Type, leaf.XPreserveUnknownFields, leaf.XEmbeddedResource = "object", new(true), name == "resource"
	default:
		return nil, fmt.Errorf("%q is no type", name)
	}
	if !hasDefault {
		return leaf, nil
	}
	raw, err := yaml.YAMLToJSON([]byte(preset))
	leaf.Default = &apiextensionsv1.JSON{Raw: raw}
	return leaf, err
}
