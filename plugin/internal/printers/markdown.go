package printers

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// maxMarkdown leaves a workflow room for a line of its own within the
	// 65,536 characters of a GitHub comment. A job summary may be larger.
	maxMarkdown = 60_000
	// The table and the warnings get shares of it, so that neither crowds the drift out.
	maxTable    = 5_000
	maxWarnings = 15_000
	maxRows     = 20
	// maxSpan is the most characters of a name or a message.
	maxSpan = 400
)

// Markdown writes a report for a pull request or a job summary. Whatever came
// from a cluster or a manifest is in a code span or block, where GitHub and
// GitLab neither render it, link it nor notify anybody that it mentions.
func (t Text) Markdown(w io.Writer, r *report.Report) error {
	t, r = t.arrange(r)
	head := "## " + headline(r) + "\n\n" + t.markdownSummary(r) + markdownTable(r)

	warnings := allowance{left: maxWarnings}
	for _, note := range r.Errors {
		warnings.add("- **Error** "+code(note.Message)+"\n", 1)
	}
	notices := noticesOf(r)
	slices.SortStableFunc(notices, func(a, b notice) int { return b.weight() - a.weight() })
	for _, n := range notices {
		warnings.add(markdownNotice(n), max(len(n.subjects), 1))
	}
	for _, text := range resolvedLines(r) {
		warnings.add("- **Resolved** "+code(text)+"\n", 1)
	}
	tail := ""
	if warnings.Len() > 0 {
		tail = "### Warnings and other errors\n\n" + warnings.String() + "\n"
	}

	const closingRoom = 300
	findings := allowance{left: maxMarkdown - closingRoom - len(head) - len(tail)}
	for _, s := range grouped(r.Clusters) {
		heading := markdownHeading(s)
		for _, f := range s.findings {
			if findings.isFull() {
				findings.omitted += len(s.clusters)
			} else if findings.add(heading+t.markdownFinding(f), len(s.clusters)) {
				heading = ""
			}
		}
	}

	var omitted []string
	if findings.omitted > 0 {
		omitted = append(omitted, Count(findings.omitted, "more finding"))
	}
	if warnings.omitted > 0 {
		omitted = append(omitted, Count(warnings.omitted, "more warning"))
	}
	if omitted != nil {
		tail += "**Left out to fit GitHub's size limit: " + strings.Join(omitted, " and ") + ".** `-o html` and `-o json` have them all.\n"
	}
	_, err := io.WriteString(w, strings.TrimSpace(head+findings.String()+tail)+"\n")
	return err
}

// An allowance takes pieces of text while they fit, and counts what the others were about.
type allowance struct {
	strings.Builder
	left, omitted int
}

func (a *allowance) add(piece string, items int) (fits bool) {
	if len(piece) > a.left {
		a.omitted += items
		return false
	}
	a.left -= len(piece)
	a.WriteString(piece)
	return true
}

// isFull spares writing pieces of which hardly any would fit.
func (a *allowance) isFull() bool { return a.left < maxSpan }

func (t Text) markdownSummary(r *report.Report) string {
	s := r.Summary
	text := Count(s.Objects+unlisted(r), "object") + " in " + code(Where(infos(r), t.Contexts)) + ": " + t.counts(r, false) + "."
	if s.Deployers != nil {
		text += " **By deployer**: " + code(byDeployer(*s.Deployers)) + "."
	}
	if r.Baseline != nil {
		text += " **Since the baseline**: " + baselineCounts(r.Baseline) + "."
	}
	if r.Coverage != nil {
		text += " **Coverage**: " + code(t.coverage(r.Coverage)) + "."
	}
	if plan := t.planText(r); plan != "" {
		text += " **Plan**: " + plan
	}
	if listsChanges(r) {
		text += " Compared with " + code(comparedWith(r)) + ". In each diff, `-` is the former value and `+` the new one."
	} else if s.Drifted > 0 {
		older, newer := t.direction(&report.Object{}).Names()
		text += " In each diff of drift, `-` is the " + older + " value and `+` the " + newer + " one."
	}
	if s.Repaired > 0 {
		text += " In each diff of a repair, `-` is what was found and `+` what was written."
	}
	return text + "\n\n"
}

