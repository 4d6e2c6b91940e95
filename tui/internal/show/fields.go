package show

import (
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/diff"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// Field draws a field's path, and who wrote it when. It takes more than one line
// rather than cut the path.
func Field(change report.Change, width int, now time.Time) []ui.Line {
	who := manager(change.Writer())
	if change.Manager == "" && change.Note == "" {
		who = ui.Dim.Text("no manager on record")
		if change.Live == nil {
			who = ui.Dim.Text("not set")
		}
	}
	if age := Age(change.Time, now); age != "" {
		who = ui.Dotted(who, ui.Dim.Text(age+" ago"))
	}
	if change.Outlook != "" {
		who = ui.Dotted(who, ui.Dim.Text(change.Outlook.Describe()))
	}
	lines := ui.Accent.Text(change.Field()).WrapPath(width)
	last := len(lines) - 1
	if line := ui.Join(ui.Space(2), lines[last], who); line.Width() <= width {
		return append(lines[:last], line)
	}
	return append(lines, ui.Cat(ui.Space(2), who))
}

// Values draws how a field differs, indented under Field.
func Values(change report.Change, direction fielddiff.Direction, width int) []ui.Line {
	if change.Note != "" {
		return ui.Hang(ui.Space(2), ui.Plain.Text(change.Note), width)
	}
	lines := diff.Values(direction.Values(change, 1), width-2)
	for i, line := range lines {
		lines[i] = ui.Cat(ui.Space(2), line)
	}
	return lines
}

// Legend says what the lines with a minus and with a plus are.
func Legend(direction fielddiff.Direction) (minus, plus ui.Line) {
	older, newer := direction.Names()
	return ui.Bad.Text("- " + older), ui.Good.Text("+ " + newer)
}

// A Preview draws an object's changes below a list. It remembers the values that
// it drew last, since they can be large and the screen is drawn often.
type Preview struct {
	object *report.Object
	width  int
	values [][]ui.Line
}

// Lines draws the object's notes and as many of its changes as fit.
func (p *Preview) Lines(object *report.Object, direction fielddiff.Direction, width, height int, now time.Time) []ui.Line {
	if p.object != object || p.width != width {
		*p = Preview{object: object, width: width}
	}
	lines := ObjectNotes(object, width)
	share := max(height/max(len(object.Changes), 1)-1, 4)
	for i, change := range object.Changes {
		if len(lines) > height {
			break
		}
		if i == len(p.values) {
			p.values = append(p.values, Values(change, direction, width))
		}
		lines = append(lines, Field(change, width, now)...)
		lines = append(lines, ui.Clip(p.values[i], share, "enter shows more")...)
	}
	if len(lines) == 0 {
		return []ui.Line{ui.Dim.Text("Nothing differs from what is wanted.")}
	}
	return ui.Clip(lines, height, "enter shows more")
}
