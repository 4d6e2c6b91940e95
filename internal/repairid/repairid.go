// Package repairid knows the form of the ID of a repair, so that a command line can tell one from a cluster's name.
package repairid

import (
	"regexp"
	"sync"
)

var pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{4}$`) })

// Matches reports whether text has the form of an ID, such as 20270102-083652-b93d.
func Matches(text string) bool { return pattern().MatchString(text) }