// markdownTable lists the worst clusters of a fleet.
func markdownTable(r *report.Report) string {
	clusters := slices.DeleteFunc(worstFirst(r), func(c counted) bool { return c.State == report.ClusterInSync && c.Repaired == 0 })
	if len(r.Clusters) < 2 || len(clusters) == 0 {
		return ""
	}
	rows := allowance{left: maxTable, omitted: max(len(clusters)-maxRows, 0)}
	for _, c := range clusters[:min(len(clusters), maxRows)] {
		name := strings.ReplaceAll(code(titleOf(c.ClusterInfo)), "|", `\|`)
		rows.add(fmt.Sprintf("| %s | %s | %d | %d | %d | %d |\n", name, c.State, c.Drifted, c.Repaired, c.Summary.Errors, c.Summary.Objects), 1)
	}
	table := "| Cluster | State | Drifted | Repaired | Errors | Objects |\n|---|---|--:|--:|--:|--:|\n" + rows.String() + "\n"
	if rows.omitted > 0 {
		table += "The table leaves out " + Count(rows.omitted, "more such cluster") + ".\n\n"
	}
	return table
}

func markdownHeading(s *section) string {
	if len(s.clusters) == 1 {
		return "### " + code(s.titles()[0]) + "\n\n"
	}
	return "### The same on " + Count(len(s.clusters), "cluster") + "\n\n" + codeList(s.titles()) + "\n\n"
}

func (t Text) markdownFinding(f finding) string {
	text := "**" + t.word(f) + "** "
	o := f.object
	if o == nil {
		return text + code(noteText(f.note)) + "\n\n"
	}
	text += code(o.String()) + objectTags(o)
	if origin := f.origin(); origin != "" {
		text += " from " + code(origin)
	}
	var lines []string
	diffs := t.fieldDiffs(o)
	for _, d := range diffs[:min(len(diffs), maxChanges)] {
		lines = append(lines, strings.TrimSpace("@@ "+shorten(d.field)+" @@ "+shorten(d.about)))
		for _, l := range d.lines[:min(len(d.lines), maxLines)] {
			lines = append(lines, string(l.Sign)+" "+l.Clipped())
		}
		if more := len(d.lines) - maxLines; more > 0 {
			lines = append(lines, "  … "+Count(more, "more line"))
		}
	}
	if more := len(diffs) - maxChanges; more > 0 {
		lines = append(lines, "  … "+Count(more, "more field"))
	}
	for _, remark := range remarks(o) {
		lines = append(lines, "! "+shorten(remark))
	}
	return text + "\n\n" + fenced(lines)
}

func markdownNotice(n notice) string {
	_, word := n.label()
	text := "- **" + word + "** "
	if n.places[0] != "" {
		text += "on " + codeList(n.places) + ": "
	}
	text += code(n.text(""))
	if n.subjects != nil {
		text += ": " + codeList(n.subjects)
	}
	return text + "\n"
}

func fenced(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	var body strings.Builder
	for _, text := range lines {
		body.WriteString(escape(text, "\t") + "\n")
	}
	fence := "``" + ticksFor(body.String())
	return fence + "diff\n" + body.String() + fence + "\n\n"
}

// code makes a code span. Markdown drops the padding, which keeps a backtick at either end apart from the delimiter.
func code(text string) string {
	text = Escape(shorten(text))
	ticks := ticksFor(text)
	if text == "" || strings.Trim(text, "` ") != text {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// ticksFor returns more backticks than the text has in a row.
func ticksFor(text string) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", longest+1)
}

func codeList(names []string) string {
	spans := slices.Clone(names)
	for i := range min(len(names), maxNames) {
		spans[i] = code(names[i])
	}
	return list(spans, maxNames)
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxSpan {
		return string(runes[:maxSpan]) + "…"
	}
	return text
}
