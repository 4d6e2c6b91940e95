package kube

import (
	"strconv"

	"github.com/valyala/fastjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var parsers fastjson.ParserPool

// parse lends the JSON object in data to use. The parser copies all that use
// takes from it, so one object does not pin a whole list.
func parse[T any](data []byte, use func(*fastjson.Value) (T, error)) (T, error) {
	parser := parsers.Get()
	defer parsers.Put(parser)
	value, err := parser.ParseBytes(data)
	if err != nil || value.Type() != fastjson.TypeObject {
		// The parser's error quotes its input.
		var none T
		return none, notFromServer("it is not a JSON object")
	}
	return use(value)
}

// decode reads the answer about one object. Its name is empty if the server makes one up.
func decode(data []byte, kind plan.Kind, name Name) (*plan.Live, error) {
	return parse(data, func(value *fastjson.Value) (*plan.Live, error) { return toNamed(value, kind, name) })
}

func toNamed(value *fastjson.Value, kind plan.Kind, name Name) (*plan.Live, error) {
	if got := nameOf(value, kind).Name; got == "" || name.Name != "" && got != name.Name {
		return nil, notFromServer("it is not the " + kind.Name + " that was asked for")
	}
	return toLive(value, kind), nil
}

// decodePage takes nothing but a whole list for one, since what a list lacks counts as absent.
func decodePage(data []byte, kind plan.Kind, keep func(Name) bool) (Page, error) {
	return parse(data, func(list *fastjson.Value) (Page, error) {
		metadata, items := list.Get("metadata"), list.Get("items")
		if metadata.GetObject() == nil || items == nil || items.Type() != fastjson.TypeArray && items.Type() != fastjson.TypeNull {
			return Page{}, notFromServer("it is not a list of " + kind.Resource)
		}
		position := metav1.ListMeta{Continue: string(metadata.GetStringBytes("continue")), ResourceVersion: string(metadata.GetStringBytes("resourceVersion"))}
		if metadata.Exists("remainingItemCount") {
			position.RemainingItemCount = new(metadata.GetInt64("remainingItemCount"))
		}
		page := newPage(position)
		for _, item := range items.GetArray() {
			name := nameOf(item, kind)
			if name.Name == "" {
				return Page{}, notFromServer("it is not a list of " + kind.Resource)
			}
			if keep(name) {
				page.Objects = append(page.Objects, toLive(item, kind))
			}
		}
		return page, nil
	})
}

func nameOf(object *fastjson.Value, kind plan.Kind) Name {
	name := Name{Name: string(object.GetStringBytes("metadata", "name"))}
	if kind.Namespaced {
		name.Namespace = string(object.GetStringBytes("metadata", "namespace"))
	}
	return name
}

// toLive converts a value that has a name.
func toLive(value *fastjson.Value, kind plan.Kind) *plan.Live {
	object := &plan.Live{}
	if managed := value.Get("metadata", "managedFields"); managed != nil {
		object.ManagedFields = managed.MarshalTo(make([]byte, 0, 512))
		value.Get("metadata").Del("managedFields")
	}
	object.Object, _ = toGo(value).(plan.Body)
	// The items of a list come without their type.
	object.Object["apiVersion"], object.Object["kind"] = kind.APIVersion, kind.Name
	return object
}

func toGo(value *fastjson.Value) any {
	switch value.Type() {
	case fastjson.TypeObject:
		object := value.GetObject()
		fields := make(plan.Body, object.Len())
		object.Visit(func(key []byte, field *fastjson.Value) { fields[string(key)] = toGo(field) })
		return fields
	case fastjson.TypeArray:
		array := value.GetArray()
		items := make([]any, len(array))
		for i, item := range array {
			items[i] = toGo(item)
		}
		return items
	case fastjson.TypeString:
		return string(value.GetStringBytes())
	case fastjson.TypeNumber:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		// The parser's own conversion trades the last digit for speed.
		fraction, _ := strconv.ParseFloat(value.String(), 64)
		return fraction
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return value.GetBool()
	default:
		return nil
	}
}
