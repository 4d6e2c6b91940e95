// Package protobuf turns an object in Kubernetes' protobuf into the values that its
// JSON would give. CRDs and Helm's records are most of the bytes that a real check
// reads, and both the server and we spend far less on them in this form.
//
// The generated decoders will not do, since they drop in silence a field that a
// newer server has and our types lack, which would be false or missed drift.
// Here such a field is an error, and the caller asks for JSON instead.
package protobuf

import (
	"bytes"
	"encoding/base64"
	"errors"
	"hash/maphash"
	"math"
	"reflect"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrUnreadable says that a message is damaged, or has a field that our types lack.
var ErrUnreadable = errors.New("the protobuf message is not one that we can read whole")

// magic starts every answer in protobuf. An envelope follows, which holds the message.
const magic = "k8s\x00"

// The numbers of the fields that are looked at by themselves.
const (
	envelopeMessage   = 2
	anyMetadata       = 1
	metadataName      = 1
	metadataNamespace = 3
	listItems         = 2
	entryKey          = 1
	entryValue        = 2
)

// maxDepth keeps a damaged message from using up the stack.
const maxDepth = 1000

// A Kind decodes the objects of one API type. They come without their apiVersion and kind.
type Kind struct{ layout func() *layout }

// The kinds that are worth asking for in protobuf.
var (
	Definition = kindOf[apiextensionsv1.CustomResourceDefinition]()
	Secret     = kindOf[corev1.Secret]()
)

func kindOf[T any]() *Kind {
	return &Kind{sync.OnceValue(func() *layout { return layouts{}.of(reflect.TypeFor[T]()) })}
}

// Is reports whether an answer is in protobuf.
func Is(answer []byte) bool { return bytes.HasPrefix(answer, []byte(magic)) }

func open(answer []byte) ([]byte, error) { return find(answer[len(magic):], envelopeMessage) }

// Status decodes the answer to a request that failed.
func Status(answer []byte) (status metav1.Status, err error) {
	message, err := open(answer)
	if err == nil {
		err = status.Unmarshal(message)
	}
	return status, err
}

// Object decodes the answer about one object.
func (k *Kind) Object(answer []byte) (map[string]any, error) {
	message, err := open(answer)
	if err != nil {
		return nil, err
	}
	return newDecoder().fields(k.layout(), message, 0)
}

// List decodes a list: its metadata, and the items that keep accepts.
func (k *Kind) List(answer []byte, keep func(namespace, name string) bool) (metadata metav1.ListMeta, items []map[string]any, err error) {
	rest, err := open(answer)
	d := newDecoder()
	for len(rest) > 0 && err == nil {
		var next wireField
		switch next, rest, err = cut(rest); {
		case err != nil:
		case next.number == anyMetadata:
			err = metadata.Unmarshal(next.bytes)
		case next.number == listItems:
			var name, namespace []byte
			if name, err = find(next.bytes, anyMetadata, metadataName); err == nil {
				namespace, err = find(next.bytes, anyMetadata, metadataNamespace)
			}
			if err == nil && keep(string(namespace), string(name)) {
				var item map[string]any
				item, err = d.fields(k.layout(), next.bytes, 0)
				items = append(items, item)
			}
		}
	}
	if err != nil || metadata.ResourceVersion == "" {
		return metadata, nil, ErrUnreadable
	}
	return metadata, items, nil
}

// A wireField is a field as it is sent. Its value is in bytes or, for a number, in bits.
type wireField struct {
	number protowire.Number
	form   protowire.Type
	bytes  []byte
	bits   uint64
}

// cut takes the first field off a message.
func cut(message []byte) (first wireField, rest []byte, err error) {
	var tagSize int
	if first.number, first.form, tagSize = protowire.ConsumeTag(message); tagSize < 0 {
		return first, nil, ErrUnreadable
	}
	size := -1
	switch value := message[tagSize:]; first.form {
	case protowire.BytesType:
		first.bytes, size = protowire.ConsumeBytes(value)
	case protowire.VarintType:
		first.bits, size = protowire.ConsumeVarint(value)
	case protowire.Fixed64Type:
		first.bits, size = protowire.ConsumeFixed64(value)
	default:
	}
	if size < 0 {
		return first, nil, ErrUnreadable
	}
	return first, message[tagSize+size:], nil
}

// find returns the bytes at a path of field numbers.
func find(message []byte, path ...protowire.Number) ([]byte, error) {
	for len(path) > 0 {
		next, rest, err := cut(message)
		if err != nil {
			return nil, err
		}
		if message = rest; next.number == path[0] {
			message, path = next.bytes, path[1:]
		}
	}
	return message, nil
}

// A decoder decodes each distinct schema once. Most of a large CRD is repeats, such
// as the same Pod template in several places, and their values then share memory.
type decoder struct {
	schemas map[uint64]decodedSchema
}

type decodedSchema struct {
	message []byte
	fields  map[string]any
}

var schemaSeed = maphash.MakeSeed()

func newDecoder() decoder { return decoder{map[uint64]decodedSchema{}} }

func (d decoder) schema(l *layout, message []byte, depth int) (map[string]any, error) {
	hash := maphash.Bytes(schemaSeed, message)
	if known, ok := d.schemas[hash]; ok && bytes.Equal(known.message, message) {
		return known.fields, nil
	}
	fields, err := d.fields(l, message, depth)
	d.schemas[hash] = decodedSchema{message, fields}
	return fields, err
}

func (d decoder) fields(l *layout, message []byte, depth int) (map[string]any, error) {
	fields := map[string]any{}
	for len(message) > 0 {
		next, rest, err := cut(message)
		if err != nil || int(next.number) >= len(l.fields) || l.fields[next.number] == nil || depth > maxDepth {
			return nil, ErrUnreadable
		}
		if err := d.add(l.fields[next.number], fields, next, depth); err != nil {
			return nil, err
		}
		message = rest
	}
	return fields, nil
}

func (d decoder) add(f *field, fields map[string]any, sent wireField, depth int) error {
	// Protobuf has every field that is not a pointer, set or not.
	if f.omitsZero && f.message == nil && len(sent.bytes) == 0 && sent.bits == 0 {
		return nil
	}
	if f.isMap {
		return d.addEntry(f, fields, sent.bytes, depth)
	}
	value, err := d.value(f, sent, depth)
	if f.isList {
		items, _ := fields[f.name].([]any)
		fields[f.name] = append(items, value)
	} else if value != nil {
		fields[f.name] = value
	}
	return err
}

func (d decoder) addEntry(f *field, fields map[string]any, entry []byte, depth int) error {
	key, rest, keyErr := cut(entry)
	sent, rest, valueErr := cut(rest)
	if keyErr != nil || valueErr != nil || key.number != entryKey || sent.number != entryValue || len(rest) > 0 {
		return ErrUnreadable
	}
	entries, _ := fields[f.name].(map[string]any)
	if entries == nil {
		entries = map[string]any{}
		fields[f.name] = entries
	}
	var err error
	entries[string(key.bytes)], err = d.value(f, sent, depth)
	return err
}

func (d decoder) value(f *field, sent wireField, depth int) (any, error) {
	isBytes, isVarint := sent.form == protowire.BytesType, sent.form == protowire.VarintType
	switch {
	case f.kind == reflect.String && isBytes:
		return string(sent.bytes), nil
	case f.kind == reflect.Struct && isBytes && f.message.isSchema:
		return d.schema(f.message, sent.bytes, depth+1)
	case f.kind == reflect.Struct && isBytes:
		fields, err := d.fields(f.message, sent.bytes, depth+1)
		if err != nil || f.message.toJSON == nil {
			return fields, err
		}
		return f.message.toJSON(fields)
	case f.kind == reflect.Slice && isBytes:
		return base64.StdEncoding.EncodeToString(sent.bytes), nil
	case f.kind == reflect.Bool && isVarint:
		return sent.bits != 0, nil
	case (f.kind == reflect.Int32 || f.kind == reflect.Int64) && isVarint:
		return int64(sent.bits), nil
	case f.kind == reflect.Float64 && sent.form == protowire.Fixed64Type:
		// In JSON, 1.0 is 1.
		fraction := math.Float64frombits(sent.bits)
		if whole, err := strconv.ParseInt(strconv.FormatFloat(fraction, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
		return fraction, nil
	default:
		return nil, ErrUnreadable
	}
}
