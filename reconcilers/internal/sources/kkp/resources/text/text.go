// Package text compares configuration texts by meaning, so that KKP's spelling
// and ours are both in sync.
package text

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"
)

// A Text is a configuration that we generate.
type Text struct {
	// spell is called only for a text that has to be written.
	spell func() string
	means func(live string) bool
}

// Over returns the live text if it means the same, and otherwise ours.
func (t Text) Over(live string) string {
	if t.means(live) {
		return live
	}
	return t.spell()
}

// IsOurSpelling reports whether a live text is, byte for byte, what we would write.
func (t Text) IsOurSpelling(live string) bool { return live == t.spell() }

// SpelledBy returns the text with another way to write it.
func (t Text) SpelledBy(spell func() string) Text { return Text{spell: spell, means: t.means} }

// Directives is a text of one directive a line, such as a Corefile. Spacing,
// blank lines, comments and needless quotes mean nothing; order does.
func Directives(lines ...string) Text { return spelledWith(`"`, lines) }

// OpenVPN is Directives for a program that knows single quotes too.
func OpenVPN(lines ...string) Text { return spelledWith(`"'`, lines) }

func spelledWith(quotes string, lines []string) Text {
	ours := strings.Join(lines, "\n") + "\n"
	return Text{
		spell: func() string { return ours },
		means: func(live string) bool { return slices.Equal(directives(live, quotes), directives(ours, quotes)) },
	}
}

// directives returns the words of a text, and a line break after each directive.
func directives(text, quotes string) []string {
	words := make([]string, 0, len(text)/4)
	for line := range strings.Lines(text) {
		before := len(words)
		if words = appendWords(words, line, quotes); len(words) > before {
			words = append(words, "\n")
		}
	}
	return words
}

func appendWords(words []string, line, quotes string) []string {
	for {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			return words
		}
		if quote := line[:1]; strings.Contains(quotes, quote) {
			if word, rest, closed := strings.Cut(line[1:], quote); closed {
				words, line = append(words, word), rest
				continue
			}
		}
		end := strings.IndexFunc(line, unicode.IsSpace)
		if end < 0 {
			return append(words, line)
		}
		words, line = append(words, line[:end]), line[end:]
	}
}

// Map is a YAML mapping.
type Map = map[string]any

// YAML is a document of maps, slices and scalars. Top-level keys that hold
// nothing mean nothing: versions of client-go differ in which they write.
func YAML(document Map) Text {
	return Text{
		spell: func() string {
			encoded, _ := yaml.Marshal(document) // only a channel or function could fail it
			return string(encoded)
		},
		means: func(live string) bool {
			// Both come out with sorted keys and the same escapes.
			theirs, err := yaml.YAMLToJSONStrict([]byte(live))
			ours, _ := json.Marshal(document)
			return err == nil && maps.EqualFunc(topLevel(theirs), topLevel(ours), slices.Equal)
		},
	}
}

// topLevel returns the fields of a JSON object that hold something.
func topLevel(object []byte) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return nil
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool {
		return slices.Contains([]string{"null", "{}", "[]", `""`}, string(value))
	})
	return fields
}
