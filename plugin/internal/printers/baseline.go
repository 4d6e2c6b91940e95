package printers

import (
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// noveltyTag is empty without a baseline.
func noveltyTag(novelty report.Novelty) string {
	if novelty == "" {
		return ""
	}
	return " (" + string(novelty) + ")"
}

func baselineCounts(b *report.Baseline) string {
	return fmt.Sprintf("%d new, %d known, %d resolved", b.New, b.Known, len(b.Resolved))
}

// resolvedFindings names each finding of the baseline that is gone, once, with its clusters.
func resolvedFindings(r *report.Report) []*tallied[string, string] {
	if r.Baseline == nil {
		return nil
	}
	var found tally[string, string, string]
	for _, resolved := range r.Baseline.Resolved {
		text := resolved.String() + serverTag(resolved.Server) + " was " + resolved.Was
		found.add(text, text, resolved.Cluster)
	}
	return found.entries
}

func resolvedLines(r *report.Report) (lines []string) {
	for _, gone := range resolvedFindings(r) {
		lines = append(lines, list(gone.places, maxNames)+": "+gone.value)
	}
	return lines
}

func (p *page) resolved(r *report.Report) {
	lines := resolvedLines(r)
	for _, text := range lines {
		p.message(p.paint(green, "Resolved:")+" ", text)
	}
	if len(lines) > 0 {
		p.println()
	}
}
