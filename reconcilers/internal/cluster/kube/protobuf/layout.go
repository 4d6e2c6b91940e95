package protobuf

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// A layout says how the fields of a message, by their numbers, appear in JSON.
type layout struct {
	fields []*field
	// toJSON is set for a type whose JSON is not an object of its fields.
	toJSON   func(fields map[string]any) (any, error)
	isSchema bool
}

type field struct {
	name string
	// kind is that of one value: of a list's item, or of a map's value.
	kind reflect.Kind
	// message is set if kind is Struct.
	message *layout

	isList, isMap bool
	omitsZero     bool
}

// layouts holds each type once, since a schema contains schemas.
type layouts map[reflect.Type]*layout

// of reads the layout of a generated API type from its struct tags.
func (known layouts) of(t reflect.Type) *layout {
	if l := known[t]; l != nil {
		return l
	}
	l := &layout{toJSON: ownJSON[t], isSchema: t == reflect.TypeFor[apiextensionsv1.JSONSchemaProps]()}
	known[t] = l
	switch t {
	case reflect.TypeFor[metav1.Time]():
		t = reflect.TypeFor[metav1.Timestamp]()
	case reflect.TypeFor[metav1.FieldsV1](), reflect.TypeFor[apiextensionsv1.JSON]():
		l.fields = []*field{1: {name: "raw", kind: reflect.String}}
		return l
	}
	for member := range t.Fields() {
		tag := strings.Split(member.Tag.Get("protobuf"), ",")
		if len(tag) < 2 {
			continue
		}
		number, _ := strconv.Atoi(tag[1])
		if number >= len(l.fields) {
			l.fields = append(l.fields, make([]*field, number+1-len(l.fields))...)
		}
		l.fields[number] = known.field(member)
	}
	return l
}

func (known layouts) field(member reflect.StructField) *field {
	name, options, _ := strings.Cut(member.Tag.Get("json"), ",")
	if name == "" {
		name = member.Name
	}
	f, t := &field{name: name}, member.Type
	switch {
	case t.Kind() == reflect.Pointer:
		t = t.Elem()
	case t.Kind() == reflect.Map:
		f.isMap, t = true, t.Elem()
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		f.isList, t = true, t.Elem()
	default:
		f.omitsZero = strings.Contains(options, "omitempty")
	}
	if f.kind = t.Kind(); f.kind == reflect.Struct {
		f.message = known.of(t)
	}
	return f
}

// ownJSON does what the MarshalJSON methods of the types in a CRD do.
var ownJSON = map[reflect.Type]func(map[string]any) (any, error){
	reflect.TypeFor[metav1.Time]():                                  timestamp,
	reflect.TypeFor[metav1.FieldsV1]():                              embeddedJSON,
	reflect.TypeFor[apiextensionsv1.JSON]():                         embeddedJSON,
	reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray]():       either("JSONSchemas", "Schema"),
	reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():        either("Schema", "Allows"),
	reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrStringArray](): either("Property", "Schema"),
}

func timestamp(fields map[string]any) (any, error) { //nolint:unparam // It has the signature of toJSON.
	seconds, isSet := fields["seconds"].(int64)
	if !isSet {
		return nil, nil
	}
	return time.Unix(seconds, 0).UTC().Format(time.RFC3339), nil
}

func either(first, second string) func(map[string]any) (any, error) {
	return func(fields map[string]any) (any, error) {
		if value, isSet := fields[first]; isSet {
			return value, nil
		}
		return fields[second], nil
	}
}

func embeddedJSON(fields map[string]any) (value any, err error) {
	if raw, _ := fields["raw"].(string); raw != "" {
		err = json.Unmarshal([]byte(raw), &value)
	}
	return value, err
}
