package repair

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A plan is what the user is asked to confirm. It keeps the objects as they
// were shown, whatever watch mode reports afterwards.
type plan struct {
	writes []state.Item
	// stays are the faults that a repair leaves alone.
	stays []state.Item
}

func repairable(item state.Item) bool { return item.State.Drifted() && item.Action != "" }

func deletes(item state.Item) bool {
	return item.Action == report.ActionDelete || item.Action == report.ActionRecreate
}

func newPlan(items []state.Item) plan {
	p := plan{writes: make([]state.Item, 0, len(items))}
	for _, item := range items {
		if repairable(item) {
			p.writes = append(p.writes, item)
		} else if item.State != report.ObjectInSync && item.State != report.ObjectAccepted {
			p.stays = append(p.stays, item)
		}
	}
	return p
}

// A batch is one cluster's part of a plan.
type batch struct {
	cluster string
	objects []report.Object
}

func (p plan) batches() []batch {
	var batches []batch
	index := map[string]int{}
	for _, item := range p.writes {
		at, seen := index[item.Cluster]
		if !seen {
			at, index[item.Cluster] = len(batches), len(batches)
			batches = append(batches, batch{cluster: item.Cluster})
		}
		batches[at].objects = append(batches[at].objects, *item.Object)
	}
	return batches
}

// A drawing is a plan on the screen. The summary never scrolls out of sight.
type drawing struct{ summary, details []ui.Line }

// A canvas is what a drawing depends on, besides the plan.
type canvas struct {
	snapshot *state.Snapshot
	width    int
	now      time.Time
}

func (c canvas) drawPlan(verb string, p plan) drawing {
	width, names := c.width, c.clusterNames(p.writes)
	where := show.Count(len(names), "cluster")
	if len(names) == 1 {
		where = names[0]
	}
	var d drawing
	d.summary = ui.Hang(nil, ui.Strong.Textf("%s %s on %s?", verb, show.Count(len(p.writes), "object"), where), width)

	groups := state.Groups(p.writes)
	slices.SortStableFunc(groups, func(a, b []state.Item) int { return risk(b[0]) - risk(a[0]) })
	var deletions, irreversible int
	var effects []string
	for _, group := range groups {
		if deletes(group[0]) {
			deletions += len(group)
		}
		for _, item := range group {
			if item.Irreversible != "" {
				irreversible++
			}
		}
		if effect := group[0].Effect; effect != "" && !slices.Contains(effects, effect) {
			effects = append(effects, effect)
		}
	}
	if deletions > 0 {
		d.summary = append(d.summary, ui.Alarm.Textf("! The repair deletes %s, listed first.", show.Count(deletions, "object")))
	}
	if irreversible > 0 {
		d.summary = append(d.summary, ui.Alarm.Textf("! Undo cannot fully restore %s.", show.Count(irreversible, "object")))
	}
	if len(effects) > 0 {
		var lines []ui.Line
		for _, effect := range effects {
			lines = append(lines, ui.Hang(ui.Warn.Text("! Effect: "), ui.Warn.Text(effect), width)...)
		}
		d.summary = append(d.summary, ui.Clip(lines, 4, "and more, listed below")...)
	}
	critical := show.Warnings(c.criticalWarnings(p), width)
	d.summary = append(d.summary, ui.Clip(critical, 4, "and more, in the clusters' details")...)
	if len(names) > 1 {
		lines := ui.Hang(ui.Dim.Text("Clusters  "), ui.Plain.Text(strings.Join(names, ", ")), width)
		d.summary = append(d.summary, ui.Clip(lines, 3, "and more, listed below")...)
	}

	for _, group := range groups {
		d.details = append(d.details, c.drawWrite(group, len(names) > 1)...)
	}
	d.details = append(d.details, c.drawStays(p.stays)...)
	return d
}

// criticalWarnings may say that what is about to be delivered is broken.
func (c canvas) criticalWarnings(p plan) []report.Warning {
	var warnings []report.Warning
	seen := map[string]bool{}
	for _, item := range p.writes {
		cluster := c.snapshot.Cluster(item.Cluster)
		if cluster == nil || seen[item.Cluster] {
			continue
		}
		seen[item.Cluster] = true
		for _, warning := range cluster.Warnings {
			if warning.Level == report.LevelError {
				warning.Message = c.snapshot.Label(item.Cluster) + ": " + warning.Message
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

func risk(item state.Item) int {
	switch {
	case deletes(item):
		return 2
	case item.Effect != "":
		return 1
	}
	return 0
}

func (c canvas) drawWrite(group []state.Item, nameClusters bool) []ui.Line {
	item, role, width := group[0], ui.Good, c.width
	if deletes(item) {
		role = ui.Alarm
	}
	lines := ui.Hang(role.Text(string(item.Action)+"  "), title(group), width)
	var body []ui.Line
	if nameClusters {
		body = c.onClusters(group)
	}
	if item.Effect != "" {
		body = append(body, ui.Hang(ui.Warn.Text("! "), ui.Warn.Text(item.Effect), width-2)...)
	}
	if item.Irreversible != "" {
		body = append(body, ui.Hang(ui.Alarm.Text("! "), ui.Alarm.Text(item.Irreversible), width-2)...)
	}
	for _, change := range item.Changes {
		body = append(body, show.Field(change, width-2, c.now)...)
		body = append(body, show.Values(change, fielddiff.Plan, width-2)...)
	}
	return append(append(lines, indent(body)...), nil)
}

// drawStays lists objects that are not written, each with the reason.
func (c canvas) drawStays(items []state.Item) []ui.Line {
	var lines []ui.Line
	for _, group := range state.Groups(items) {
		label, role := ui.Dim.Text("Stays   "), ui.Plain
		if group[0].State == report.ObjectError {
			label, role = ui.Bad.Text("✗ Error "), ui.Bad
		}
		lines = append(lines, ui.Hang(label, title(group), c.width)...)
		lines = append(lines, indent(c.onClusters(group))...)
		lines = append(append(lines, ui.Hang(ui.Space(2), role.Text(group[0].Message), c.width)...), nil)
	}
	return lines
}

func title(group []state.Item) ui.Line {
	id := group[0].ObjectID
	if len(group) > 1 {
		id = group[0].CommonID()
	}
	if id.Server == report.ServerUser {
		return show.ID(id)
	}
	return ui.Cat(show.ID(id), ui.Dim.Textf(" (%s cluster)", id.Server))
}

func (c canvas) onClusters(group []state.Item) []ui.Line {
	return ui.Hang(ui.Dim.Text("on "), ui.Plain.Text(strings.Join(c.clusterNames(group), ", ")), c.width-2)
}

func (c canvas) clusterNames(items []state.Item) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = c.snapshot.FullName(item.Cluster)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func indent(lines []ui.Line) []ui.Line {
	for i, line := range lines {
		lines[i] = ui.Cat(ui.Space(2), line)
	}
	return lines
}
