package fielddiff

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// inlineWidth is the longest value that shares a line with its path.
const inlineWidth = 48

// Inline gives a value as one line, and whether that is short enough to read.
func Inline(value any) (text string, short bool) {
	if s, ok := value.(string); ok {
		if ambiguous(s) {
			s = strconv.Quote(s)
		}
		return s, len(s) <= inlineWidth && !multiline(value)
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value), false
	}
	text = strings.TrimSuffix(encoded.String(), "\n")
	return text, len(text) <= inlineWidth
}

func multiline(value any) bool {
	s, ok := value.(string)
	return ok && strings.Contains(strings.TrimSuffix(s, "\n"), "\n")
}

// ambiguous reports whether a string, unquoted, could pass for another value.
func ambiguous(s string) bool {
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return true
	}
	return s == "" || s == "true" || s == "false" || s == "null" || s == "{}" || s == "[]" ||
		s != strings.TrimSpace(s) || strings.Contains(s, "\n")
}

// Block gives a value as lines of text.
func Block(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		if multiline(v) {
			return v
		}
	case map[string]any, []any:
		if text, err := yaml.Marshal(v); err == nil {
			return string(text)
		}
	}
	text, _ := Inline(value)
	return text + "\n"
}
