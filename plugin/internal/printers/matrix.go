package printers

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxColumns keeps a fleet whose clusters each have their own releases from growing by the square.
const maxColumns = 20

// An htmlMatrix is the fleet at a glance: clusters against sources, the worst of both first.
type htmlMatrix struct {
	HasCoverage bool
	Columns     []string
	Rows        []htmlRow
}

type htmlRow struct {
	report.ClusterInfo
	// Number is that of the cluster's place.
	Number                       int
	Title, State, Tone, Coverage string
	// Labels is JSON.
	Labels             string
	Findings, Critical int
	IsInSync           bool
	Cells              []htmlCell
}

// An htmlCell has a sign and a word besides its colour. It is empty where a cluster has nothing of a source.
type htmlCell struct {
	Text, Tone, Column string
	// Leads is set if the cell has entries to show, which are those of Source, or else of any.
	Leads  bool
	Source string
}

func (t Text) matrixOf(r *report.Report, entries []*htmlEntry) htmlMatrix {
	clusters := worstFirst(r)
	sources := sourcesByUrgency(clusters)
	matrix := htmlMatrix{HasCoverage: r.Coverage != nil, Columns: sources}
	if len(sources) > maxColumns {
		matrix.Columns = slices.Concat(sources[:maxColumns-1], []string{Count(len(sources)-maxColumns+1, "other source")})
		sources = sources[:maxColumns-1]
	}
	index := placesIn(r)
	_, findings := countMarked(entries)
	_, critical := countMarked(entries, markCritical)
	inSync := clustersInSync(r, entries)
	for _, c := range clusters {
		p := index[c.Name]
		labels, _ := json.Marshal(c.Labels) // Strings always encode.
		row := htmlRow{
			ClusterInfo: c.ClusterInfo, Number: p.number, Title: p.title, State: t.stateOf(c), Tone: t.cellOf(c.Summary).Tone, Labels: string(escapeJSON(labels)),
			Findings: findings[p.number], Critical: critical[p.number], IsInSync: inSync[p.number], Cells: t.cellsOf(c, sources, matrix.Columns),
		}
		if c.Coverage != nil {
			row.Coverage = t.coverage(c.Coverage)
		}
		matrix.Rows = append(matrix.Rows, row)
	}
	slices.SortStableFunc(matrix.Rows, func(a, b htmlRow) int { return b.Critical - a.Critical })
	return matrix
}

func sourcesByUrgency(clusters []counted) (sources []string) {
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
	return sources
}

func (t Text) stateOf(c counted) string {
	switch {
	case t.changed && c.State == report.ClusterDrifted:
		return "Changed"
	case t.changed && c.State == report.ClusterInSync:
		return "No change found"
	default:
		return string(c.State)
	}
}

// cellsOf counts what is of none of the sources in the column after theirs.
func (t Text) cellsOf(c counted, sources, columns []string) []htmlCell {
	counts := make([]report.Summary, len(columns))
	for _, f := range findingsOf(c.Cluster, true) {
		source := f.source()
		if column := slices.Index(sources, source); column >= 0 {
			count(&counts[column], f)
		} else if source != "" {
			count(&counts[len(sources)], f)
		}
	}
	cells := make([]htmlCell, len(columns))
	for i, s := range counts {
		cells[i] = t.cellOf(s)
		if cells[i].Column = columns[i]; i < len(sources) {
			cells[i].Source = sources[i]
		}
	}
	return cells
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

func (t Text) cellOf(s report.Summary) htmlCell {
	drifted, inSync := strconv.Itoa(s.Drifted)+" drifted", strconv.Itoa(s.InSync)+" in sync"
	if t.changed {
		drifted, inSync = strconv.Itoa(s.Drifted)+" changed", strconv.Itoa(s.InSync)+" checked"
	}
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
		return htmlCell{Text: "✓ " + inSync, Tone: toneGood}
	default:
		return htmlCell{}
	}
}
