package schema

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// A Document is the OpenAPI v3 description of one group version.
type Document struct {
	mu sync.Mutex
	// schemas are decoded once they are needed, since a group has many large kinds of which a run meets few.
	schemas map[string]publishedSchema
	nodes   map[string]*Node
}

// A publishedSchema is one of a document's schemas, as its JSON and the kinds that it describes.
type publishedSchema struct {
	text  jsontext.Value
	kinds []metav1.GroupVersionKind
}

func (s *publishedSchema) UnmarshalJSON(text []byte) error {
	var header struct {
		Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
	}
	err := json.Unmarshal(text, &header)
	s.text, s.kinds = bytes.Clone(text), header.Kinds
	return err
}

func (s *publishedSchema) decode() (source map[string]any) {
	// The text is a JSON object, or empty for a schema that the document lacks.
	_ = kubejson.Unmarshal(s.text, &source)
	return source
}

// ParseDocument reads what a server sends for a path under /openapi/v3.
func ParseDocument(data []byte) (*Document, error) {
	var document struct {
		Components struct {
			Schemas map[string]publishedSchema `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("parsing OpenAPI: %w", err)
	}
	return &Document{schemas: document.Components.Schemas, nodes: map[string]*Node{}}, nil
}

// Kind describes a kind of the document's group version. It is nil if there is none.
func (d *Document) Kind(apiVersion, kind string) *Node {
	d.mu.Lock()
	defer d.mu.Unlock()
	isKind := func(served metav1.GroupVersionKind) bool {
		return served.Kind == kind && path.Join(served.Group, served.Version) == apiVersion
	}
	for name, published := range d.schemas {
		if slices.ContainsFunc(published.kinds, isKind) {
			return asObject(d.named(name))
		}
	}
	return nil
}

// named describes one of the document's schemas.
func (d *Document) named(name string) *Node {
	node, known := d.nodes[name]
	if !known && d.nodes != nil {
		// Known before its fields are, since a type may contain itself.
		node = &Node{}
		d.nodes[name] = node
		published := d.schemas[name]
		d.fill(node, published.decode())
	}
	return node
}

// FromCRD describes the kind that one version of a CRD defines.
func FromCRD(crd map[string]any, version string) *Node {
	versions, _ := child(crd, "spec")["versions"].([]any)
	for _, item := range versions {
		if fields, _ := item.(map[string]any); fields["name"] == version {
			return asObject(new(Document).describe(child(child(fields, "schema"), "openAPIV3Schema")))
		}
	}
	return Generic()
}

// asObject adds the fields that every object has, whatever its schema says.
func asObject(node *Node) *Node {
	if node == nil || node.fields == nil {
		return Generic()
	}
	object := *node
	object.fields = maps.Clone(node.fields)
	maps.Copy(object.fields, objectFields())
	return &object
}

func (d *Document) describe(source map[string]any) *Node {
	if name, ok := reference(source); ok {
		node := d.named(name)
		if source["x-kubernetes-map-type"] == "granular" {
			return node.granular()
		}
		return node
	}
	if source == nil {
		return nil
	}
	node := &Node{}
	d.fill(node, source)
	if source["x-kubernetes-embedded-resource"] == true {
		return asObject(node)
	}
	return node
}

func (d *Document) fill(node *Node, source map[string]any) {
	node.published = true
	node.list = source["type"] == "array"
	node.open = source["x-kubernetes-preserve-unknown-fields"] == true
	node.atomic = source["x-kubernetes-map-type"] == "atomic"
	node.set = source["x-kubernetes-list-type"] == "set"
	if source["type"] == "string" {
		node.holds = Text
	}
	node.scalar = scalarOf(source)
	required, _ := source["required"].([]any)
	for _, name := range required {
		node.required = append(node.required, fmt.Sprint(name))
	}
	node.rules = rulesOf(source)
	if union := alternatives(source); union != nil {
		node.unions = append(node.unions, union)
	}
	keys, _ := source["x-kubernetes-list-map-keys"].([]any)
	for _, key := range keys {
		node.keys = append(node.keys, fmt.Sprint(key))
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if elem, ok := source[keyword].(map[string]any); ok {
			node.elem = d.describe(elem)
		}
	}
	if properties, ok := source["properties"].(map[string]any); ok {
		node.fields = make(map[string]*Field, len(properties))
		for name, value := range properties {
			property, _ := value.(map[string]any)
			below := d.describe(property)
			node.fields[name] = &Field{node: below, fallback: below.defaulted(property["default"])}
		}
	}
}

// scalarOf recognises a quantity by the pattern that controller-gen gives it.
func scalarOf(source map[string]any) scalar {
	pattern, _ := source["pattern"].(string)
	switch {
	case source["x-kubernetes-int-or-string"] == true && strings.Contains(pattern, "[KMGTPE]i"):
		return quantity
	case source["format"] == "duration":
		return duration
	default:
		return plain
	}
}

// defaulted fills in the defaults within a value, as the server does within a default.
func (n *Node) defaulted(value any) any {
	if n == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		filled := make(map[string]any, len(value))
		for name, field := range n.fields {
			if field.fallback != nil {
				filled[name] = field.fallback
			}
		}
		for name, field := range value {
			filled[name] = n.Field(name).defaulted(field)
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i] = n.elem.defaulted(item)
		}
		return filled
	default:
		return value
	}
}

// reference returns the schema that source stands for. Kubernetes wraps a
// reference in allOf when it adds a description.
func reference(source map[string]any) (string, bool) {
	if all, _ := source["allOf"].([]any); len(all) == 1 {
		source, _ = all[0].(map[string]any)
	}
	target, _ := source["$ref"].(string)
	return strings.CutPrefix(target, "#/components/schemas/")
}
