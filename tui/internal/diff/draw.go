package diff

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Layout says how to draw a diff.
type Layout struct {
	Width int
	// Context is the number of unchanged lines around a change.
	Context    int
	SideBySide bool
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
	for _, hunk := range d.hunks(layout.Context) {
		hunkStarts = append(hunkStarts, len(lines))
		path := cmp.Or(d.path(hunk), ".")
		lines = append(lines, ui.Cat(ui.Dim.Text("@@ "), ui.Accent.Text(path).TruncatePath(layout.Width-3)))
		if layout.SideBySide {
			lines = append(lines, p.sideBySide(hunk)...)
		} else {
			lines = append(lines, p.inline(hunk)...)
		}
	}
	return lines, hunkStarts
}

// Values draws the lines in which two values differ.
func Values(changed []fielddiff.Line, width int) []ui.Line {
	var lines []ui.Line
	p := painter{bare: true}
	for _, line := range changed {
		own, other := side{1, line.Text}, side{min(len(line.Other), 1), line.Other}
		switch line.Sign {
		case '-':
			pieces, _ := words(row{own, other, true})
			lines = append(lines, p.side(own, pieces, removed, width)...)
		case '+':
			_, pieces := words(row{other, own, true})
			lines = append(lines, p.side(own, pieces, added, width)...)
		default:
			lines = append(lines, p.side(own, []piece{{text: line.Text}}, unchanged, width)...)
		}
	}
	return lines
}

type painter struct {
	layout Layout
	digits int
	// bare leaves out the line numbers.
	bare bool
}

func (p painter) inline(hunk []row) []ui.Line {
	var lines, additions []ui.Line
	for _, r := range hunk {
		older, newer := words(r)
		if !r.changed {
			lines, additions = append(lines, additions...), nil
			lines = append(lines, p.side(r.older, older, unchanged, p.layout.Width)...)
			continue
		}
		lines = append(lines, p.side(r.older, older, removed, p.layout.Width)...)
		additions = append(additions, p.side(r.newer, newer, added, p.layout.Width)...)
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
		older, newer := words(r)
		left, right := p.side(r.older, older, leftLook, half), p.side(r.newer, newer, rightLook, half)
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
	if !p.bare {
		gutter = number(s.number, p.digits)
	}
	width -= gutter.Width()
	lines := text.Wrap(width - len(look.sign))
	for i, part := range lines {
		part = ui.Cat(look.role.Text(look.sign), part)
		if !p.bare {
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
