// Package fieldpath names fields of an object, and matches them by pattern.
//
// A path is a chain of steps:
//
//	.spec.replicas                   a field
//	.data["tls.crt"]                 a field whose name needs quotes
//	.containers[name=app]            a list item, by its keys
//	.args[2]                         a list item, by position
//
// A pattern may also hold the wildcards .* and [*], and name only some of an
// item's keys.
package fieldpath

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Step leads from a map to one of its fields, or from a list to an item.
type Step struct {
	Field string
	// InText marks a step into the JSON that a text holds.
	InText bool
	// IsItem marks a step into a list.
	IsItem bool
	Index  int
	// Item is the item's value, and Keys names the fields that identify it.
	Item any
	Keys []string
}

// Field is a step into a map.
func Field(name string) Step { return Step{Field: name} }

// Item is a step into a list. Without keys, the position identifies the item.
func Item(index int, item any, keys []string) Step {
	return Step{IsItem: true, Index: index, Item: item, Keys: keys}
}

// A Path leads from the root of an object to a value.
type Path []Step

// Fields is the path along a chain of maps.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i] = Field(name)
	}
	return path
}

// With returns a longer path that shares nothing with p.
func (p Path) With(step Step) Path {
	return append(slices.Clip(p), step)
}

// Text returns the start of the path that leads to a text whose JSON it enters; it is empty if there is none.
func (p Path) Text() Path {
	return p[:max(slices.IndexFunc(p, func(step Step) bool { return step.InText }), 0)]
}

// String spells the path so that Parse accepts it.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteString(step.String())
	}
	return text.String()
}

// String spells the step.
func (s Step) String() string {
	if !s.IsItem {
		if isPlain(s.Field, "_-") {
			return "." + s.Field
		}
		return "[" + strconv.Quote(s.Field) + "]"
	}
	fields, _ := s.Item.(map[string]any)
	var pairs []string
	for _, key := range s.Keys {
		if value, ok := fields[key]; ok {
			text := fmt.Sprint(value)
			if !isPlain(text, "_-./:") {
				text = strconv.Quote(text)
			}
			pairs = append(pairs, key+"="+text)
		}
	}
	if len(pairs) == 0 {
		return "[" + strconv.Itoa(s.Index) + "]"
	}
	return "[" + strings.Join(pairs, ",") + "]"
}

func isPlain(text, punctuation string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		return !alphanumeric && !strings.ContainsRune(punctuation, r)
	})
}
