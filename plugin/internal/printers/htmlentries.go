package printers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The marks sort findings for the tiles, and are the values of "show" in the page's address.
const (
	markDrifted   = "drifted"
	markUnchecked = "unchecked"
	markCritical  = "critical"
	markNew       = "new"
	markEdited    = "edited"
	markHandMade  = "hand-made"
	markHeld      = "held"
	markAccepted  = "accepted"
	markWarning   = "warning"
	markRepaired  = "repaired"
	markResolved  = "resolved"
	// markInSync is on clusters: those that were checked, and have no finding that is drifted or unchecked.
	markInSync = "in-sync"
)

// An htmlGroup holds the entries that the same clusters share or, without Clusters, those of one sort.
type htmlGroup struct {
	Heading, Facts string
	Clusters       places
	Entries        []*htmlEntry
}

// An htmlEntry stands for Count findings in each of its clusters, or in the fleet as a whole.
type htmlEntry struct {
	// Name tells the entry from all others in any of its clusters. Links use it.
	Name     string
	Clusters places
	Count    int

	Word, Tone, Title, Tags, Origin, Source string
	Marks, Authors                          []string
	// Minus and Plus name the two sides of its diffs.
	Minus, Plus string
	Fields      []htmlField
	Remarks     []string
	// IsLong keeps an entry closed that shows a whole object.
	IsLong bool
}

type htmlField struct {
	Path, About string
	Lines       []fielddiff.Line
}

// Has reports whether the entry has a mark.
func (e *htmlEntry) Has(mark string) bool { return slices.Contains(e.Marks, mark) }

// Badges are the marks that the entry's word does not tell.
func (e *htmlEntry) Badges() []string {
	return slices.DeleteFunc([]string{markNew, markHeld}, func(mark string) bool { return !e.Has(mark) })
}

func (e *htmlEntry) markIf(mark string, applies bool) {
	if applies {
		e.Marks = append(e.Marks, mark)
	}
}

// A place is a cluster. Within the page it goes by its number, so that no name has to be safe within a list.
type place struct {
	number      int
	name, title string
}

type places []place

// Numbers lists them for the script.
func (p places) Numbers() string {
	numbers := make([]string, len(p))
	for i := range p {
		numbers[i] = strconv.Itoa(p[i].number)
	}
	return strings.Join(numbers, " ")
}

// First is the name of the cluster by which links find an entry.
func (p places) First() string {
	if len(p) == 0 {
		return ""
	}
	return p[0].name
}

// Few names the first clusters, and counts the others.
func (p places) Few(limit int) string {
	titles := make([]string, len(p))
	for i := range p {
		titles[i] = p[i].title
	}
	return list(titles, limit)
}

// A placeIndex finds a cluster by its name or its title.
type placeIndex map[string]place

func placesIn(r *report.Report) placeIndex {
	index := placeIndex{}
	for i := range r.Clusters {
		p := place{i, r.Clusters[i].Name, titleOf(r.Clusters[i].ClusterInfo)}
		index[p.name], index[p.title] = p, p
	}
	return index
}

func (index placeIndex) find(names []string) (found places) {
	for _, name := range names {
		if p, known := index[name]; known {
			found = append(found, p)
		}
	}
	return found
}

// htmlGroups puts what is critical first, and the lesser warnings last.
func (t Text) htmlGroups(r *report.Report) []htmlGroup {
	index := placesIn(r)
	critical, errors := htmlGroup{Heading: "Critical"}, htmlGroup{Heading: "Errors outside any cluster"}
	warnings, resolved := htmlGroup{Heading: "Warnings and notes"}, htmlGroup{Heading: "Resolved since the baseline"}
	for _, n := range noticesOf(r) {
		if entry := noticeEntry(n, index); entry.Has(markCritical) {
			critical.Entries = append(critical.Entries, entry)
		} else {
			warnings.Entries = append(warnings.Entries, entry)
		}
	}
	for _, note := range r.Errors {
		errors.Entries = append(errors.Entries, t.findingEntry(finding{label: "Error", style: boldRed, note: note}, nil))
	}
	for _, gone := range resolvedFindings(r) {
		resolved.Entries = append(resolved.Entries, &htmlEntry{
			Name: gone.value, Clusters: index.find(gone.places), Count: 1, Word: "Resolved", Tone: toneGood, Title: gone.value, Marks: []string{markResolved},
		})
	}

	groups := []htmlGroup{critical, errors}
	for _, s := range grouped(r.Clusters) {
		clusters := index.find(s.titles())
		group := htmlGroup{Heading: clusters[0].title, Facts: factsOf(s.clusters[0].ClusterInfo), Clusters: clusters}
		if len(clusters) > 1 {
			group.Heading, group.Facts = "The same on "+Count(len(clusters), "cluster"), ""
		}
		for _, f := range s.findings {
			group.Entries = append(group.Entries, t.findingEntry(f, clusters))
		}
		groups = append(groups, group)
	}
	return slices.DeleteFunc(append(groups, warnings, resolved), func(group htmlGroup) bool { return group.Entries == nil })
}

