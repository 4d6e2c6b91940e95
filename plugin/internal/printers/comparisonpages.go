package printers

import (
	"cmp"
	"html/template"
	"io"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// ComparisonMarkdown writes a table for each object that differs, within the size of a GitHub comment.
func (Text) ComparisonMarkdown(w io.Writer, c *report.Comparison) error {
	g := gridOf(c)
	head, notes := allowance{left: maxTable}, allowance{left: maxWarnings}
	head.add("## "+comparisonHeadline(c)+"\n\n"+comparisonSummary(c)+"\n\n", 0)
	for _, group := range c.Groups {
		if len(group) > 1 && len(c.Groups) > 1 {
			head.add(Count(len(group), "cluster")+" agree: "+codeList(group)+".\n\n", 1)
		}
	}
	for _, note := range c.Errors {
		notes.add("- **Error** "+code(noteText(note))+"\n", 1)
	}
	for _, n := range noticesOf(problemsOf(c)) {
		notes.add(markdownNotice(n), 1)
	}
	for _, text := range unknownLines(c) {
		notes.add("- **Unknown** "+code(text)+"\n", 1)
	}
	const closingRoom = 300
	tables := allowance{left: maxMarkdown - closingRoom - head.Len() - notes.Len()}
	for _, o := range c.Objects {
		if o.State == report.ObjectDifferent {
			tables.add(g.markdownTable(o), 1)
		}
	}
	text := head.String() + tables.String() + notes.String()
	if omitted := tables.omitted + notes.omitted; omitted > 0 {
		text += "\n**Left out to fit GitHub's size limit: " + Count(omitted, "more finding") + ".** `-o html` and `-o json` have them all.\n"
	}
	_, err := io.WriteString(w, strings.TrimSpace(text)+"\n")
	return err
}

func (g grid) markdownTable(o report.ComparedObject) string {
	var table, diffs strings.Builder
	row := func(cells ...string) {
		for _, text := range cells {
			table.WriteString("| " + strings.ReplaceAll(text, "|", `\|`) + " ")
		}
		table.WriteString("|\n")
	}
	hasColumns, headings := len(g.Groups) <= maxGroupColumns, []string{"Field", "Value", "Clusters"}
	if hasColumns {
		headings = headings[:1]
		for _, heading := range g.headings() {
			headings = append(headings, code(heading))
		}
	}
	row(headings...)
	table.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	fields := knownFields(o)
	for _, f := range fields[:min(len(fields), maxChanges)] {
		cells := []string{code(cmp.Or(fieldName(f), "the object"))}
		cell := func(value *report.ComparedValue) string {
			text, _ := cellText(f, value)
			return code(fielddiff.Line{Text: text}.Clipped())
		}
		if hasColumns {
			for _, value := range g.cells(f) {
				cells = append(cells, cell(value))
			}
			row(cells...)
		} else {
			for i := range f.Values[:min(len(f.Values), maxRows)] {
				row(cells[0], cell(&f.Values[i]), codeList(f.Values[i].Clusters))
			}
		}
		diffs.WriteString(markdownDiff(f))
	}
	if more := len(fields) - maxChanges; more > 0 {
		row("… " + Count(more, "more field"))
	}
	return "### " + code(o.String()) + "\n\n" + table.String() + "\n" + diffs.String()
}

// markdownDiff shows how the rarest value differs from the commonest, where a cell cannot.
func markdownDiff(f report.ComparedField) string {
	rare, usual := f.Values[0], f.Values[len(f.Values)-1]
	if _, short := cellText(f, &rare); short {
		return ""
	}
	lines := []string{"@@ " + shorten(fieldName(f)) + " @@ - " + shorten(list(usual.Clusters, 1)) + ", + " + shorten(list(rare.Clusters, 1))}
	changed := fromUsual(&usual, &rare)
	for _, l := range changed[:min(len(changed), maxLines)] {
		lines = append(lines, string(l.Sign)+" "+l.Clipped())
	}
	return fenced(lines)
}

// A comparisonPage is what html/comparison.html shows.
type comparisonPage struct {
	Headline, Date, Summary string
	Groups                  [][]string
	Headings                []string
	Objects                 []comparedRows
	Unknown, Notes          []string

	Style    template.CSS
	StyleSum string
}

type comparedRows struct {
	Title  string
	Fields []comparedRow
}

type comparedRow struct {
	Name  string
	Cells []comparedCell
}

type comparedCell struct {
	Text, Manager, Tone string
	// Lines is set in place of Text for a long value that is not the commonest.
	Lines []fielddiff.Line
}

// ComparisonHTML writes one page with a column for each group of clusters that agree.
func (t Text) ComparisonHTML(w io.Writer, c *report.Comparison) error {
	g := gridOf(c)
	p := comparisonPage{
		Headline: comparisonHeadline(c), Date: date(t.Now), Summary: comparisonSummary(c), Groups: c.Groups, Headings: g.headings(), Unknown: unknownLines(c),
	}
	for _, note := range c.Errors {
		p.Notes = append(p.Notes, "Error: "+noteText(note))
	}
	for _, warning := range c.Warnings {
		p.Notes = append(p.Notes, warning.Message)
	}
	for _, o := range c.Objects {
		rows := comparedRows{Title: o.String()}
		for _, f := range knownFields(o) {
			row := comparedRow{Name: cmp.Or(fieldName(f), "the object")}
			for _, value := range g.cells(f) {
				row.Cells = append(row.Cells, htmlCellOf(f, value))
			}
			rows.Fields = append(rows.Fields, row)
		}
		if rows.Fields != nil {
			p.Objects = append(p.Objects, rows)
		}
	}
	style, styleSum := inlined("page.css")
	p.Style, p.StyleSum = template.CSS(style), styleSum
	return writePage(w, "comparison.html", p)
}

func htmlCellOf(f report.ComparedField, value *report.ComparedValue) comparedCell {
	text, short := cellText(f, value)
	if value == nil {
		return comparedCell{Text: text, Tone: toneQuiet}
	}
	cell, usual := comparedCell{Text: fielddiff.Line{Text: text}.Clipped(), Manager: value.Manager}, &f.Values[len(f.Values)-1]
	if value == usual {
		return cell
	}
	if cell.Tone = toneDrifted; !short {
		cell.Lines = fromUsual(usual, value)
	}
	return cell
}
