// Package text compares configuration texts by meaning, so that KKP's spelling
// and ours are both in sync.
package text

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"
)

// A Text is a configuration that we generate.
type Text struct {
	ours string
	same func(a, b string) bool
}

// Over returns the live text if it means the same, and otherwise ours.
func (t Text) Over(live string) string {
	if live == t.ours || t.same(live, t.ours) {
		return live
	}
	return t.ours
}

// Directives is a text of one directive a line, such as a Corefile. Spacing,
// blank lines, comments and needless quotes mean nothing; order does.
func Directives(lines ...string) Text {
	return Text{ours: strings.Join(lines, "\n") + "\n", same: func(a, b string) bool {
		return slices.EqualFunc(directives(a), directives(b), slices.Equal)
	}}
}

func directives(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		if words := words(line); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

func words(line string) []string {
	var all []string
	for {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			return all
		}
		if quote := line[:1]; quote == `"` || quote == "'" {
			if word, rest, closed := strings.Cut(line[1:], quote); closed {
				all, line = append(all, word), rest
				continue
			}
		}
		end := strings.IndexFunc(line+" ", unicode.IsSpace)
		all, line = append(all, line[:end]), line[end:]
	}
}

// Map is a YAML mapping.
type Map = map[string]any

// YAML is a document of maps, slices and scalars. Top-level keys that hold
// nothing mean nothing: versions of client-go differ in which they write.
func YAML(document Map) Text {
	encoded, err := yaml.Marshal(document)
	if err != nil {
		panic(err) // only a channel or function could cause it
	}
	return Text{ours: string(encoded), same: func(a, b string) bool {
		first, second := parseYAML(a), parseYAML(b)
		return first != nil && reflect.DeepEqual(first, second)
	}}
}

// parseYAML returns nil for an invalid text.
func parseYAML(text string) Map {
	var document Map
	if yaml.UnmarshalStrict([]byte(text), &document) != nil {
		return nil
	}
	for key, value := range document {
		if isEmpty(value) {
			delete(document, key)
		}
	}
	return document
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case Map:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}
