package schema

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sync"

	"k8s.io/apimachinery/pkg/util/intstr"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// The kinds that client-go's scheme lacks.
var (
	definitionKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	apiServiceKind = runtimeschema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}
)

// A Catalog describes built-in kinds from their Go types. It is safe for concurrent use.
type Catalog struct {
	hints Hints
	mu    sync.Mutex
	nodes map[reflect.Type]*Node
}

// NewCatalog unites the hints of several families of kinds.
func NewCatalog(hints ...Hints) *Catalog {
	c := &Catalog{nodes: map[reflect.Type]*Node{}}
	for _, h := range hints {
		c.hints.add(h)
	}
	return c
}

// Builtin describes a kind that Kubernetes itself serves. It is nil for any other.
func (c *Catalog) Builtin(apiVersion, kind string) *Node {
	switch gvk := runtimeschema.FromAPIVersionAndKind(apiVersion, kind); gvk {
	case definitionKind:
		return c.describe(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())
	case apiServiceKind:
		return c.describe(reflect.TypeFor[apiService]())
	default:
		if goType, ok := scheme.Scheme.AllKnownTypes()[gvk]; ok {
			return c.describe(goType)
		}
		return nil
	}
}

// BuiltinKinds lists what Builtin describes, with repeats.
func BuiltinKinds() []runtimeschema.GroupKind {
	kinds := []runtimeschema.GroupKind{definitionKind.GroupKind(), apiServiceKind.GroupKind()}
	for gvk := range scheme.Scheme.AllKnownTypes() {
		kinds = append(kinds, gvk.GroupKind())
	}
	return kinds
}

// Generic describes an object of which only the metadata is known.
var Generic = sync.OnceValue(func() *Node {
	return &Node{fields: objectFields(), open: true}
})

var metadata = sync.OnceValue(func() *Node {
	return NewCatalog(Hints{Atomic: map[string]bool{"OwnerReference": true}}).describe(reflect.TypeFor[metav1.ObjectMeta]())
})

// objectFields returns the fields that every object has.
func objectFields() map[string]*Field {
	return map[string]*Field{
		"apiVersion": {},
		"kind":       {},
		"metadata":   {node: metadata()},
	}
}

// apiService stands in for the aggregator's type, whose module we need for nothing else.
type apiService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              apiServiceSpec  `json:"spec"`
	Status            json.RawMessage `json:"status,omitempty"`
}

type apiServiceSpec struct {
	Service               *apiextensionsv1.ServiceReference `json:"service,omitempty"`
	Group                 string                            `json:"group,omitempty"`
	Version               string                            `json:"version,omitempty"`
	InsecureSkipTLSVerify bool                              `json:"insecureSkipTLSVerify,omitempty"`
	CABundle              []byte                            `json:"caBundle,omitempty"`
	GroupPriorityMinimum  int32                             `json:"groupPriorityMinimum"`
	VersionPriority       int32                             `json:"versionPriority"`
}

func (c *Catalog) describe(goType reflect.Type) *Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.describeLocked(goType)
}

func (c *Catalog) describeLocked(goType reflect.Type) *Node {
	if node, ok := c.nodes[goType]; ok {
		return node
	}
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		return &Node{scalar: quantity, holds: Quantity}
	case reflect.TypeFor[corev1.ResourceList]():
		return &Node{elem: &Node{scalar: roundedQuantity, holds: Quantity}}
	case reflect.TypeFor[[]byte]():
		return &Node{scalar: binary}
	case reflect.TypeFor[metav1.Time]():
		return &Node{scalar: timestamp}
	case reflect.TypeFor[metav1.Duration]():
		return &Node{scalar: duration}
	case reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](), reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():
		return c.describeLocked(reflect.TypeFor[apiextensionsv1.JSONSchemaProps]())
	}
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		return c.describeLocked(goType.Elem())
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
		// Its JSON is not that of its fields.
		return nil
	case kind == reflect.Slice || kind == reflect.Map:
		return &Node{elem: c.describeLocked(goType.Elem()), list: kind == reflect.Slice}
	case kind == reflect.Struct:
		node := &Node{fields: map[string]*Field{}, atomic: c.hints.Atomic[goType.Name()], complete: c.hints.Completions[goType.Name()]}
		node.needs, node.cleanup = c.hints.Needs[goType.Name()], c.hints.Cleanups[goType.Name()]
		// Known before its fields are, since a type may contain itself.
		c.nodes[goType] = node
		c.addFields(node, goType)
		return node
	case kind == reflect.String:
		return textNode
	case kind == reflect.Bool:
		return booleanNode
	case kind == reflect.Int32 || kind == reflect.Int64:
		return numberNode
	default:
		return nil
	}
}

