package fieldpath

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Pattern matches paths, and everything below them.
type Pattern []selector

// selector matches one step. One for items with neither index nor keys, or for
// fields with anyField, is a wildcard.
type selector struct {
	field    string
	anyField bool
	isItem   bool
	index    int // -1 for any
	keys     map[string]string
}

func (s *selector) matches(step Step) bool {
	switch {
	case s.isItem != step.IsItem:
		return false
	case !s.isItem:
		return s.anyField || s.field == step.Field
	case s.index >= 0:
		return s.index == step.Index
	}
	fields, _ := step.Item.(map[string]any)
	for key, want := range s.keys {
		if value, ok := fields[key]; !ok || fmt.Sprint(value) != want {
			return false
		}
	}
	return true
}

// Parse reads a pattern. The leading dot may be left out.
func Parse(text string) (Pattern, error) {
	rest := text
	if !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	var pattern Pattern
	for rest != "" {
		next, tail, err := parseSelector(rest)
		if err != nil {
			return nil, fmt.Errorf("field path %q: %w", text, err)
		}
		pattern, rest = append(pattern, next), tail
	}
	return pattern, nil
}

func parseSelector(text string) (s selector, rest string, err error) {
	switch text[0] {
	case '.':
		end := strings.IndexAny(text[1:]+".", ".[")
		name := text[1 : 1+end]
		if name == "" {
			return s, "", errors.New("a field name is empty")
		}
		return selector{field: name, anyField: name == "*"}, text[1+end:], nil
	case '[':
		s, rest, err = parseBracket(text[1:])
		if err != nil {
			return s, "", err
		}
		rest, closed := strings.CutPrefix(rest, "]")
		if !closed {
			return s, "", errors.New("a ] is missing")
		}
		return s, rest, nil
	default:
		return s, "", fmt.Errorf("expected . or [ before %q", text)
	}
}

func parseBracket(text string) (s selector, rest string, err error) {
	first, rest, err := parseWord(text)
	if err != nil {
		return s, "", err
	}
	if strings.HasPrefix(text, `"`) {
		return selector{field: first}, rest, nil
	}
	s = selector{isItem: true, index: -1}
	if !strings.HasPrefix(rest, "=") {
		if first == "*" {
			return s, rest, nil
		}
		if s.index, err = strconv.Atoi(first); err != nil || s.index < 0 {
			return s, "", fmt.Errorf(`[%s] is none of [*], [0], [key=value] and ["field"]`, first)
		}
		return s, rest, nil
	}
	s.keys = map[string]string{}
	for key := first; strings.HasPrefix(rest, "="); {
		if s.keys[key], rest, err = parseWord(rest[1:]); err != nil || !strings.HasPrefix(rest, ",") {
			return s, rest, err
		}
		if key, rest, err = parseWord(rest[1:]); err != nil {
			return s, "", err
		}
	}
	return s, "", errors.New("a key has no value")
}

func parseWord(text string) (word, rest string, err error) {
	if strings.HasPrefix(text, "'") {
		return "", "", errors.New(`only " quotes a word`)
	}
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text+"]", "=,]")
		return text[:end], text[end:], nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", errors.New("a quote is not closed")
	}
	word, err = strconv.Unquote(quoted)
	return word, text[len(quoted):], err
}

// parsed spares a fleet from parsing the same few patterns for each cluster.
var parsed sync.Map

// NewSet parses patterns.
func NewSet(lists ...[]string) (Set, error) {
	var set Set
	for _, texts := range lists {
		for _, text := range texts {
			known, ok := parsed.Load(text)
			if !ok {
				pattern, err := Parse(text)
				if err != nil {
					return nil, err
				}
				known, _ = parsed.LoadOrStore(text, pattern)
			}
			pattern, _ := known.(Pattern)
			set = append(set, pattern)
		}
	}
	return set, nil
}

// A Set is what remains of some patterns at one place of a walk.
type Set []Pattern

// Step returns the set one step further down.
func (s Set) Step(step Step) Set {
	var below Set
	for i, pattern := range s {
		if len(pattern) == 0 {
			return s[i : i+1]
		}
		if pattern[0].matches(step) {
			below = append(below, pattern[1:])
		}
	}
	return below
}

// Matched reports whether a pattern covers this place.
func (s Set) Matched() bool {
	for _, pattern := range s {
		if len(pattern) == 0 {
			return true
		}
	}
	return false
}

// Find returns the path of the first value in root that the pattern matches.
// Items are identified by position.
func (p Pattern) Find(root any) (Path, bool) {
	if found := p.FindAll(root); len(found) > 0 {
		return found[0], true
	}
	return nil, false
}

// Outline returns the pattern's steps. A wildcard is the field *, and an item has only the names of its keys.
func (p Pattern) Outline() Path {
	outline := make(Path, len(p))
	for i, s := range p {
		outline[i] = Step{Field: s.field, IsItem: s.isItem, Keys: slices.Sorted(maps.Keys(s.keys))}
	}
	return outline
}

// Renamed returns the pattern with another name for its first field, if that is from.
func (p Pattern) Renamed(from, to string) Pattern {
	if len(p) == 0 || p[0].field != from {
		return p
	}
	return append(FieldPattern(to), p[1:]...)
}

// FieldPattern matches a chain of fields, in which * is any.
func FieldPattern(names ...string) Pattern {
	pattern := make(Pattern, len(names))
	for i, name := range names {
		pattern[i] = selector{field: name, anyField: name == "*"}
	}
	return pattern
}

// Pattern matches the path. Positions shift, so it ends at a list without keys.
func (p Path) Pattern() Pattern {
	var pattern Pattern
	for _, step := range p {
		next := selector{field: step.Field, isItem: step.IsItem, index: -1, keys: map[string]string{}}
		fields, _ := step.Item.(map[string]any)
		for _, key := range step.Keys {
			if value, ok := fields[key]; ok {
				next.keys[key] = fmt.Sprint(value)
			}
		}
		if step.IsItem && len(next.keys) == 0 {
			break
		}
		pattern = append(pattern, next)
	}
	return pattern
}

// Covers reports whether a pattern matches path or a part that holds it.
func (s Set) Covers(path Path) bool {
	for _, step := range path {
		s = s.Step(step)
	}
	return s.Matched()
}
