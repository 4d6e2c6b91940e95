package syncsets

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The errors of the libraries that patch quote the object, which may be a
// Secret. So those in this file say where a fault is, and no more.

// The types of patch.
const (
	jsonPatch      = "json"
	mergePatch     = "merge"
	strategicPatch = "strategic"
)

// The API server's own limits on a JSON patch and on its result.
const (
	maxOperations = 10000
	maxObject     = 3 << 20
)

// A patch is decoded from JSON or YAML.
type patch struct {
	kind string
	// value is a list of operations or, for the other types, a map.
	value any
}

func parsePatch(kind, text string) (patch, error) {
	p := patch{kind: kind}
	if utiljson.Unmarshal([]byte(text), &p.value) != nil {
		texts := document.Split([]byte(text))
		if len(texts) == 0 {
			return p, errors.New("the patch is empty")
		}
		documents, faults := (&document.Decoder{LastKeyWins: true}).Decode(texts[0])
		if len(faults) > 0 {
			return p, fmt.Errorf("line %d of the patch: %s", faults[0].Line, faults[0].Cause)
		}
		if len(documents) > 0 {
			p.value = documents[0].Value
		}
	}
	switch operations, isList := p.value.([]any); {
	case kind == jsonPatch && !isList:
		return p, errors.New("a json patch must be a list of operations")
	case kind != jsonPatch && plan.MapAt(p.value) == nil:
		return p, fmt.Errorf("a %s patch must be a map", kind)
	case len(operations) > maxOperations:
		return p, fmt.Errorf("the patch has more than the limit of %d operations", maxOperations)
	}
	return p, nil
}

// mentions reports whether a word is among the patch's keys or paths.
func (p *patch) mentions(word string) bool { return strings.Contains(string(encode(p.value)), word) }

// applyTo returns the patched object, and leaves the given one as it is.
func (p *patch) applyTo(kind plan.Kind, object plan.Body) (plan.Body, error) {
	if p.kind == jsonPatch {
		return p.operate(kind, object)
	}
	var patched []byte
	var err error
	if goType := goTypeOf(kind); goType != nil && p.kind == strategicPatch {
		patched, err = strategicpatch.StrategicMergePatch(encode(object), encode(p.value), goType)
	} else {
		patched, err = jsonpatch.MergePatch(encode(object), encode(p.value))
	}
	if err != nil {
		return nil, fmt.Errorf("it does not apply as a %s patch", p.kind)
	}
	return decode(patched)
}

func (p *patch) operate(kind plan.Kind, object plan.Body) (plan.Body, error) {
	operations, _ := p.value.([]any)
	for i, item := range operations {
		operation := plan.MapAt(item)
		if isDone(kind, object, operation) {
			continue
		}
		var patched []byte
		single, err := jsonpatch.DecodePatch(encode([]any{item}))
		if err == nil {
			patched, err = single.Apply(encode(object))
		}
		if err != nil || len(patched) > maxObject {
			verb, _ := operation["op"].(string)
			path, _ := operation["path"].(string)
			return nil, fmt.Errorf("operation %d (%s %s) does not apply", i+1, verb, path)
		}
		if object, err = decode(patched); err != nil {
			return nil, err
		}
	}
	return object, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// isDone reports whether an operation has had its effect: it removes a key that
// is absent, or appends a value that the list has. Hive sends both again on each
// pass, and then fails or grows the list.
func isDone(kind plan.Kind, object, operation plan.Body) bool {
	pointer, _ := operation["path"].(string)
	removes, appends := operation["op"] == "remove", operation["op"] == "add" && strings.HasSuffix(pointer, "/-")
	if !removes && !appends || !strings.HasPrefix(pointer, "/") {
		return false
	}
	value, node := any(object), kinds.Schema(kind.APIVersion, kind.Name)
	for segment := range strings.SplitSeq(pointer[1:], "/") {
		switch parent := value.(type) {
		case plan.Body:
			name := pointerEscapes.Replace(segment)
			if value, node = parent[name], node.Field(name); value == nil {
				return removes
			}
		case []any:
			if node = node.Item(); segment == "-" {
				// The server has filled in the item's defaults. Without a schema, any extra may be one.
				rules := compare.Rules{Schema: node, Owners: owners.Read(kind, nil)}
				if node != nil {
					rules.Whole = fieldpath.Set{nil}
				}
				return appends && slices.ContainsFunc(parent, func(item any) bool { return isSame(item, operation["value"], rules) })
			}
			index, err := strconv.Atoi(segment)
			if err != nil || index < 0 || index >= len(parent) {
				return false
			}
			value = parent[index]
		default:
			return false
		}
	}
	return false
}

func isSame(live, wanted any, rules compare.Rules) bool {
	if plan.MapAt(live) == nil || plan.MapAt(wanted) == nil {
		return string(encode(live)) == string(encode(wanted))
	}
	_, differs := compare.Target(plan.MapAt(live), plan.MapAt(wanted), rules)
	return !differs
}

// mergeResource does as client-side apply does: it writes a resource over an
// object, and removes what only the resource that was applied last had.
func mergeResource(kind plan.Kind, lastApplied, resource, object plan.Body) (plan.Body, error) {
	var original, changes []byte
	if lastApplied != nil {
		original = encode(lastApplied)
	}
	var err error
	merge := patch{kind: mergePatch}
	if goType := goTypeOf(kind); goType == nil {
		changes, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, encode(resource), encode(object))
	} else if fields, metaErr := strategicpatch.NewPatchMetaFromStruct(goType); metaErr == nil {
		merge.kind = strategicPatch
		changes, err = strategicpatch.CreateThreeWayMergePatch(original, encode(resource), encode(object), fields, true)
	}
	if err != nil || utiljson.Unmarshal(changes, &merge.value) != nil {
		return nil, errors.New("it cannot be merged into the object")
	}
	return merge.applyTo(kind, object)
}

// goTypeOf returns a value whose type tells how the kind's lists merge; nil unless the kind is Kubernetes' own.
func goTypeOf(kind plan.Kind) any {
	if kind == plan.CustomResourceDefinition {
		return &apiextensionsv1.CustomResourceDefinition{}
	}
	if typed, err := scheme.Scheme.New(runtimeschema.FromAPIVersionAndKind(kind.APIVersion, kind.Name)); err == nil {
		return typed
	}
	return nil
}

// isPlainMerge reports whether a strategic patch means the same as a merge patch, whatever the kind.
func isPlainMerge(value any) bool {
	if _, isList := value.([]any); isList {
		return false
	}
	for name, field := range plan.MapAt(value) {
		if strings.HasPrefix(name, "$") || !isPlainMerge(field) {
			return false
		}
	}
	return true
}

func encode(value any) []byte {
	// Decoded JSON always encodes.
	encoded, _ := json.Marshal(value)
	return encoded
}

func decode(encoded []byte) (object plan.Body, _ error) {
	if utiljson.Unmarshal(encoded, &object) != nil || object == nil {
		return nil, errors.New("its result is not an object")
	}
	return object, nil
}
