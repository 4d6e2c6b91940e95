// Package ui draws text. A Line can only be built from escaped text, so no
// screen can pass a cluster's control characters on to the terminal.
package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

type span struct {
	text  string
	width int
	role  Role
	tint  Tint
}

// A Line is styled text without line breaks. Its methods never change it.
type Line []span

// Text returns text in this role.
func (r Role) Text(text string) Line {
	if text == "" {
		return nil
	}
	if isPrintableASCII(text) {
		return Line{{text: text, width: len(text), role: r}}
	}
	text = Escape(text)
	return Line{{text: text, width: ansi.StringWidth(text), role: r}}
}

// Textf is Text with a format.
func (r Role) Textf(format string, args ...any) Line {
	return r.Text(fmt.Sprintf(format, args...))
}

// Escape spells out what a terminal would obey or hide: control characters,
// format characters such as bidirectional overrides, and invalid UTF-8.
func Escape(text string) string {
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			escaped.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return escaped.String()
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Space returns n blanks.
func Space(n int) Line { return Plain.Text(strings.Repeat(" ", max(n, 0))) }

// Cat puts lines end to end.
func Cat(lines ...Line) Line { return slices.Concat(lines...) }

// Join puts a separator between those of the lines that are not empty.
func Join(separator Line, lines ...Line) Line {
	var joined Line
	for _, line := range lines {
		if len(joined) > 0 && len(line) > 0 {
			joined = append(joined, separator...)
		}
		joined = append(joined, line...)
	}
	return joined
}

// Dotted is Join with a dot.
func Dotted(lines ...Line) Line { return Join(Dim.Text(" · "), lines...) }

// Spread sets left and right at the ends of a width. The left gives way first.
func Spread(left, right Line, width int) Line {
	if len(right) == 0 {
		return left.Fit(width)
	}
	right = right.Truncate(width * 2 / 3)
	return Cat(left.Fit(width-right.Width()-2), Space(2), right)
}

// Width is the number of cells that the line takes.
func (l Line) Width() int {
	width := 0
	for _, s := range l {
		width += s.width
	}
	return width
}

// String returns the text without styles.
func (l Line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// On gives a background to the parts that have none.
func (l Line) On(tint Tint) Line {
	tinted := slices.Clone(l)
	for i := range tinted {
		if tinted[i].tint == NoTint {
			tinted[i].tint = tint
		}
	}
	return tinted
}

// Split returns as much as fits in a width, and the rest.
func (l Line) Split(width int) (head, tail Line) {
	for i, s := range l {
		if s.width <= width {
			width -= s.width
			continue
		}
		first, second := s, s
		first.text, first.width = prefix(s.text, width)
		second.text, second.width = s.text[len(first.text):], s.width-first.width
		return Cat(l[:i], Line{first}), Cat(Line{second}, l[i+1:])
	}
	return l, nil
}

func prefix(text string, limit int) (string, int) {
	end, width := 0, 0
	for end < len(text) {
		cluster, cells := ansi.FirstGraphemeCluster(text[end:], ansi.GraphemeWidth)
		if width+cells > limit {
			break
		}
		end, width = end+len(cluster), width+cells
	}
	return text[:end], width
}

// Truncate ends a line that is too long with an ellipsis.
func (l Line) Truncate(width int) Line {
	if width <= 0 {
		return nil
	}
	if l.Width() <= width {
		return l
	}
	head, _ := l.Split(width - 1)
	return Cat(head, Dim.Text("…"))
}

// TruncateStart is Truncate for text whose end matters most.
func (l Line) TruncateStart(width int) Line {
	if l.Width() <= width {
		return l
	}
	_, tail := l.Split(l.Width() - width + 1)
	return Cat(Dim.Text("…"), tail).Truncate(width)
}

// TruncatePath is TruncateStart that cuts at a dot, if that loses little.
func (l Line) TruncatePath(width int) Line {
	if l.Width() <= width {
		return l
	}
	const little = 12
	_, tail := l.Split(l.Width() - width)
	if cut, _, found := strings.Cut(tail.String(), "."); found && len(cut) <= little {
		_, tail = tail.Split(ansi.StringWidth(cut) + 1)
		return Cat(Dim.Text("…"), tail).Truncate(width)
	}
	return l.TruncateStart(width)
}

// Fit truncates or pads the line to exactly this width.
func (l Line) Fit(width int) Line {
	l = l.Truncate(width)
	return Cat(l, Space(width-l.Width()))
}

// Wrap breaks the line at the width, and returns at least one line.
func (l Line) Wrap(width int) []Line {
	var lines []Line
	for {
		// The widest character takes two cells.
		head, tail := l.Split(max(width, 2))
		if head.Width() == 0 {
			return append(lines, l)
		}
		lines = append(lines, head)
		if len(tail) == 0 {
			return lines
		}
		l = tail
	}
}

// Hang sets prose after a label and breaks it between words, under its own start.
func Hang(label, prose Line, width int) []Line { return hang(label, prose, width, ' ') }

// WrapPath breaks a path after its dots.
func (l Line) WrapPath(width int) []Line { return hang(nil, l, width, '.') }

func hang(label, prose Line, width int, separator byte) []Line {
	var lines []Line
	width -= label.Width()
	for {
		head, tail := prose.Split(max(width, 2))
		if text := head.String(); len(tail) > 0 && strings.LastIndexByte(text, separator) > 0 {
			head, tail = prose.Split(ansi.StringWidth(text[:strings.LastIndexByte(text, separator)+1]))
		}
		if len(tail) == 0 || head.Width() == 0 {
			return append(lines, Cat(label, prose))
		}
		lines = append(lines, Cat(label, head))
		label, prose = Space(label.Width()), tail
	}
}

// Highlight tints the bytes from start to end of the line's String.
func (l Line) Highlight(start, end int, tint Tint) Line {
	text := l.String()
	head, rest := l.Split(ansi.StringWidth(text[:start]))
	match, tail := rest.Split(ansi.StringWidth(text[start:end]))
	line := Cat(head, match, tail)
	for i := range match {
		line[len(head)+i].tint = tint
	}
	return line
}
