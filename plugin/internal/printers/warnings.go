package printers

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A notice is a warning and the clusters that have it. One about the fleet as a
// whole has the empty name for its place.
type notice struct {
	report.Warning
	places []string
	// subjects are the objects that share the message, if there are several.
	subjects []string
}

// noticesOf lists each warning once.
func noticesOf(r *report.Report) []notice {
	var warnings tally[report.Warning, report.Warning, string]
	for _, warning := range r.Warnings {
		warnings.add(warning, warning, "")
	}
	for i := range r.Clusters {
		for _, warning := range r.Clusters[i].Warnings {
			warnings.add(warning, warning, titleOf(r.Clusters[i].ClusterInfo))
		}
	}
	var notices []notice
	for _, entry := range warnings.entries {
		next := notice{Warning: entry.value, places: entry.places}
		if len(notices) == 0 || !notices[len(notices)-1].absorb(next) {
			notices = append(notices, next)
		}
	}
	return notices
}

// notesIn counts the warnings that are shown as notes.
func notesIn(r *report.Report) (notes int) {
	count := func(warnings []report.Warning) {
		for _, warning := range warnings {
			if warning.Level == report.LevelInfo {
				notes++
			}
		}
	}
	count(r.Warnings)
	for i := range r.Clusters {
		count(r.Clusters[i].Warnings)
	}
	return notes
}

// absorb takes in a notice that differs only in the name of its object.
func (n *notice) absorb(other notice) bool {
	// A hand-made object is a finding of its own, which people go through line by line.
	if n.ID == report.WarningHandMade || n.ID != other.ID || n.Level != other.Level || !slices.Equal(n.places, other.places) {
		return false
	}
	kind, name, predicate := parts(n.Message)
	otherKind, otherName, otherPredicate := parts(other.Message)
	if kind == "" || kind != otherKind || predicate != otherPredicate {
		return false
	}
	if n.subjects == nil {
		n.subjects = []string{kind + " " + strings.TrimSuffix(name, ":")}
	}
	n.subjects = append(n.subjects, kind+" "+strings.TrimSuffix(otherName, ":"))
	return true
}

// parts splits a message such as "Secret web/tls has expired". The kind is
// empty for any other.
func parts(message string) (kind, name, predicate string) {
	const count = 3
	words := strings.SplitN(message, " ", count)
	if len(words) < count || words[0] == "" || !unicode.IsUpper(rune(words[0][0])) {
		return "", "", ""
	}
	return words[0], words[1], words[2]
}

func (n *notice) label() (style, string) {
	switch n.Level {
	case report.LevelInfo:
		return cyan, "Note"
	case report.LevelError:
		return boldRed, "Critical"
	default:
		return yellow, "Warning"
	}
}

// weight is higher for a warning that matters more.
func (n *notice) weight() int {
	return slices.Index([]report.Level{report.LevelInfo, report.LevelWarning, report.LevelError}, cmp.Or(n.Level, report.LevelWarning))
}

// text starts with where, unless that is empty. The subjects are to be listed below it.
func (n *notice) text(where string) string {
	text := n.Message
	if _, name, predicate := parts(text); n.subjects != nil {
		text = "each of these " + Count(len(n.subjects), "object")
		if strings.HasSuffix(name, ":") {
			text += ":"
		}
		text += " " + predicate
	}
	if where != "" {
		text = where + ": " + text
	}
	return text + " [" + n.ID + "]" + noveltyTag(n.Baseline)
}
