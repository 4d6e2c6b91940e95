package printers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxRecords is how many records of one source the summary names.
const maxRecords = 3

// unlisted counts the objects that were audited without a finding, and so have no rows.
func unlisted(r *report.Report) (count int) {
	for i := range r.Clusters {
		if c := r.Clusters[i].Coverage; c != nil {
			count += max(c.Compared+c.Audited+c.Unchecked-len(r.Clusters[i].Objects), 0)
		}
	}
	return count
}

// coverage names the kinds that were not read, too, if there is room.
func (t Text) coverage(c *report.Coverage) string {
	text := c.String()
	if len(c.UnreadKinds) > 0 && t.Wide {
		text += " (" + strings.Join(c.UnreadKinds, ", ") + ")"
	}
	return text
}

// sourcesOf says which records a report's objects come from, as "12 from helm (shop/web, shop/db)". It is empty if none does.
func sourcesOf(r *report.Report) string {
	type source struct {
		name    string
		objects int
		records map[string]bool
	}
	var sources []*source
	hasRecords := false
	for i := range r.Clusters {
		for j := range r.Clusters[i].Objects {
			o := &r.Clusters[i].Objects[j]
			k := slices.IndexFunc(sources, func(s *source) bool { return s.name == o.Reconciler })
			if k < 0 {
				k, sources = len(sources), append(sources, &source{name: o.Reconciler, records: map[string]bool{}})
			}
			sources[k].objects++
			if o.Source != nil && o.Source.File == "" {
				hasRecords, sources[k].records[o.Source.Name] = true, true
			}
		}
	}
	if !hasRecords || listsChanges(r) {
		return ""
	}
	parts := make([]string, len(sources))
	for i, s := range sources {
		parts[i] = fmt.Sprintf("%d from %s (%s)", s.objects, s.name, list(slices.Sorted(maps.Keys(s.records)), maxRecords))
		parts[i] = strings.TrimSuffix(parts[i], " ()")
	}
	return strings.Join(parts, ", ")
}
