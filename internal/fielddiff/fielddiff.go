// Package fielddiff spells a changed field for people, alike in every report and
// in the inspector. Minus is always the older side and plus the newer one, so a
// user whom somebody added is a plus in drift, and a minus in the plan that removes it.
package fielddiff

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// What people see in place of report.MaskedBefore and report.MaskedAfter, unless those are the past and the present.
const (
	MaskedLive    = report.Masked + " (live)"
	MaskedDesired = report.Masked + " (desired)"
)

// A Direction says which side of a report.Change is the older one.
type Direction int

const (
	// Drift leads from the desired value to the live one: it is what has happened to the cluster.
	Drift Direction = iota
	// Plan leads from the live value to the desired one: it is what a repair would do.
	Plan
	// Past is a change that has been made. Live holds the former value, and Desired the present one.
	Past
)

// Of is the direction of an object that is shown for itself, and not in a plan.
func Of(o *report.Object) Direction {
	if o.Repaired {
		return Past
	}
	return Drift
}

// Names says what minus and plus stand for.
func (d Direction) Names() (older, newer string) {
	if d == Past {
		return "before", "after"
	}
	return Order(d, "live", "desired")
}

// Order puts what belongs to a change's Live and Desired in the order of time.
func Order[T any](d Direction, live, desired T) (older, newer T) {
	if d == Drift {
		return desired, live
	}
	return live, desired
}

// Sign is '+' for a field that only the newer side has, '-' for one that only the older has, and otherwise '~'.
func (d Direction) Sign(c report.Change) byte {
	switch older, newer := Order(d, c.Live, c.Desired); {
	case c.Note != "":
		return '~'
	case newer == nil:
		return '-'
	case older == nil:
		return '+'
	default:
		return '~'
	}
}

// Masks names each masked value in a text after its side.
func (d Direction) Masks(text string) string {
	if d == Past {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, report.MaskedBefore, MaskedLive), report.MaskedAfter, MaskedDesired)
}

// BareMasks is for a text that has the name of its side before it.
func BareMasks(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, report.MaskedBefore, report.Masked), report.MaskedAfter, report.Masked)
}

// Texts gives the lines in which a live and a desired text differ.
func (d Direction) Texts(live, desired string, context int) []Line {
	older, newer := Order(d, d.Masks(live), d.Masks(desired))
	return Lines(older, newer, context)
}

// Values gives the lines in which a change's values differ, and both whole where they are spelt alike, as two masks may be.
func (d Direction) Values(c report.Change, context int) []Line {
	live, desired := Block(c.Live), Block(c.Desired)
	if live == desired {
		return append(Lines(live, "", context), Lines("", desired, context)...)
	}
	return d.Texts(live, desired, context)
}
