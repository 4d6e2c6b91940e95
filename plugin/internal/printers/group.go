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
	// sources counts the files or revisions that the clusters with this finding want the object from.
	sources int

	label string
	style style
	note  report.Note
}

// A section holds the findings that the same clusters share.
type section struct {
	clusters []*report.Cluster
	findings []finding
}

func (s *section) titles() []string {
	titles := make([]string, len(s.clusters))
	for i, cluster := range s.clusters {
		titles[i] = titleOf(cluster.ClusterInfo)
	}
	return titles
}

// origin says where the object's manifest is. It is empty for one that a built-in reconciler generates.
func (f finding) origin() string {
	source := f.object.Source
	if source == nil {
		return ""
	}
	origin := source.Verbose()
	if source.File == "" {
		origin = sourceName(f.object.Reconciler, origin)
	}
	if f.sources > 1 {
		origin += " and " + Count(f.sources-1, "other")
	}
	return origin
}

// source names what wants the object, or what failed: a reconciler, or one of its records.
func (f finding) source() string {
	switch {
	case f.object == nil:
		return sourceName(f.note.Reconciler, f.note.Source)
	case f.object.Source == nil:
		return f.object.Reconciler
	default:
		return sourceName(f.object.Reconciler, f.object.Source.Name)
	}
}

func sourceName(reconciler, record string) string {
	return strings.TrimSpace(reconciler + " " + record)
}

func isNoteworthy(o *report.Object) bool {
	return o.State != report.ObjectInSync || o.Action != "" || o.Repaired || len(o.Skew) > 0
}

const labelSkipped = "Skipped"

func (f finding) isSkip() bool { return f.label == labelSkipped }

// findingsOf lists what is worth showing of a cluster, which with all is every object.
func findingsOf(cluster *report.Cluster, all bool) []finding {
	var findings []finding
	for _, note := range cluster.Errors {
		findings = append(findings, finding{label: "Error", style: boldRed, note: note})
	}
	for i := range cluster.Objects {
		if object := &cluster.Objects[i]; all || isNoteworthy(object) {
			findings = append(findings, finding{object: object})
		}
	}
	for _, note := range cluster.Skipped {
		findings = append(findings, finding{label: labelSkipped, style: faint, note: note})
	}
	return findings
}

// key is equal for findings that differ only in when they came about, or in
// the overlay or the revision that the object is from.
func (f finding) key() string {
	if f.object == nil {
		return fmt.Sprintf("%q %q", f.label, f.note)
	}
	object := *f.object
	object.Changes, object.Skew = timeless(object.Changes), timeless(object.Skew)
	object.Source, object.Foreign, object.Ignored, object.Bodies, object.Revision = nil, nil, nil, nil, 0
	object.Accepted = slices.Clone(object.Accepted)
	for i := range object.Accepted {
		object.Accepted[i].Time = time.Time{}
	}
	return fmt.Sprintf("%q %#v", f.source(), object)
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

// grouped lists each finding once, with the most widely shared first. It has
// the times of the cluster where it came about first.
func grouped(clusters []report.Cluster) []*section {
	var shared tally[string, finding, *report.Cluster]
	type origin struct {
		finding *tallied[finding, *report.Cluster]
		source  report.Source
	}
	seen := map[origin]bool{}
	for i := range clusters {
		for _, f := range findingsOf(&clusters[i], false) {
			entry := shared.add(f.key(), f, &clusters[i])
			if f.object == nil {
				continue
			}
			if changes := f.object.Changes; len(changes) > 0 && changes[0].Time.Before(entry.value.object.Changes[0].Time) {
				entry.value.object = f.object
			}
			if source := f.object.Source; source != nil && !seen[origin{entry, *source}] {
				seen[origin{entry, *source}] = true
				entry.value.sources++
			}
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
	index   map[K]*tallied[V, P]
	entries []*tallied[V, P]
}

type tallied[V, P any] struct {
	value  V
	places []P
}

// add expects the occurrences in one place to be added together.
func (t *tally[K, V, P]) add(key K, value V, place P) *tallied[V, P] {
	entry := t.index[key]
	if entry == nil {
		if t.index == nil {
			t.index = map[K]*tallied[V, P]{}
		}
		entry = &tallied[V, P]{value, []P{place}}
		t.index[key], t.entries = entry, append(t.entries, entry)
	} else if entry.places[len(entry.places)-1] != place {
		entry.places = append(entry.places, place)
	}
	return entry
}

// list joins names, and counts those past the limit.
func list(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
