package printers

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxColumns keeps a fleet whose clusters each have their own releases from growing by the square.
const maxColumns = 20

// An htmlMatrix is the fleet at a glance: clusters against sources, the worst of both first.
type htmlMatrix struct {
	// States counts the clusters in each state.
	States  string
	Columns []string
	Rows    []htmlRow
}

type htmlRow struct {
	Title, Cluster, Tone string
	State                report.ClusterState
	Cells                []htmlCell
}

// An htmlCell has a sign and a word besides its colour. It is empty where a cluster has nothing of a source.
type htmlCell struct {
	Text, Tone string
	// Leads is set if the cell has entries to show, which are those of Source, or else of any.
	Leads  bool
	Source string
}

func (p *htmlPage) matrixOf(r *report.Report) htmlMatrix {
	clusters := worstFirst(r)
	var sources []string
	totals := map[string]*report.Summary{}
	for _, c := range clusters {
		for _, f := range findingsOf(c.Cluster, true) {
			source := f.source()
			if totals[source] == nil && source != "" {
				sources, totals[source] = append(sources, source), &report.Summary{}
			}
			if source != "" {
				count(totals[source], f)
			}
		}
	}
	slices.SortStableFunc(sources, func(a, b string) int { return compareUrgency(*totals[a], *totals[b]) })

	matrix := htmlMatrix{States: statesOf(clusters), Columns: sources}
	if len(sources) > maxColumns {
		matrix.Columns = slices.Concat(sources[:maxColumns-1], []string{Count(len(sources)-maxColumns+1, "other source")})
		sources = sources[:maxColumns-1]
	}
	for _, c := range clusters {
		matrix.Rows = append(matrix.Rows, p.row(c, sources, len(matrix.Columns)))
	}
	return matrix
}

func statesOf(clusters []counted) string {
	var states tally[report.ClusterState, report.ClusterState, *report.Cluster]
	for _, c := range clusters {
		states.add(c.State, c.State, c.Cluster)
	}
	var counts []string
	for _, state := range states.entries {
		counts = append(counts, strconv.Itoa(len(state.places))+" "+string(state.value))
	}
	return strings.Join(counts, ", ")
}

// row counts what is of none of the sources in the column after theirs.
func (p *htmlPage) row(c counted, sources []string, columns int) htmlRow {
	counts := make([]report.Summary, columns)
	for _, f := range findingsOf(c.Cluster, true) {
		source := f.source()
		if column := slices.Index(sources, source); column >= 0 {
			count(&counts[column], f)
		} else if source != "" {
			count(&counts[len(sources)], f)
		}
	}
	title := titleOf(c.ClusterInfo)
	row := htmlRow{Title: title, Cluster: p.Clusters.number(title), State: c.State, Tone: cellOf(c.Summary).Tone}
	for i, s := range counts {
		cell := cellOf(s)
		if cell.Leads && i < len(sources) {
			cell.Source = p.Sources.number(sources[i])
		}
		row.Cells = append(row.Cells, cell)
	}
	return row
}

func count(s *report.Summary, f finding) {
	switch o := f.object; {
	case f.isSkip():
		s.Skipped++
	case o == nil || o.State == report.ObjectError:
		s.Errors++
	case o.State.Drifted():
		s.Drifted++
	case o.State == report.ObjectAccepted:
		s.Accepted++
	case o.Repaired:
		s.Repaired++
	default:
		s.InSync++
	}
}

func cellOf(s report.Summary) htmlCell {
	drifted := strconv.Itoa(s.Drifted) + " drifted"
	switch {
	case s.Errors > 0 && s.Drifted > 0:
		return htmlCell{Text: "✗ " + Count(s.Errors, "error") + ", " + drifted, Tone: toneBad, Leads: true}
	case s.Errors > 0:
		return htmlCell{Text: "✗ " + Count(s.Errors, "error"), Tone: toneBad, Leads: true}
	case s.Drifted > 0:
		return htmlCell{Text: "● " + drifted, Tone: toneDrifted, Leads: true}
	case s.Repaired > 0:
		return htmlCell{Text: "✓ " + strconv.Itoa(s.Repaired) + " repaired", Tone: toneGood, Leads: true}
	case s.Accepted > 0:
		return htmlCell{Text: "≈ " + strconv.Itoa(s.Accepted) + " accepted", Tone: toneQuiet, Leads: true}
	case s.Skipped > 0:
		return htmlCell{Text: "– skipped", Tone: toneQuiet, Leads: true}
	case s.InSync > 0:
		return htmlCell{Text: "✓ " + strconv.Itoa(s.InSync) + " in sync", Tone: toneGood}
	default:
		return htmlCell{}
	}
}
