package fleet

import (
	"slices"
	"strings"
	"sync/atomic"
)

// A Roster holds the latest survey. It is safe for concurrent use.
type Roster struct {
	current atomic.Pointer[Survey]
}

// Current returns the latest survey, which must not be changed.
func (r *Roster) Current() *Survey {
	if survey := r.current.Load(); survey != nil {
		return survey
	}
	return &Survey{}
}

// Replace closes the last survey. The new one may be nil.
func (r *Roster) Replace(survey *Survey) {
	if last := r.current.Swap(survey); last != nil {
		last.Close()
	}
}

// Member returns the member with a name; nil if there is none.
func (s *Survey) Member(name string) *Member {
	i, found := slices.BinarySearchFunc(s.Members, name, func(m Member, name string) int { return strings.Compare(m.Info.Name, name) })
	if !found {
		return nil
	}
	return &s.Members[i]
}
