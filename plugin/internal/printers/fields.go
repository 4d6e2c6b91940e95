package printers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A fieldDiff is one change, as the documents for pull requests and browsers show it.
type fieldDiff struct {
	field string
	// about says who wrote the live value, and why the change stays if it does.
	about string
	lines []fielddiff.Line
}

// fieldDiffs gives times as dates, since a document is read long after it is made.
func (t Text) fieldDiffs(o *report.Object) []fieldDiff {
	var diffs []fieldDiff
	before := "live value "
	if t.changed {
		before = "new value "
	} else if o.Repaired {
		before = "former value "
	}
	add := func(c report.Change, remark string) {
		var about []string
		if c.Manager != "" {
			about = append(about, strings.TrimSuffix(before+authorOf(c)+", "+date(c.Time), ", "))
		}
		for _, text := range []string{c.Note, c.Outlook.Describe(), remark} {
			if text != "" {
				about = append(about, text)
			}
		}
		diffs = append(diffs, fieldDiff{c.Field(), strings.Join(about, "; "), t.direction(o).Values(c, contextLines)})
	}
	for _, change := range o.Changes {
		if change.Held {
			add(change, "held, so a repair leaves it")
		} else {
			add(change, "")
		}
	}
	for _, change := range o.Skew {
		add(change, "version skew, which is left alone")
	}
	for _, accepted := range o.Accepted {
		add(accepted.Change, accepted.Terms())
	}
	return diffs
}

func date(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

// word is what a finding is called: a state, what was or would be done, Error or Skipped.
func (t Text) word(f finding) string {
	if f.object == nil {
		return f.label
	}
	_, word := verdict(f.object, t.plans(f.object))
	return word
}

// headline is the gist of a report in a few words.
func headline(r *report.Report) string {
	if listsChanges(r) {
		return changesHeadline(r)
	}
	s := r.Summary
	var parts []string
	if s.Drifted > 0 {
		parts = append(parts, Count(s.Drifted, "object")+" drifted")
	}
	if s.Repaired > 0 {
		parts = append(parts, Count(s.Repaired, "object")+" repaired")
	}
	if r.Baseline != nil && r.Baseline.New+r.Baseline.Known > 0 {
		parts = append(parts, strconv.Itoa(r.Baseline.New)+" new")
	}
	if s.Errors > 0 {
		parts = append(parts, Count(s.Errors, "error"))
	}
	switch {
	case parts != nil:
		return strings.Join(parts, ", ")
	case s.Objects+unlisted(r) == 0:
		return "Nothing was checked"
	case slices.ContainsFunc(r.Clusters, skipsObjects):
		return "No drift in what was checked"
	case s.Accepted > 0:
		return "No drift but what is accepted"
	default:
		return "No drift"
	}
}

// skipsObjects reports whether a skip leaves any of a cluster's objects unchecked.
func skipsObjects(cluster report.Cluster) bool {
	return slices.ContainsFunc(cluster.Skipped, func(skip report.Note) bool { return skip.Reason != report.ReasonNothingToCheck })
}

// A counted cluster comes with its summary.
type counted struct {
	*report.Cluster
	report.Summary
}

func worstFirst(r *report.Report) []counted {
	clusters := make([]counted, len(r.Clusters))
	for i := range r.Clusters {
		clusters[i] = counted{&r.Clusters[i], r.Clusters[i].Summary()}
	}
	slices.SortStableFunc(clusters, func(a, b counted) int { return compareUrgency(a.Summary, b.Summary) })
	return clusters
}

func compareUrgency(a, b report.Summary) int {
	return cmp.Or(min(b.Errors, 1)-min(a.Errors, 1), b.Drifted-a.Drifted, b.Repaired-a.Repaired, b.Skipped-a.Skipped)
}
