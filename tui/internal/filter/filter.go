// Package filter matches rows against what is typed after a slash.
package filter

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// A Filter is a list of words, all of which must match. A word is a regular
// expression that ignores case, and "!" before it inverts it. Words after "-f"
// match fuzzily, and all after "-l" is a selector of the cluster's labels.
type Filter struct {
	text     string
	terms    []term
	selector labels.Selector
	err      error
}

type term struct {
	matches  func(lower string) bool
	inverted bool
}

// Parse reads a filter. It is called as the user types, so a word that is not
// yet a regular expression is taken literally.
func Parse(text string) Filter {
	f := Filter{text: strings.TrimSpace(text)}
	words, selector, hasSelector := strings.Cut(" "+f.text+" ", " -l ")
	if hasSelector {
		if f.selector, f.err = labels.Parse(selector); f.err != nil {
			f.selector = labels.Nothing()
		}
	}
	fuzzy := false
	for word := range strings.FieldsSeq(words) {
		if word == "-f" {
			fuzzy = true
		} else if word, inverted := strings.CutPrefix(word, "!"); word != "" {
			f.terms = append(f.terms, term{matcher(word, fuzzy), inverted})
		}
	}
	return f
}

func matcher(word string, fuzzy bool) func(string) bool {
	literal := strings.ToLower(word)
	if fuzzy {
		return func(text string) bool { return isSubsequence(literal, text) }
	}
	if regexp.QuoteMeta(word) == word {
		return func(text string) bool { return strings.Contains(text, literal) }
	}
	// A path such as containers[name=app] is meant literally, though it compiles.
	pattern, err := regexp.Compile("(?im)" + word)
	return func(text string) bool {
		return strings.Contains(text, literal) || err == nil && pattern.MatchString(text)
	}
}

func isSubsequence(letters, text string) bool {
	for field := range strings.Lines(text) {
		found := true
		for _, letter := range letters {
			if _, field, found = strings.Cut(field, string(letter)); !found {
				break
			}
		}
		if found {
			return true
		}
	}
	return false
}

// String returns what was typed.
func (f Filter) String() string { return f.text }

// Err says what is wrong with the label selector, which then matches nothing.
func (f Filter) Err() error { return f.err }

// Selects reports whether a cluster with these labels passes.
func (f Filter) Selects(set map[string]string) bool {
	return f.selector == nil || f.selector.Matches(labels.Set(set))
}

// Matches reports whether a row passes. It asks for the row's fields only if it needs them.
func (f Filter) Matches(fields func() []string) bool {
	if len(f.terms) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join(fields(), "\n"))
	for _, term := range f.terms {
		if term.matches(text) == term.inverted {
			return false
		}
	}
	return true
}
