package build

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// encode is plan.BodyOf without the nulls, for the types that components use.
// It looks at each type's tags once, not at each value's: the general converter
// took half the time of planning a cluster.
func encode(pointer any) plan.Body {
	value := reflect.ValueOf(pointer).Elem()
	body := plan.Body{}
	addFields(body, value)
	return body
}

type field struct {
	index int
	// name is empty if the field is inlined.
	name               string
	omitZero, omitNone bool
}

var fieldsByType sync.Map // reflect.Type to []field

func fieldsOf(structure reflect.Type) []field {
	if known, ok := fieldsByType.Load(structure); ok {
		return known.([]field)
	}
	if reflect.PointerTo(structure).Implements(reflect.TypeFor[json.Marshaler]()) {
		panic(fmt.Sprintf("%s has an encoding of its own", structure))
	}
	fields := make([]field, structure.NumField())
	for i := range fields {
		declared := structure.Field(i)
		name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
		omitEmpty := strings.Contains(options, "omitempty")
		switch kind := declared.Type.Kind(); kind {
		case reflect.Map, reflect.Slice:
			fields[i] = field{index: i, name: name, omitZero: true, omitNone: omitEmpty}
		default:
			omitZero := kind == reflect.Pointer || strings.Contains(options, "omitzero") || omitEmpty && kind != reflect.Struct
			fields[i] = field{index: i, name: name, omitZero: omitZero}
		}
	}
	fieldsByType.Store(structure, fields)
	return fields
}

func addFields(body plan.Body, structure reflect.Value) {
	for _, f := range fieldsOf(structure.Type()) {
		switch value := structure.Field(f.index); {
		case f.omitZero && value.IsZero(), f.omitNone && value.Len() == 0:
		case f.name == "":
			addFields(body, value)
		default:
			if encoded := encodeValue(value); encoded != nil {
				body[f.name] = encoded
			}
		}
	}
}

func encodeValue(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Pointer:
		return encodeValue(value.Elem())
	case reflect.String:
		return value.String()
	case reflect.Bool:
		return value.Bool()
	case reflect.Int, reflect.Int32, reflect.Int64:
		return value.Int()
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return base64.StdEncoding.EncodeToString(value.Bytes())
		}
		list := make([]any, value.Len())
		for i := range list {
			list[i] = encodeValue(value.Index(i))
		}
		return list
	case reflect.Map:
		body := make(plan.Body, value.Len())
		for entries := value.MapRange(); entries.Next(); {
			body[entries.Key().String()] = encodeValue(entries.Value())
		}
		return body
	case reflect.Struct:
		return encodeStruct(value)
	default:
		panic(fmt.Sprintf("there is no encoding of %s", value.Type()))
	}
}

func encodeStruct(value reflect.Value) any {
	switch value.Type() {
	case reflect.TypeFor[resource.Quantity]():
		quantity, _ := reflect.TypeAssert[resource.Quantity](value)
		return quantity.String()
	case reflect.TypeFor[intstr.IntOrString]():
		either, _ := reflect.TypeAssert[intstr.IntOrString](value)
		if either.Type == intstr.String {
			return either.StrVal
		}
		return int64(either.IntVal)
	case reflect.TypeFor[metav1.Time]():
		// Times are the server's.
		return nil
	}
	body := plan.Body{}
	addFields(body, value)
	return body
}
