package diff

import (
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Layout says how to draw a diff.
type Layout struct {
	Width int
	// Context is the number of unchanged lines around a change.
	Context    int
	SideBySide bool
	// Bare leaves out line numbers and hunk headers.
	Bare bool
}

type look struct {
	sign       string
	role       ui.Role
	line, word ui.Tint
}

var (
	unchanged = look{sign: "  "}
	removed   = look{"- ", ui.Bad, ui.Removed, ui.RemovedWord}
	added     = look{"+ ", ui.Good, ui.Added, ui.AddedWord}
)

// Lines draws the diff, and says at which of the lines each hunk starts.
func (d *Diff) Lines(layout Layout) (lines []ui.Line, hunkStarts []int) {
	p := painter{layout: layout, digits: len(strconv.Itoa(len(d.rows)))}
	for i, hunk := range d.hunks(layout.Context) {
		hunkStarts = append(hunkStarts, len(lines))
		if !layout.Bare {
			path := d.path(hunk)
			if path == "" {
				path = "."
			}
			lines = append(lines, ui.Cat(ui.Dim.Text("@@ "), ui.Accent.Text(path).TruncatePath(layout.Width-3)))
		} else if i > 0 {
			lines = append(lines, ui.Dim.Text("  …"))
		}
		if layout.SideBySide {
			lines = append(lines, p.sideBySide(hunk)...)
		} else {
			lines = append(lines, p.inline(hunk)...)
		}
	}
	return lines, hunkStarts
}

type painter struct {
	layout Layout
	digits int
}

func (p painter) inline(hunk []row) []ui.Line {
	var lines, additions []ui.Line
	for _, r := range hunk {
		live, desired := words(r)
		if !r.changed {
			lines, additions = append(lines, additions...), nil
			lines = append(lines, p.side(r.live, live, unchanged, p.layout.Width)...)
			continue
		}
		lines = append(lines, p.side(r.live, live, removed, p.layout.Width)...)
		additions = append(additions, p.side(r.desired, desired, added, p.layout.Width)...)
	}
	return append(lines, additions...)
}

func (p painter) sideBySide(hunk []row) []ui.Line {
	var lines []ui.Line
	divider := ui.Border.Text(" │ ")
	half := (p.layout.Width - divider.Width()) / 2
	for _, r := range hunk {
		leftLook, rightLook := unchanged, unchanged
		if r.changed {
			leftLook, rightLook = removed, added
		}
		live, desired := words(r)
		left, right := p.side(r.live, live, leftLook, half), p.side(r.desired, desired, rightLook, half)
		height := max(len(left), len(right))
		left, right = append(left, make([]ui.Line, height-len(left))...), append(right, make([]ui.Line, height-len(right))...)
		for i := range height {
			lines = append(lines, ui.Cat(left[i].Fit(half), divider, right[i]))
		}
	}
	return lines
}

func (p painter) side(s side, pieces []piece, look look, width int) []ui.Line {
	if s.number == 0 {
		return nil
	}
	var text ui.Line
	for _, piece := range pieces {
		part := look.role.Text(piece.text)
		if piece.changed {
			part = part.On(look.word)
		}
		text = append(text, part...)
	}
	var gutter ui.Line
	if !p.layout.Bare {
		gutter = number(s.number, p.digits)
	}
	width -= gutter.Width()
	lines := text.Wrap(width - len(look.sign))
	for i, part := range lines {
		part = ui.Cat(look.role.Text(look.sign), part)
		if !p.layout.Bare {
			part = part.Fit(width)
		}
		lines[i], gutter = ui.Cat(gutter, part.On(look.line)), ui.Space(gutter.Width())
	}
	return lines
}

// number draws a line's number, or blanks for 0.
func number(n, digits int) ui.Line {
	text := ""
	if n > 0 {
		text = strconv.Itoa(n)
	}
	return ui.Dim.Text(strings.Repeat(" ", digits-len(text)) + text + " ")
}
