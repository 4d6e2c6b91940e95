package sources

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A row is one source, on all the clusters that have it.
type row struct {
	state.Origin

	clusters, charts, revisions map[string]bool
	objects, drifted            int
	// faults are the objects that are not in sync.
	faults []state.Item
	// errors and skips say why the source as a whole is not checked on a cluster.
	errors, skips []note
}

type note struct{ cluster, message string }

const byState = "STATE"

func columns() []list.Column {
	return []list.Column{
		{Title: byState},
		{Title: "SOURCE"},
		{Title: "NAME", Min: 16, Path: true},
		{Title: "CHART", Min: 14, Spare: 1},
		{Title: "REV", Right: true, Spare: 2},
		{Title: "CLUSTERS", Right: true, Spare: 3},
		{Title: "OBJECTS", Right: true},
		{Title: "DRIFTED", Right: true},
	}
}

// rows lists the worst first.
func rows(snapshot *state.Snapshot, f filter.Filter) []*row {
	byOrigin := map[state.Origin]*row{}
	for _, cluster := range snapshot.Clusters {
		if f.Selects(cluster.Labels) {
			gather(byOrigin, cluster)
		}
	}
	all := slices.DeleteFunc(slices.Collect(maps.Values(byOrigin)), func(r *row) bool {
		return !f.Matches(func() []string {
			_, word := r.state()
			return append(slices.Collect(maps.Keys(r.charts)), word.String(), r.Reconciler, r.Name, show.SourceFlag(r.Reconciler, r.Name))
		})
	})
	slices.SortFunc(all, func(a, b *row) int {
		severityA, _ := a.state()
		severityB, _ := b.state()
		return cmp.Or(severityB-severityA, cmp.Compare(a.Reconciler, b.Reconciler), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func gather(byOrigin map[state.Origin]*row, cluster *state.Cluster) {
	rowOf := func(origin state.Origin) *row {
		r := byOrigin[origin]
		if r == nil {
			r = &row{Origin: origin, clusters: map[string]bool{}, charts: map[string]bool{}, revisions: map[string]bool{}}
			byOrigin[origin] = r
		}
		r.clusters[cluster.Name] = true
		return r
	}
	for _, item := range cluster.Items {
		rowOf(item.Origin()).add(item)
	}
	for _, failure := range cluster.Errors {
		if failure.Reconciler != "" {
			r := rowOf(state.Origin{Reconciler: failure.Reconciler, Name: failure.Source})
			r.errors = append(r.errors, note{cluster.Name, failure.Message})
		}
	}
	for _, skip := range cluster.Skipped {
		if skip.Reconciler != "" {
			r := rowOf(state.Origin{Reconciler: skip.Reconciler, Name: skip.Source})
			r.skips = append(r.skips, note{cluster.Name, skip.Message})
		}
	}
}

func (r *row) add(item state.Item) {
	r.objects++
	if source := item.Source; source != nil && source.Revision > 0 {
		r.charts[source.Chart], r.revisions[strconv.Itoa(source.Revision)] = true, true
	}
	if item.State != report.ObjectInSync && item.State != report.ObjectAccepted {
		r.faults = append(r.faults, item)
	}
	if item.State.Drifted() {
		r.drifted++
	}
}

func (r *row) state() (severity int, drawn ui.Line) {
	worst := report.ClusterInSync
	switch {
	case len(r.errors) > 0 || len(r.faults) > r.drifted:
		severity, worst = 3, report.ClusterError
	case r.drifted > 0:
		severity, worst = 2, report.ClusterDrifted
	case len(r.skips) > 0:
		severity, worst = 1, report.ClusterSkipped
	}
	return severity, show.ClusterState(&report.Cluster{State: worst})
}

func (r *row) cells() []ui.Line {
	_, drawn := r.state()
	var drifted ui.Line
	if r.drifted > 0 {
		drifted = ui.Warn.Textf("%d", r.drifted)
	}
	return []ui.Line{
		drawn, ui.Dim.Text(r.Reconciler), ui.Plain.Text(r.Name), common(r.charts), common(r.revisions),
		ui.Dim.Textf("%d", len(r.clusters)), ui.Plain.Textf("%d", r.objects), drifted,
	}
}

// common draws the value that all clusters have, or says that they differ.
func common(values map[string]bool) ui.Line {
	if len(values) > 1 {
		return ui.Dim.Text("mixed")
	}
	for value := range values {
		return ui.Plain.Text(value)
	}
	return nil
}

func (r *row) preview(snapshot *state.Snapshot, width, height int) []ui.Line {
	var lines []ui.Line
	add := func(label ui.Line, notes []note) {
		for _, n := range notes[:min(len(notes), height)] {
			lines = append(lines, ui.Hang(label, ui.Cat(ui.Dim.Text(snapshot.Label(n.cluster)+": "), ui.Plain.Text(n.message)), width)...)
		}
	}
	add(ui.Bad.Text("✗ Error    "), r.errors)
	add(ui.Accent.Text("‖ Skipped  "), r.skips)
	for _, item := range r.faults[:min(len(r.faults), height+1)] {
		lines = append(lines, ui.Join(ui.Space(2),
			show.ObjectState(item.Object).Fit(len("! Contested")), ui.Dim.Text(snapshot.Label(item.Cluster)), show.ID(item.ObjectID), show.Managers(item.Object)))
	}
	if len(lines) == 0 {
		return []ui.Line{ui.Good.Textf("✓ No drift in its %s", show.Count(r.objects, "object"))}
	}
	return ui.Clip(lines, height, "enter lists the objects")
}
