package clusters

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// The columns that rows can be sorted by.
const (
	byState = "STATE"
	byName  = "NAME"
	byDrift = "DRIFT"
)

func columns() []list.Column {
	return []list.Column{
		{Title: byState},
		{Title: byName, Min: 22},
		{Title: "SYSTEM", Spare: 3},
		{Title: "SEED", Min: 12, Spare: 6},
		{Title: "VERSION", Min: 10, Spare: 5},
		{Title: "OBJECTS", Right: true, Spare: 4},
		{Title: byDrift, Right: true},
		{Title: "ERR", Right: true, Spare: 1},
		{Title: "WARN", Right: true, Spare: 2},
		{Title: "WHY", Min: 18},
	}
}

func cells(c *state.Cluster) []ui.Line {
	count := func(role ui.Role, n int) ui.Line {
		if n == 0 {
			return ui.Border.Text("-")
		}
		return role.Text(strconv.Itoa(n))
	}
	return []ui.Line{
		show.ClusterState(c.Cluster), name(c), ui.Dim.Text(string(c.System)), ui.Dim.Text(c.Seed), ui.Dim.Text(c.Version),
		count(ui.Plain, c.Counts.Objects), count(ui.Warn, c.Counts.Drifted), count(ui.Bad, c.Counts.Errors),
		count(ui.Warn, c.Counts.Warnings), why(c),
	}
}

func name(c *state.Cluster) ui.Line {
	if c.DisplayName == "" || c.DisplayName == c.Name {
		return ui.Strong.Text(c.Name)
	}
	return ui.Cat(ui.Strong.Text(c.Name), ui.Dim.Text(" "+c.DisplayName))
}

// why is the one thing that an operator should know about a cluster.
func why(c *state.Cluster) ui.Line {
	switch {
	case c.Reason != "" && c.State != report.ClusterDrifted:
		return ui.Plain.Text(c.Reason)
	case len(c.Faults) > 0:
		line := ui.Plain.Text(c.Faults[0].Kind + " " + c.Faults[0].Name)
		if more := len(c.Faults) - 1; more > 0 {
			line = ui.Cat(line, ui.Dim.Textf(" +%d", more))
		}
		return line
	case len(c.Warnings) > 0:
		return ui.Warn.Text(c.Warnings[0].Message)
	case len(c.Skipped) > 0:
		return ui.Dim.Text(c.Skipped[0].Message)
	}
	return nil
}

func searchFields(c *state.Cluster) []string {
	return []string{c.Name, c.DisplayName, string(c.State), string(c.System), c.Seed, c.Version, c.Phase, why(c).String()}
}

func compare(column string, a, b *state.Cluster) int {
	var first int
	switch column {
	case byState:
		first = cmp.Or(severity(b)-severity(a), b.Counts.Errors-a.Counts.Errors, b.Counts.Drifted-a.Counts.Drifted, b.Counts.Warnings-a.Counts.Warnings)
	case byDrift:
		first = b.Counts.Drifted - a.Counts.Drifted
	}
	return cmp.Or(first, cmp.Compare(a.Name, b.Name))
}

func severity(c *state.Cluster) int {
	const warned report.ClusterState = "Warned"
	s := c.State
	if s == report.ClusterInSync && c.Counts.Warnings > 0 {
		s = warned
	}
	return slices.Index([]report.ClusterState{
		report.ClusterInSync, report.ClusterPending, report.ClusterSkipped, warned,
		report.ClusterDrifted, report.ClusterError, report.ClusterUnreachable,
	}, s)
}

func facts(c *state.Cluster) ui.Line {
	return ui.Dotted(ui.Dim.Text(string(c.System)), ui.Dim.Text(c.Seed), ui.Dim.Text(c.Version), ui.Dim.Text(c.Phase))
}

// summary draws a cluster's notes and up to limit of its faults.
func summary(c *state.Cluster, width, limit int, now time.Time) []ui.Line {
	lines := show.ClusterNotes(c.Cluster, width)
	for _, item := range c.Faults[:min(len(c.Faults), limit)] {
		what := ui.Cat(show.ObjectState(item.Object).Fit(max(show.ObjectState(item.Object).Width()+1, 11)), show.ID(item.ObjectID))
		var age ui.Line
		if changed := item.Changed(); !changed.IsZero() {
			age = ui.Dim.Text(show.Age(changed, now) + " ago")
		}
		who := ui.Dotted(show.Managers(item.Object), age)
		detail := ui.Plain.Text(item.Message)
		if paths := show.Paths(item.Object); len(paths) > 0 {
			const least = 12
			detail = nil
			if room := width - what.Width() - who.Width() - 4; room >= least {
				detail = paths.TruncatePath(room)
			}
		}
		lines = append(lines, ui.Join(ui.Space(2), what, detail, who))
	}
	switch {
	case c.State == report.ClusterPending:
		return append(lines, ui.Dim.Text("Waiting for its first answer."))
	case len(c.Faults) == 0 && len(c.Items) > 0:
		return append(lines, ui.Good.Textf("✓ No drift in the %s checked", show.Count(len(c.Items), "object")))
	}
	return lines
}
