package printers

import (
	"bufio"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// maxNames is how many of the clusters that share a finding are named.
	maxNames = 8
	// maxNoted is how many of the objects that share a note are.
	maxNoted = 10
)

// Text prints a report for people: as a table, or as a document in JUnit, Markdown or HTML.
type Text struct {
	Color bool
	// Wide lists every object and the fields that others own, and shortens nothing.
	Wide bool
	// Plan names what a repair would do in place of what is wrong, and names
	// every cluster that it would touch.
	Plan bool
	// DryRun, such as "dry run", ends the line of each action of a plan.
	DryRun string
	// Undo counts objects by whether they are restored, and not by their drift.
	Undo bool
	// Contexts are the kubeconfig contexts that the clusters were found through.
	Contexts []string
	Now      time.Time
	// FailingLevels are those of the warnings that fail the run, and FailsOnSkips is set if a skip does.
	FailingLevels []report.Level
	FailsOnSkips  bool

	// changed is set while a list of changes is printed, in which the newer value is the one with a writer.
	changed bool
}

// A page is one report being printed.
type page struct {
	Text
	palette
	out *bufio.Writer
}

// Print writes what is not in sync, then the warnings and a summary.
func (t Text) Print(w io.Writer, r *report.Report) error {
	t, r = t.arrange(r)
	p := &page{t, palette(t.Color), bufio.NewWriter(w)}
	shared := grouped(r.Clusters)
	sections := shared
	if t.Wide {
		sections = eachCluster(r.Clusters)
	}
	for _, s := range sections {
		p.section(s)
	}
	p.notices(r)
	p.resolved(r)
	p.sharedDrift(shared)
	p.summary(r)
	return p.out.Flush()
}

// sprint returns what write puts on a page.
func (t Text) sprint(write func(*page)) string {
	var text strings.Builder
	p := &page{t, palette(t.Color), bufio.NewWriter(&text)}
	write(p)
	_ = p.out.Flush() // A Builder does not fail.
	return text.String()
}

// println leaves errors to Flush, which returns the first.
func (p *page) println(parts ...string) {
	for _, part := range parts {
		_, _ = p.out.WriteString(part)
	}
	_ = p.out.WriteByte('\n')
}

func (p *page) section(s *section) {
	if len(s.clusters) == 1 {
		p.println(p.heading(s.clusters[0]))
	} else {
		p.println(p.paint(bold, "The same on "+Count(len(s.clusters), "cluster")), ": ", p.paint(plain, p.names(s.titles())))
	}
	for _, f := range s.findings {
		if f.object != nil {
			p.object(f.object, f.origin())
		} else {
			p.message("  "+p.label(f.style, f.label), noteText(f.note))
		}
	}
	p.println()
}

func (p *page) names(names []string) string {
	if p.Wide || p.Plan {
		return list(names, len(names))
	}
	return list(names, maxNames)
}

// titleOf gives the name that selects a cluster and, if that is an ID, the one that people know it by.
func titleOf(c report.ClusterInfo) string {
	if c.System == report.SystemContext || c.DisplayName == "" || c.DisplayName == path.Base(c.Name) || c.DisplayName == c.Name {
		return c.Name
	}
	return c.Name + " (" + c.DisplayName + ")"
}

func (p *page) heading(c *report.Cluster) string {
	if c.System == report.SystemContext {
		return p.paint(bold, "Context "+c.Name)
	}
	return p.paint(bold, "Cluster "+titleOf(c.ClusterInfo)) + "  " + p.paint(faint, factsOf(c.ClusterInfo))
}

// factsOf says what kind of cluster it is.
func factsOf(c report.ClusterInfo) string {
	facts := string(c.System)
	if c.Seed != "" {
		facts += ", seed " + c.Seed
	}
	if c.Version != "" {
		facts += ", " + c.Version
	}
	return facts
}

// label pads a word to the width of the longest, "Recreated".
func (colored palette) label(s style, word string) string {
	return colored.paint(s, word) + strings.Repeat(" ", max(10-len(word), 1))
}

// message indents a text's further lines, so that none can pass for an entry.
func (p *page) message(prefix, text string) {
	for part := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		p.println(prefix, p.paint(plain, part))
		prefix = detailIndent + detailIndent
	}
}

func noteText(note report.Note) string {
	if source := sourceName(note.Reconciler, note.Source); source != "" {
		return source + ": " + note.Message
	}
	return note.Message
}

