// Package glob matches names against patterns with *, ? and [a-z]. Unlike in a
// path, a * also matches a slash, which the name of a context often has.
package glob

import (
	"fmt"
	"path"
	"strings"
)

// Is reports whether a text has a wildcard.
func Is(text string) bool { return strings.ContainsAny(text, "*?[") }

// Check refuses a pattern that is malformed.
func Check(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil {
		return fmt.Errorf("%q is no valid glob", pattern)
	}
	return nil
}

// Match reports whether a name is the pattern itself, or matches it.
func Match(pattern, name string) bool {
	hideSlashes := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	matches, _ := path.Match(hideSlashes(pattern), hideSlashes(name))
	return matches || pattern == name
}
