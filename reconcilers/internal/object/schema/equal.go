package schema

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
)

// scalar is a type of value that has several spellings.
type scalar int

const (
	plain scalar = iota
	quantity
	// roundedQuantity is stored rounded up to a thousandth.
	roundedQuantity
	binary
	timestamp
	duration
)

// Equal reports whether the server would store the same for two values.
func Equal(n *Node, a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for name, value := range a {
			if other, ok := b[name]; !ok || !Equal(n.Field(name), value, other) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for i := range a {
			if !Equal(n.Item(), a[i], b[i]) {
				return false
			}
		}
		return true
	}
	return a == b || sameNumber(a, b) || n != nil && n.scalar.equal(a, b)
}

// IsRespelling reports whether live is another way to write wanted, taken as a duration
// or as a quantity. One of them must have a unit, or version 1.10 would be version 1.1.
func IsRespelling(live, wanted any) bool {
	text, isText := live.(string)
	wantedText, _ := spell(wanted)
	if !isText || text != wantedText && !hasUnit(text) && !hasUnit(wantedText) {
		return false
	}
	sameDuration := func(a, b time.Duration) bool { return a == b }
	return equalParsed(live, wanted, time.ParseDuration, sameDuration) || quantity.equal(live, wanted)
}

func hasUnit(number string) bool { return strings.TrimRightFunc(number, unicode.IsLetter) != number }

func sameNumber(a, b any) bool {
	if _, ok := a.(float64); ok {
		a, b = b, a
	}
	whole, isWhole := a.(int64)
	fraction, isFraction := b.(float64)
	return isWhole && isFraction && float64(whole) == fraction
}

func (s scalar) equal(a, b any) bool {
	switch s {
	case quantity:
		return equalParsed(a, b, resource.ParseQuantity, resource.Quantity.Equal)
	case roundedQuantity:
		return equalParsed(a, b, resource.ParseQuantity, func(a, b resource.Quantity) bool {
			a.RoundUp(resource.Milli)
			b.RoundUp(resource.Milli)
			return a.Equal(b)
		})
	case binary:
		return equalParsed(a, b, base64.StdEncoding.DecodeString, bytes.Equal)
	case timestamp:
		parse := func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }
		return equalParsed(a, b, parse, func(a, b time.Time) bool { return a.Unix() == b.Unix() })
	case duration:
		return equalParsed(a, b, time.ParseDuration, func(a, b time.Duration) bool { return a == b })
	default:
		return false
	}
}

func equalParsed[T any](a, b any, parse func(string) (T, error), equal func(T, T) bool) bool {
	textA, okA := spell(a)
	textB, okB := spell(b)
	if !okA || !okB {
		return false
	}
	parsedA, errA := parse(textA)
	parsedB, errB := parse(textB)
	return errA == nil && errB == nil && equal(parsedA, parsedB)
}

func spell(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	default:
		return "", false
	}
}

// IsEmpty reports whether a value is absent, the zero of its type, or a map of nothing but nulls.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if field != nil {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == "" || value == false || value == int64(0) || value == float64(0)
	}
}