func (p *page) object(o *report.Object, origin string) {
	planned := p.plans(o)
	tags := objectTags(o)
	if origin != "" {
		tags += "  from " + origin
	}
	if p.Wide {
		tags += "  [" + o.Reconciler + "]"
	}
	if planned && p.DryRun != "" {
		tags += " (" + p.DryRun + ")"
	}
	p.println("  ", p.label(verdict(o, planned)), p.paint(plain, o.String()), p.paint(faint, tags))
	p.changes(o, o.Changes)
	if len(o.Skew) > 0 {
		p.println(detailIndent, p.paint(faint, "Version skew, which is left alone:"))
		p.changes(&report.Object{}, o.Skew)
	}
	p.excused(o)
	if p.Wide {
		p.foreign(o.Foreign)
	}
	for _, remark := range remarks(o) {
		isShown := func(c report.Change) bool { return c.Note == remark }
		if !slices.ContainsFunc(o.Changes[:min(len(o.Changes), maxChanges)], isShown) {
			p.message(detailIndent+p.paint(yellow, "!")+" ", remark)
		}
	}
}

// plans reports whether an object is shown by what a repair would do to it.
// One that is in sync may still have fields to hand back.
func (t Text) plans(o *report.Object) bool {
	return t.Plan && o.Action != "" && !o.Repaired && o.State != report.ObjectError
}

// verdict is the word for an object: what was done, is planned, or is wrong.
func verdict(o *report.Object, planned bool) (style, string) {
	switch {
	case o.Repaired && o.Action != "":
		return green, string(o.Action) + "d"
	case planned && destroys(o.Action):
		return boldRed, string(o.Action)
	case planned:
		return yellow, string(o.Action)
	case o.State == report.ObjectError:
		return boldRed, string(o.State)
	case o.State.Drifted():
		return yellow, string(o.State)
	case o.State == report.ObjectAccepted:
		return cyan, string(o.State)
	case len(o.Skew) > 0:
		return cyan, "Skew"
	default:
		return faint, string(o.State)
	}
}

func destroys(action report.Action) bool {
	return action == report.ActionDelete || action == report.ActionRecreate
}

func objectTags(o *report.Object) string {
	if tag := makerTag(o); tag != "" {
		return tag
	}
	if o.Unconfirmed {
		return serverTag(o.Server) + " (unconfirmed)" + noveltyTag(o.Baseline)
	}
	return serverTag(o.Server) + noveltyTag(o.Baseline)
}

func serverTag(server report.Server) string {
	switch server {
	case report.ServerSeed:
		return " on the seed"
	case report.ServerManagement:
		return " on the management cluster"
	default:
		return ""
	}
}

// remarks are what there is to say about an object besides its fields.
func remarks(o *report.Object) []string {
	var remarks []string
	// The words for an unknown outlook are about a field. Of a whole object, the message tells.
	if o.Outlook != "" && o.Outlook != report.OutlookUnknown {
		remarks = append(remarks, o.Outlook.Describe())
	}
	if o.Message != "" {
		remarks = append(remarks, o.Message)
	}
	if o.ContestedBy != "" {
		remarks = append(remarks, "contested by "+o.ContestedBy)
	}
	if o.Action == report.ActionRecreate && o.State.Drifted() {
		remarks = append(remarks, "the repair deletes the object and creates it again")
	}
	if o.Effect != "" && o.Action != "" {
		remarks = append(remarks, "the repair "+o.Effect)
	}
	if o.Irreversible != "" && o.Action != "" {
		remarks = append(remarks, o.Irreversible)
	}
	return remarks
}

// notices shows the errors that belong to no cluster, and the warnings.
func (p *page) notices(r *report.Report) {
	for _, note := range r.Errors {
		p.message(p.paint(boldRed, "Error:")+" ", note.Message)
	}
	warnings := noticesOf(r)
	for _, w := range warnings {
		s, word := w.label()
		p.message(p.paint(s, word+":")+" ", w.text(p.names(w.places)))
		for i, subject := range w.subjects {
			if i == maxNoted && w.Level == report.LevelInfo && !p.Wide {
				p.more(detailIndent, len(w.subjects)-i, "more object")
				break
			}
			p.println(detailIndent, p.paint(plain, subject))
		}
	}
	if len(r.Errors)+len(warnings) > 0 {
		p.println()
	}
}
