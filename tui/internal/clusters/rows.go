package clusters

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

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
		{Title: byName, Min: 20},
		{Title: "SYSTEM", Spare: 3},
		{Title: "SEED", Min: 12, Spare: 6},
		{Title: "VERSION", Min: 10, Spare: 5},
		{Title: "OBJECTS", Right: true, Spare: 4},
		{Title: byDrift, Right: true},
		{Title: "ERR", Right: true, Spare: 1},
		{Title: "WARN", Right: true, Spare: 2},
		{Title: "WHY", Min: 24},
	}
}

func (m *Model) cells(c *state.Cluster) []ui.Line {
	count := func(role ui.Role, n int) ui.Line {
		if n == 0 {
			return ui.Border.Text("-")
		}
		return role.Text(strconv.Itoa(n))
	}
	return []ui.Line{
		show.ClusterState(c.Cluster), m.name(c), ui.Dim.Text(string(c.System)), ui.Dim.Text(c.Seed), ui.Dim.Text(c.Version),
		count(ui.Plain, c.Counts.Objects), count(ui.Warn, c.Counts.Drifted), count(ui.Bad, c.Counts.Errors),
		count(ui.Warn, c.Counts.Warnings), why(c),
	}
}

func (m *Model) name(c *state.Cluster) ui.Line {
	label, other := m.env.Snapshot.Label(c.Name), c.Name
	if label == c.Name {
		other = c.DisplayName
	}
	if namespace, isPath := strings.CutSuffix(other, "/"+label); isPath {
		return ui.Cat(ui.Strong.Text(label), ui.Dim.Text(" in "+namespace))
	} else if other == "" || other == label {
		return ui.Strong.Text(label)
	}
	return ui.Cat(ui.Strong.Text(label), ui.Dim.Text(" "+other))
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

func (m *Model) compare(column string, a, b *state.Cluster) int {
	var first int
	switch column {
	case byState:
		first = cmp.Or(severity(b)-severity(a), b.Counts.Errors-a.Counts.Errors, b.Counts.Drifted-a.Counts.Drifted, b.Counts.Warnings-a.Counts.Warnings)
	case byDrift:
		first = b.Counts.Drifted - a.Counts.Drifted
	}
	return cmp.Or(first, cmp.Compare(m.env.Snapshot.Label(a.Name), m.env.Snapshot.Label(b.Name)))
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
