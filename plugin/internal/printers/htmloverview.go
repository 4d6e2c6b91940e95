package printers

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxAlerts is how many entries a box of the first screen names.
const maxAlerts = 3

// An htmlOverview is the first screen. It counts the entries that the filters go by, so that the two agree.
type htmlOverview struct {
	Headline string
	Summary  []string
	// HasAudited is set if the summary's word "audited" needs explaining.
	HasAudited bool
	Tiles      []htmlTile
	Alerts     []htmlAlerts
}

// An htmlTile counts the findings with a mark, and the clusters that have one.
type htmlTile struct {
	Mark, Label, Tone  string
	Findings, Clusters int
	// Noun is what its findings are called. It is empty if the clusters are the number that leads.
	Noun string
}

// htmlAlerts are the first entries with a mark.
type htmlAlerts struct {
	Mark, Heading string
	Entries       []*htmlEntry
	More          int
}

func (t Text) overview(r *report.Report, entries []*htmlEntry) htmlOverview {
	drifted, unchecked, inSync := "drifted", "not fully checked", "in sync"
	hasWritten := r.RepairID != "" || r.Summary.Repaired > 0 || t.Undo
	switch {
	case t.changed:
		drifted, inSync = "changed", "with no change found"
	case hasWritten:
		unchecked = "with errors or skips"
	}
	tile := func(mark, label, noun, tone string) htmlTile {
		findings, clusters := countMarked(entries, mark)
		return htmlTile{Mark: mark, Label: label, Noun: noun, Tone: tone, Findings: findings, Clusters: len(clusters)}
	}
	drift, failed := tile(markDrifted, drifted, "", toneDrifted), tile(markUnchecked, unchecked, "", toneBad)
	if failed.Clusters == 0 {
		failed.Label, failed.Noun = "fleet", "error"
	}
	critical := tile(markCritical, "critical", "finding", toneBad)
	tiles := []htmlTile{
		drift, failed,
		{Mark: markInSync, Label: inSync, Tone: toneGood, Clusters: len(clustersInSync(r, entries))},
		critical,
		tile(markNew, "new", "finding", toneDrifted),
		tile(markEdited, "edited", "object", toneDrifted),
		tile(markHandMade, "hand-made", "object", toneDrifted),
		tile(markHeld, "held", "object", toneQuiet),
		tile(markAccepted, "accepted", "object", toneQuiet),
		tile(markWarning, "lesser", "warning", toneQuiet),
		tile(markRepaired, "repaired", "object", toneGood),
		tile(markResolved, "resolved", "finding", toneGood),
	}

	o := htmlOverview{Headline: headline(r), Summary: t.summaryLines(r), HasAudited: r.Coverage != nil && r.Coverage.Audited > 0}
	switch isFleetCheck := len(r.Clusters) > 1 && !t.changed && !hasWritten; {
	case isFleetCheck && drift.Clusters > 0:
		o.Headline = fmt.Sprintf("%d of %d clusters drifted", drift.Clusters, len(r.Clusters))
	case isFleetCheck && failed.Clusters > 0:
		o.Headline = fmt.Sprintf("%d of %d clusters not fully checked", failed.Clusters, len(r.Clusters))
	}
	if critical.Findings > 0 {
		o.Headline += ", " + Count(critical.Findings, "critical finding")
	}
	o.Tiles = slices.DeleteFunc(tiles, func(tile htmlTile) bool { return tile.Findings+tile.Clusters == 0 })
	o.Alerts = slices.DeleteFunc([]htmlAlerts{alertsOf(entries, markCritical, "critical"), alertsOf(entries, markUnchecked, unchecked)},
		func(alerts htmlAlerts) bool { return len(alerts.Entries) == 0 })
	return o
}

// clustersInSync holds the numbers of the clusters that have markInSync.
func clustersInSync(r *report.Report, entries []*htmlEntry) map[int]bool {
	_, troubled := countMarked(entries, markDrifted, markUnchecked)
	index, inSync := placesIn(r), map[int]bool{}
	for i := range r.Clusters {
		if number := index[r.Clusters[i].Name].number; troubled[number] == 0 && r.Clusters[i].State != report.ClusterSkipped {
			inSync[number] = true
		}
	}
	return inSync
}

// countMarked counts the findings that have any of the marks, in all and by the number of their cluster.
func countMarked(entries []*htmlEntry, marks ...string) (total int, byCluster map[int]int) {
	byCluster = map[int]int{}
	for _, entry := range entries {
		if marks != nil && !slices.ContainsFunc(marks, entry.Has) {
			continue
		}
		total += entry.Count * max(len(entry.Clusters), 1)
		for _, p := range entry.Clusters {
			byCluster[p.number] += entry.Count
		}
	}
	return total, byCluster
}

// alertsOf puts errors before skips, and otherwise keeps the page's order, in which the widest spread leads.
func alertsOf(entries []*htmlEntry, mark, heading string) htmlAlerts {
	var errors, skips []*htmlEntry
	for _, entry := range entries {
		switch {
		case !entry.Has(mark):
		case entry.Word == labelSkipped:
			skips = append(skips, entry)
		default:
			errors = append(errors, entry)
		}
	}
	marked := slices.Concat(errors, skips)
	named := min(len(marked), maxAlerts)
	more, _ := countMarked(marked[named:])
	return htmlAlerts{mark, heading, marked[:named], more}
}
