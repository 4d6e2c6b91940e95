package printers

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxGroupColumns is up to how many groups of clusters get a column each. With more, each field lists its values.
const maxGroupColumns = 5

// A grid is a comparison with a column for each group of clusters that agree.
type grid struct {
	*report.Comparison
	// column holds the index of each cluster's group.
	column map[string]int
}

func gridOf(c *report.Comparison) grid {
	g := grid{c, map[string]int{}}
	for i, group := range c.Groups {
		for _, name := range group {
			g.column[name] = i
		}
	}
	return g
}

func (g grid) headings() []string {
	const named = 2
	headings := make([]string, len(g.Groups))
	for i, group := range g.Groups {
		headings[i] = list(group, named)
	}
	return headings
}

// cells returns a field's value in each column; nil for a column that lacks the object or was not read.
func (g grid) cells(f report.ComparedField) []*report.ComparedValue {
	cells := make([]*report.ComparedValue, len(g.Groups))
	for i, value := range f.Values {
		for _, name := range value.Clusters {
			cells[g.column[name]] = &f.Values[i]
		}
	}
	return cells
}

// fieldName is empty for an object's own existence.
func fieldName(f report.ComparedField) string {
	return report.Change{Object: f.Object, Path: f.Path}.Field()
}

// cellText gives a value in one line, and whether that is short enough for a table.
func cellText(f report.ComparedField, value *report.ComparedValue) (text string, short bool) {
	switch {
	case value == nil:
		return "–", true
	case value.Value == nil && f.Path == "":
		return "missing", true
	case value.Value == nil:
		return "not set", true
	default:
		return fielddiff.Inline(value.Value)
	}
}

// knownFields leaves out those that only a secret could tell.
func knownFields(o report.ComparedObject) []report.ComparedField {
	return slices.DeleteFunc(slices.Clone(o.Fields), func(f report.ComparedField) bool { return f.Unknown })
}

// unknownLines names each object with fields that only a secret could tell.
func unknownLines(c *report.Comparison) (lines []string) {
	for _, o := range c.Objects {
		var names []string
		for _, f := range o.Fields {
			if f.Unknown {
				names = append(names, fieldName(f))
			}
		}
		if names != nil {
			lines = append(lines, o.String()+": "+list(names, maxNames))
		}
	}
	return lines
}

func comparisonHeadline(c *report.Comparison) string {
	switch s := c.Summary; {
	case s.Different == 1:
		return "1 object differs"
	case s.Different > 0:
		return strconv.Itoa(s.Different) + " objects differ"
	case s.Unknown > 0 || len(c.Errors) > 0:
		return "No difference in what could be compared"
	default:
		return "No difference"
	}
}

func comparisonSummary(c *report.Comparison) string {
	s := c.Summary
	counts := []string{strconv.Itoa(s.Same) + " the same"}
	if s.Same == s.Objects && len(c.Errors) == 0 {
		counts[0] = "all the same"
	}
	for _, count := range []struct {
		n    int
		text string
	}{{s.Different, strconv.Itoa(s.Different) + " different"}, {s.Unknown, strconv.Itoa(s.Unknown) + " unknown"}, {len(c.Errors), Count(len(c.Errors), "error")}} {
		if count.n > 0 {
			counts = append(counts, count.text)
		}
	}
	return Count(s.Objects, "object") + " in " + Count(len(c.Clusters), "cluster") + ": " + strings.Join(counts, ", ") + "."
}

// problemsOf puts a comparison's errors and warnings where the printers of reports find them.
func problemsOf(c *report.Comparison) *report.Report {
	notes := make([]report.Note, len(c.Errors))
	for i, note := range c.Errors {
		notes[i] = report.Note{Message: noteText(note)}
	}
	return report.New(nil, notes, c.Warnings)
}

// ComparisonProblems writes the errors and warnings of a comparison for standard error.
func ComparisonProblems(w io.Writer, c *report.Comparison) error { return Problems(w, problemsOf(c)) }

// Comparison writes what differs as a table.
func (t Text) Comparison(w io.Writer, c *report.Comparison) error {
	p, g := &page{t, palette(t.Color), bufio.NewWriter(w)}, gridOf(c)
	if c.Summary.Different > 0 {
		for _, group := range c.Groups {
			if len(group) > 1 {
				p.println(p.paint(bold, Count(len(group), "cluster")+" agree"), ": ", p.paint(plain, p.names(group)))
			}
		}
		p.table(g)
		p.println()
	}
	unknown := unknownLines(c)
	for i, text := range unknown {
		if i == maxNoted && !t.Wide {
			p.more("", len(unknown)-i, "more object")
			break
		}
		p.println(p.label(cyan, string(report.ObjectUnknown)), p.paint(plain, text))
	}
	if unknown != nil {
		p.println()
	}
	p.notices(problemsOf(c))
	p.println(p.paint(bold, comparisonSummary(c)))
	return p.out.Flush()
}

// A tableRow has cells, or else a field whose values are listed under it.
type tableRow struct {
	cells  []string
	listed *report.ComparedField
}

