package printers

import (
	"bufio"
	"io"
	"path"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxNames is how many of the clusters that share a finding are named.
const maxNames = 8

// Text prints a report for people.
type Text struct {
	Color bool
	// Wide lists every object and the fields that others own, and shortens nothing.
	Wide bool
	// Plan names what a repair would do in place of what is wrong, and names
	// every cluster that it would touch.
	Plan bool
	// DryRun, such as "dry run", ends the line of each action of a plan.
	DryRun string
	// Contexts are the kubeconfig contexts that the clusters were found through.
	Contexts []string
	Now      time.Time
}

// A page is one report being printed.
type page struct {
	Text
	palette
	out *bufio.Writer
}

// Print writes what is not in sync, then the warnings and a summary.
func (t Text) Print(w io.Writer, r *report.Report) error {
	p := &page{t, palette(t.Color), bufio.NewWriter(w)}
	sections := grouped
	if t.Wide {
		sections = eachCluster
	}
	for _, s := range sections(r.Clusters) {
		p.section(s)
	}
	p.notices(r)
	p.summary(r)
	return p.out.Flush()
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
		names := make([]string, len(s.clusters))
		for i, cluster := range s.clusters {
			names[i] = cluster.Name
		}
		p.println(p.paint(bold, "The same on "+Count(len(names), "cluster")), ": ", p.paint(plain, p.names(names)))
	}
	for _, f := range s.findings {
		if f.object != nil {
			p.object(f.object)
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

func (p *page) heading(c *report.Cluster) string {
	if c.System == report.SystemContext {
		return p.paint(bold, "Context "+c.Name)
	}
	title := "Cluster " + c.Name
	if c.DisplayName != "" && c.DisplayName != path.Base(c.Name) {
		title += " (" + c.DisplayName + ")"
	}
	facts := string(c.System)
	if c.Seed != "" {
		facts += ", seed " + c.Seed
	}
	if c.Version != "" {
		facts += ", " + c.Version
	}
	return p.paint(bold, title) + "  " + p.paint(faint, facts)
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
	if note.Reconciler == "" {
		return note.Message
	}
	return note.Reconciler + ": " + note.Message
}

func (p *page) object(o *report.Object) {
	planned := p.Plan && o.State.Drifted() && o.Action != ""
	tags := objectTags(o)
	if p.Wide {
		tags += "  [" + o.Reconciler + "]"
	}
	if planned && p.DryRun != "" {
		tags += " (" + p.DryRun + ")"
	}
	p.println("  ", p.label(verdict(o, planned)), p.paint(plain, o.String()), p.paint(faint, tags))
	p.changes(o.Changes)
	if len(o.Skew) > 0 {
		p.println(detailIndent, p.paint(faint, "Version skew, which is left alone:"))
		p.changes(o.Skew)
	}
	if p.Wide {
		p.foreign(o.Foreign)
	}
	for _, remark := range remarks(o) {
		p.message(detailIndent+p.paint(yellow, "!")+" ", remark)
	}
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
	var tags string
	switch o.Server {
	case report.ServerSeed:
		tags = " on the seed"
	case report.ServerManagement:
		tags = " on the management cluster"
	case report.ServerUser:
	}
	if o.Unconfirmed {
		tags += " (unconfirmed)"
	}
	return tags
}

// remarks are what there is to say about an object besides its fields.
func remarks(o *report.Object) []string {
	var remarks []string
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
	}
	if len(r.Errors)+len(warnings) > 0 {
		p.println()
	}
}
