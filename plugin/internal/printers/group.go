package printers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A finding is one entry under a cluster: an object, or a failure or a skip.
type finding struct {
	object *report.Object

	label string
	style style
	note  report.Note
}

// A section holds the findings that the same clusters share.
type section struct {
	clusters []*report.Cluster
	findings []finding
}

// findingsOf lists what is worth showing of a cluster, which with all is every object.
func findingsOf(cluster *report.Cluster, all bool) []finding {
	var findings []finding
	for _, note := range cluster.Errors {
		findings = append(findings, finding{label: "Error", style: boldRed, note: note})
	}
	for i := range cluster.Objects {
		if object := &cluster.Objects[i]; all || object.State != report.ObjectInSync || object.Repaired || len(object.Skew) > 0 {
			findings = append(findings, finding{object: object})
		}
	}
	for _, note := range cluster.Skipped {
		findings = append(findings, finding{label: "Skipped", style: faint, note: note})
	}
	return findings
}

// key is equal for findings that differ only in when they came about.
func (f finding) key() string {
	if f.object == nil {
		return fmt.Sprintf("%q %q", f.label, f.note)
	}
	object := *f.object
	object.Changes, object.Skew = timeless(object.Changes), timeless(object.Skew)
	object.Bodies, object.Revision = nil, 0
	return fmt.Sprintf("%#v", object)
}

func timeless(changes []report.Change) []report.Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Time = time.Time{}
	}
	return changes
}

// eachCluster gives every cluster a section with all its objects.
func eachCluster(clusters []report.Cluster) []*section {
	sections := make([]*section, len(clusters))
	for i := range clusters {
		sections[i] = &section{[]*report.Cluster{&clusters[i]}, findingsOf(&clusters[i], true)}
	}
	return sections
}

// grouped lists each finding once, with the most widely shared first.
func grouped(clusters []report.Cluster) []*section {
	var shared tally[string, finding, *report.Cluster]
	for i := range clusters {
		for _, f := range findingsOf(&clusters[i], false) {
			shared.add(f.key(), f, &clusters[i])
		}
	}
	var sections []*section
	byClusters := map[string]*section{}
	for _, entry := range shared.entries {
		var names strings.Builder
		for _, cluster := range entry.places {
			names.WriteString(cluster.Name + "\x00")
		}
		s := byClusters[names.String()]
		if s == nil {
			s = &section{clusters: entry.places}
			byClusters[names.String()] = s
			sections = append(sections, s)
		}
		s.findings = append(s.findings, entry.value)
	}
	slices.SortStableFunc(sections, func(a, b *section) int { return len(b.clusters) - len(a.clusters) })
	return sections
}

// A tally collects distinct values, in order, with the places where each occurs.
type tally[K comparable, V any, P comparable] struct {
	index   map[K]int
	entries []tallied[V, P]
}

type tallied[V, P any] struct {
	value  V
	places []P
}

// add expects the occurrences in one place to be added together.
func (t *tally[K, V, P]) add(key K, value V, place P) {
	i, seen := t.index[key]
	if !seen {
		if t.index == nil {
			t.index = map[K]int{}
		}
		t.index[key] = len(t.entries)
		t.entries = append(t.entries, tallied[V, P]{value, []P{place}})
	} else if places := t.entries[i].places; places[len(places)-1] != place {
		t.entries[i].places = append(t.entries[i].places, place)
	}
}

// list joins names, and counts those past the limit.
func list(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