var textNode, booleanNode, numberNode = &Node{holds: Text}, &Node{holds: Boolean}, &Node{holds: Number}

func (c *Catalog) addFields(n *Node, structType reflect.Type) {
	typeName := structType.Name()
	for goField := range structType.Fields() {
		name, options, _ := strings.Cut(goField.Tag.Get("json"), ",")
		switch {
		case name == "" && goField.Anonymous:
			c.addFields(n, goField.Type)
		case name != "" && name != "-":
			n.fields[name] = c.describeField(typeName+"."+name, goField)
			if options == "" && isScalar(goField.Type) {
				n.required = append(n.required, name)
			}
		}
	}
	union := c.hints.Unions[typeName]
	if slices.Equal(union, EveryField) {
		union = nil
		for goField := range structType.Fields() {
			name, _, _ := strings.Cut(goField.Tag.Get("json"), ",")
			union = append(union, name)
		}
	}
	if union != nil {
		n.unions = append(n.unions, union)
	}
	if c.hints.Choices[typeName] {
		n.choice = union
	}
	if fields, ok := c.hints.Variants[typeName]; ok {
		n.variants = fields
	}
}

// isScalar covers the types whose zero value the server writes, and as a rule rejects, in a field without omitempty.
func isScalar(goType reflect.Type) bool {
	return goType.Kind() == reflect.String || goType.Kind() == reflect.Int32 || goType == reflect.TypeFor[intstr.IntOrString]()
}

func (c *Catalog) describeField(id string, goField reflect.StructField) *Field {
	kind := goField.Type.Kind()
	field := &Field{
		node:         c.describeLocked(goField.Type),
		zeroIsAbsent: kind != reflect.Pointer,
		fallback:     c.hints.Defaults[id],
		isDefault:    c.hints.DerivedDefaults[id],
	}
	switch {
	case kind == reflect.Map && c.hints.Atomic[id]:
		field.node = &Node{elem: field.node.Item(), atomic: true}
	case kind == reflect.Slice && goField.Type.Elem().Kind() != reflect.Uint8:
		field.node = c.describeList(id, goField, field.node.Item())
	case c.hints.PlacedDefaults[id] != nil:
		field.node = field.node.withDefaults(c.hints.PlacedDefaults[id])
	}
	if c.hints.Shared[id] {
		shared := *field.node
		shared.shared = true
		field.node = &shared
	}
	return field
}

func (n *Node) withDefaults(values object) *Node {
	node := *n
	node.fields = maps.Clone(n.fields)
	for name, value := range values {
		field := *n.fields[name]
		field.fallback = value
		node.fields[name] = &field
	}
	return &node
}

// describeList takes how a list merges from its patch tags, unless the table
// says that server-side apply sees it otherwise.
func (c *Catalog) describeList(id string, goField reflect.StructField, item *Node) *Node {
	keys, listed := c.hints.ListKeys[id]
	merges := listed && keys != nil
	if !listed && strings.Contains(goField.Tag.Get("patchStrategy"), "merge") {
		merges = true
		keys = strings.Fields(goField.Tag.Get("patchMergeKey"))
	}
	return &Node{elem: item, list: true, keys: keys, set: merges && len(keys) == 0, naming: c.hints.UniqueNames[id]}
}
