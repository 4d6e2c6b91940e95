package detail

import (
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/diff"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A document is one reading of an object. It never changes.
type document struct {
	item state.Item
	// err is why there are no bodies. With neither, they are on their way.
	err           error
	live, desired diff.Outline
	diff          *diff.Diff
}

func newDocument(item state.Item) *document {
	var bodies report.Bodies
	if item.Bodies != nil {
		bodies = *item.Bodies
	}
	d := &document{item: item, live: diff.NewOutline(fielddiff.Drift.Masks(bodies.Live)), desired: diff.NewOutline(fielddiff.Drift.Masks(bodies.Desired))}
	d.diff = diff.YAML(d.desired, d.live)
	return d
}

// size is roughly the number of lines.
func (d *document) size() int { return (len(d.live.Text) + len(d.desired.Text)) / 20 }

func (d *document) clipboard(tab Tab) (what, text string) {
	switch {
	case d.diff == nil:
		return "the name", d.item.String()
	case tab == Live:
		return "the live YAML", d.live.Text
	case tab == Desired:
		return "the desired YAML", d.desired.Text
	case tab == Others:
		var fields strings.Builder
		for _, field := range d.item.Foreign {
			fmt.Fprintf(&fields, "%s %s\n", field.Path, field.Manager)
		}
		return "the fields", fields.String()
	}
	name := d.item.Cluster + " " + d.item.String()
	return "the diff", udiff.Unified("desired "+name, "live "+name, d.desired.Text, d.live.Text)
}

// A view is all that a page is drawn from.
type view struct {
	*document

	tab    Tab
	layout diff.Layout
	now    time.Time
}

type page struct {
	lines []ui.Line
	hunks []int
}

// sameAs lets ages lag by less than a second.
func (v view) sameAs(other view) bool {
	return v.document == other.document && v.tab == other.tab && v.layout == other.layout && v.now.Unix() == other.now.Unix()
}

func (v view) draw() page {
	switch {
	case v.tab == Diff:
		return v.drawDiff()
	case v.diff == nil:
		return page{lines: v.noBodies()}
	case v.tab == Live:
		return v.drawYAML(v.live, "The object does not exist.")
	case v.tab == Desired:
		return v.drawYAML(v.desired, "The object should not exist.")
	}
	return page{lines: v.drawOthers()}
}

func (v view) noBodies() []ui.Line {
	if v.err == nil {
		return []ui.Line{ui.Dim.Text("Reading the object…")}
	}
	lines := ui.Hang(ui.Bad.Text("✗ "), ui.Bad.Text("The object could not be read: "+v.err.Error()), v.layout.Width)
	return append(lines, ui.Dim.Text("  ctrl+r tries again"))
}

func (v view) drawYAML(body diff.Outline, absent string) page {
	switch {
	case body.Text != "":
		return page{lines: body.Lines(v.layout.Width)}
	case v.item.State == report.ObjectError || v.item.Bodies == nil:
		return page{lines: show.ObjectNotes(v.item.Object, v.layout.Width)}
	}
	return page{lines: []ui.Line{ui.Dim.Text(absent)}}
}

func (v view) drawDiff() page {
	width := v.layout.Width
	lines := show.ObjectNotes(v.item.Object, width)
	if source := show.Source(v.item.Object); source != nil {
		lines = append(ui.Hang(ui.Dim.Text("From "), source, width), lines...)
	}
	section := func(title string) {
		if len(lines) > 0 {
			lines = append(lines, nil)
		}
		if title != "" {
			lines = append(lines, ui.Dim.Text(title))
		}
	}
	hasDiff := v.diff != nil && !v.diff.Empty()
	for _, change := range v.item.Changes {
		lines = append(lines, show.Field(change, width, v.now)...)
		values := show.Values(change, fielddiff.Of(v.item.Object), width)
		if hasDiff {
			values = ui.Clip(values, 4, "more in the diff")
		}
		lines = append(lines, values...)
	}
	if len(v.item.Skew) > 0 {
		section("Version skew: written by another version of the controller, and not drift")
		for _, change := range v.item.Skew {
			lines = append(append(lines, show.Field(change, width, v.now)...), show.Values(change, fielddiff.Drift, width)...)
		}
	}
	switch {
	case v.diff == nil:
		section("")
		return page{lines: append(lines, v.noBodies()...)}
	case !hasDiff && v.item.State == report.ObjectInSync:
		section("")
		return page{lines: append(lines, ui.Good.Text("✓ Nothing differs from what is wanted."))}
	case !hasDiff:
		return page{lines: lines}
	}
	section("")
	lines = append(lines, v.legend())
	hunkLines, hunks := v.diff.Lines(v.layout)
	for i := range hunks {
		hunks[i] += len(lines)
	}
	return page{append(lines, hunkLines...), hunks}
}

func (v view) legend() ui.Line {
	minus, plus := show.Legend(fielddiff.Drift)
	if v.layout.SideBySide {
		minus = minus.Fit((v.layout.Width - 3) / 2)
	}
	return ui.Cat(minus, ui.Space(3), plus)
}

func (v view) drawOthers() []ui.Line {
	if len(v.item.Foreign) == 0 {
		return []ui.Line{ui.Dim.Text("Apart from any drift, nobody else has set a field.")}
	}
	lines := []ui.Line{ui.Dim.Text("Others set these fields. They are not drift, and a repair keeps them."), nil}
	for _, field := range v.item.Foreign {
		lines = append(lines, show.Field(field, v.layout.Width, v.now)...)
		for text := range strings.Lines(fielddiff.Block(field.Live)) {
			for _, part := range ui.Plain.Text(strings.TrimSuffix(text, "\n")).Wrap(v.layout.Width - 2) {
				lines = append(lines, ui.Cat(ui.Space(2), part))
			}
		}
	}
	return lines
}