func (t Text) findingEntry(f finding, clusters places) *htmlEntry {
	entry := &htmlEntry{Clusters: clusters, Count: 1, Word: t.word(f), Source: f.source()}
	if f.object == nil {
		entry.Name, entry.Tone, entry.Title = strings.TrimSpace(f.label+" "+f.source()), f.style.tone(), noteText(f.note)
		entry.markIf(markUnchecked, f.note.Reason != report.ReasonNothingToCheck)
		return entry
	}
	o := *f.object
	entry.markIf(markDrifted, o.State.Drifted())
	entry.markIf(markUnchecked, o.State == report.ObjectError)
	entry.markIf(markEdited, o.State == report.ObjectEdited)
	entry.markIf(markAccepted, o.State == report.ObjectAccepted)
	entry.markIf(markHeld, o.State.Drifted() && isHeld(&o))
	entry.markIf(markRepaired, o.Repaired)
	if o.Baseline == report.NoveltyNew {
		entry.Marks, o.Baseline = append(entry.Marks, markNew), ""
	}
	color, _ := verdict(&o, t.plans(&o))
	entry.Name, entry.Tone, entry.Title = o.String()+serverTag(o.Server), color.tone(), o.String()
	entry.Tags, entry.Origin, entry.Remarks, entry.Authors = objectTags(&o), f.origin(), remarks(&o), authorsOf(&o)

	for _, d := range t.fieldDiffs(&o) {
		entry.Fields = append(entry.Fields, htmlField{d.field, d.about, d.lines})
	}
	if entry.Fields == nil && o.Bodies != nil {
		whole := htmlField{Path: "The whole object", Lines: t.direction(&o).Texts(o.Bodies.Live, o.Bodies.Desired, contextLines)}
		if len(clusters) > 1 {
			whole.About = "as on " + clusters[0].title
		}
		entry.Fields, entry.IsLong = []htmlField{whole}, true
	}
	if o.Audited == "" && slices.ContainsFunc(entry.Fields, func(field htmlField) bool { return field.Lines != nil }) {
		entry.Minus, entry.Plus = t.direction(&o).Names()
	}
	return entry
}

// isHeld reports whether a repair holds back a write that it could make.
func isHeld(o *report.Object) bool {
	holds := []report.Reason{report.ReasonPaused, report.ReasonOtherDeployer, report.ReasonControllerWrite, report.ReasonAccess, report.ReasonIrreversible}
	return slices.Contains(holds, o.Reason) || slices.ContainsFunc(o.Changes, func(c report.Change) bool { return c.Held })
}

func authorsOf(o *report.Object) []string {
	authors := []string{o.Manager}
	for _, change := range o.Changes {
		authors = append(authors, change.Manager)
	}
	for _, accepted := range o.Accepted {
		authors = append(authors, accepted.Manager)
	}
	slices.Sort(authors)
	return slices.DeleteFunc(slices.Compact(authors), func(author string) bool { return author == "" })
}

func noticeEntry(n notice, index placeIndex) *htmlEntry {
	color, word := n.label()
	entry := &htmlEntry{
		Name: n.ID, Clusters: index.find(n.places), Count: max(len(n.subjects), 1), Word: word, Tone: color.tone(), Source: n.Reconciler, Remarks: n.subjects,
	}
	isHandMade := n.ID == report.WarningHandMade
	entry.markIf(markCritical, n.Level == report.LevelError)
	entry.markIf(markHandMade, isHandMade)
	entry.markIf(markWarning, !isHandMade && cmp.Or(n.Level, report.LevelWarning) == report.LevelWarning)
	if n.Baseline == report.NoveltyNew {
		entry.Marks, n.Baseline = append(entry.Marks, markNew), ""
	}
	entry.Title = n.text("")
	if n.Manager != "" {
		entry.Authors = []string{n.Manager}
	}
	if n.Object != (report.ObjectID{}) && n.subjects == nil {
		entry.Name += " " + n.Object.String()
		entry.Remarks = []string{"Object: " + n.Object.String() + serverTag(n.Object.Server) + ", " + n.Object.APIVersion}
		if n.Manager != "" {
			entry.Remarks = append(entry.Remarks, strings.TrimSuffix("Written with "+n.Manager+", "+date(n.Time), ", "))
		}
	}
	if isHandMade {
		entry.Remarks = append(entry.Remarks, "No source accounts for it, so no repair changes or deletes it.")
	}
	return entry
}

// nameUniquely numbers the entries that share a name within a cluster, as when two sources want one object.
func nameUniquely(entries []*htmlEntry) {
	last := map[[2]string]int{}
	for _, entry := range entries {
		clusters, number := entry.Clusters, 0
		if clusters == nil {
			clusters = places{{}}
		}
		for _, p := range clusters {
			number = max(number, last[[2]string{p.name, entry.Name}]+1)
		}
		for _, p := range clusters {
			last[[2]string{p.name, entry.Name}] = number
		}
		if number > 1 {
			entry.Name += " #" + strconv.Itoa(number)
		}
	}
}