func (p *page) tableRows(g grid) []tableRow {
	var rows []tableRow
	if len(g.Groups) <= maxGroupColumns {
		rows = append(rows, tableRow{cells: []string{""}})
		for _, heading := range g.headings() {
			rows[0].cells = append(rows[0].cells, p.paint(bold, heading))
		}
	}
	for _, o := range g.Objects {
		fields := knownFields(o)
		for i, f := range fields {
			name := p.paint(plain, "  "+fieldName(f))
			if title := p.paint(bold, o.String()); fieldName(f) == "" {
				name = title
			} else if i == 0 {
				rows = append(rows, tableRow{cells: []string{title}})
			}
			if i == maxChanges && !p.Wide {
				rows = append(rows, tableRow{cells: []string{p.paint(faint, "  … "+Count(len(fields)-i, "more field")+" (see -o wide)")}})
				break
			}
			rows = append(rows, p.tableRow(g, name, f))
		}
	}
	return rows
}

func (p *page) tableRow(g grid, name string, f report.ComparedField) tableRow {
	row := tableRow{cells: []string{name}}
	for _, value := range g.cells(f) {
		text, short := cellText(f, value)
		if !short || len(g.Groups) > maxGroupColumns {
			return tableRow{[]string{name}, &f}
		}
		color := yellow
		if value == nil || value == &f.Values[len(f.Values)-1] {
			color = plain
		}
		if text = p.paint(color, text); p.Wide && value != nil {
			text += p.author(report.Change{Manager: value.Manager})
		}
		row.cells = append(row.cells, text)
	}
	return row
}

func (p *page) table(g grid) {
	const gap, longestName = 3, 60
	var rows []tableRow
	widths := make([]int, len(g.Groups)+1)
	for _, row := range p.tableRows(g) {
		// One long path must not push all values off the screen.
		if len(row.cells) > 1 && ansi.StringWidth(row.cells[0]) > longestName {
			rows, row.cells[0] = append(rows, tableRow{cells: []string{row.cells[0]}}), ""
		}
		rows = append(rows, row)
		for i, text := range row.cells[:len(row.cells)-1] {
			widths[i] = max(widths[i], ansi.StringWidth(text)+gap)
		}
	}
	for _, row := range rows {
		for i, text := range row.cells[:len(row.cells)-1] {
			row.cells[i] += strings.Repeat(" ", widths[i]-ansi.StringWidth(text))
		}
		if p.println(row.cells...); row.listed != nil {
			p.listValues(*row.listed)
		}
	}
}

// listValues shows a long value by its difference from the commonest one.
func (p *page) listValues(f report.ComparedField) {
	usual := &f.Values[len(f.Values)-1]
	for i := range f.Values {
		value := &f.Values[i]
		text, short := cellText(f, value)
		head := detailIndent + p.paint(cyan, p.names(value.Clusters)) + ": "
		switch author := p.author(report.Change{Manager: value.Manager}); {
		case short:
			p.println(head, p.paint(plain, text), author)
		case value != usual:
			p.println(head, p.paint(green, "[+]"), author)
			p.lines(fromUsual(usual, value))
		default:
			p.println(head, p.paint(red, "[-]"), author)
			if _, isShownAbove := cellText(f, &f.Values[0]); isShownAbove {
				p.lines(fromUsual(value, &report.ComparedValue{}))
			}
		}
	}
}

// fromUsual gives the lines in which a value (+) differs from the commonest one (-).
func fromUsual(usual, value *report.ComparedValue) []fielddiff.Line {
	return fielddiff.Lines(fielddiff.Block(usual.Value), fielddiff.Block(value.Value), contextLines)
}

// AsDrift presents a comparison as the drift of each cluster from what most of them have,
// for the formats that know only drift.
func AsDrift(c *report.Comparison) *report.Report {
	clusters, index := make([]report.Cluster, len(c.Clusters)), map[string]int{}
	for i, cluster := range c.Clusters {
		clusters[i].Name, index[cluster.Name] = cluster.Name, i
	}
	for _, o := range c.Objects {
		for _, f := range knownFields(o) {
			usual := f.Values[len(f.Values)-1]
			for _, value := range f.Values[:len(f.Values)-1] {
				for _, name := range value.Clusters {
					change := report.Change{Object: f.Object, Path: f.Path, Live: value.Value, Desired: usual.Value, Manager: value.Manager}
					addDifference(&clusters[index[name]], o.ObjectID, change)
				}
			}
		}
	}
	problems := problemsOf(c)
	return report.New(clusters, problems.Errors, problems.Warnings)
}

func addDifference(cluster *report.Cluster, id report.ObjectID, change report.Change) {
	if len(cluster.Objects) == 0 || cluster.Objects[len(cluster.Objects)-1].ObjectID != id {
		cluster.Objects = append(cluster.Objects, report.Object{Reconciler: "compare", ObjectID: id, State: report.ObjectModified, Bodies: &report.Bodies{}})
	}
	o := &cluster.Objects[len(cluster.Objects)-1]
	o.Changes = append(o.Changes, change)
	heading := fmt.Sprintf("# %s\n", cmp.Or(change.Field(), id.String()))
	o.Bodies.Live += heading + fielddiff.Terminated(fielddiff.Block(change.Live))
	o.Bodies.Desired += heading + fielddiff.Terminated(fielddiff.Block(change.Desired))
}

// ComparisonNames writes the name of each object that differs.
func ComparisonNames(w io.Writer, c *report.Comparison) error {
	var cluster report.Cluster
	for _, o := range c.Objects {
		if o.State == report.ObjectDifferent {
			cluster.Objects = append(cluster.Objects, report.Object{ObjectID: o.ObjectID, State: report.ObjectModified})
		}
	}
	return ReportNames(w, &report.Report{Clusters: []report.Cluster{cluster}})
}
