package schema

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/json"
)

// A Document is the OpenAPI v3 description of one group version.
type Document struct {
	mu      sync.Mutex
	schemas map[string]any
	nodes   map[string]*Node
}

// ParseDocument reads what a server sends for a path under /openapi/v3.
func ParseDocument(data []byte) (*Document, error) {
	var document struct {
		Components struct {
			Schemas map[string]any `json:"schemas"`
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
	for _, value := range d.schemas {
		source, _ := value.(map[string]any)
		served, _ := source["x-kubernetes-group-version-kind"].([]any)
		for _, entry := range served {
			gvk, _ := entry.(map[string]any)
			if gvk["kind"] == kind && strings.TrimPrefix(fmt.Sprint(gvk["group"], "/", gvk["version"]), "/") == apiVersion {
				return asObject(d.describe(source))
			}
		}
	}
	return nil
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
		node, known := d.nodes[name]
		if !known && d.nodes != nil {
			// Known before its fields are, since a type may contain itself.
			node = &Node{}
			d.nodes[name] = node
			target, _ := d.schemas[name].(map[string]any)
			d.fill(node, target)
		}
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
