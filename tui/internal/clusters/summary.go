package clusters

import (
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A summary draws all that is wrong with a cluster. It remembers the values that
// it drew last, since they can be large and the screen is drawn often.
type summary struct {
	cluster *state.Cluster
	width   int
	values  map[state.Key][]ui.Line
}

// lines may be more than height. If there is room, each fault shows its first change.
func (s *summary) lines(c *state.Cluster, width, height int, now time.Time) []ui.Line {
	if s.cluster != c || s.width != width {
		*s = summary{c, width, map[state.Key][]ui.Line{}}
	}
	lines := show.ClusterNotes(c.Cluster, width)
	if c.Coverage != nil {
		lines = append(lines, ui.Hang(ui.Dim.Text("Coverage   "), ui.Dim.Text(c.Coverage.String()), width)...)
	}
	room := min((height-len(lines)-len(c.Warnings))/max(len(c.Faults), 1)-1, 4)
	for _, item := range c.Faults[:min(len(c.Faults), height+1)] {
		lines = append(lines, fault(item, width, now))
		if room < 2 || len(item.Changes) == 0 {
			continue
		}
		if s.values[item.Key] == nil {
			s.values[item.Key] = show.Values(item.Changes[0], fielddiff.Of(item.Object), width-stateWidth+2)
		}
		for _, line := range ui.Clip(s.values[item.Key], room, "") {
			lines = append(lines, ui.Cat(ui.Space(stateWidth-2), line))
		}
	}
	switch {
	case c.State == report.ClusterPending:
		lines = append(lines, ui.Dim.Text("Waiting for its first answer."))
	case len(c.Faults) == 0 && len(c.Items) > 0:
		lines = append(lines, ui.Good.Textf("✓ No drift in the %s checked", show.Count(len(c.Items), "object")))
	}
	return append(lines, show.Warnings(c.Warnings, width)...)
}

const stateWidth = 11

func fault(item state.Item, width int, now time.Time) ui.Line {
	word := show.ObjectState(item.Object)
	what := ui.Cat(word.Fit(max(word.Width()+1, stateWidth)), ui.Strong.Text(item.Kind+" "), show.Name(item.ObjectID))
	var age ui.Line
	if changed := item.Changed(); !changed.IsZero() {
		age = ui.Dim.Text(show.Age(changed, now) + " ago")
	}
	who := ui.Dotted(show.Managers(item.Object).Truncate(width/4), age)
	detail := ui.Plain.Text(item.Message)
	if paths := show.Paths(item.Object); len(paths) > 0 {
		const least = 8
		detail = nil
		if room := width - what.Width() - who.Width() - 4; room >= least {
			detail = paths.TruncatePath(room)
		}
	}
	return ui.Join(ui.Space(2), what, detail, who)
}
