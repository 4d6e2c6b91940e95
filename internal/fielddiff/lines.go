package fielddiff

import (
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// A Line belongs to the difference between two values.
type Line struct {
	// Sign is '-' for the older value, '+' for the newer and ' ' for both.
	Sign byte
	Text string
	// Other is the line that this one replaces or is replaced by, if any.
	Other string
}

// Lines gives the lines in which two texts differ, each with so many lines of context.
func Lines(older, newer string, context int) []Line {
	// A missing final newline is worth a word only if the other side has one.
	neitherEnds := !strings.HasSuffix(older, "\n") && !strings.HasSuffix(newer, "\n")
	if older == "" || newer == "" || neitherEnds {
		older, newer = Terminated(older), Terminated(newer)
	}
	diff, err := udiff.ToUnifiedDiff("", "", older, udiff.Lines(older, newer), context)
	if err != nil {
		return []Line{{Sign: '-', Text: older}, {Sign: '+', Text: newer}}
	}
	var lines []Line
	for i, hunk := range diff.Hunks {
		if i > 0 {
			lines = append(lines, Line{Sign: ' ', Text: "…"})
		}
		for _, l := range hunk.Lines {
			lines = append(lines, newLine(l))
		}
	}
	pair(lines)
	return lines
}

// Terminated ends a text with a newline, unless it is empty.
func Terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func newLine(l udiff.Line) Line {
	text, ended := strings.CutSuffix(l.Content, "\n")
	if l.Kind == udiff.Equal {
		return Line{Sign: ' ', Text: text}
	}
	if text != strings.TrimRight(text, " \t") {
		text = strconv.Quote(text)
	}
	if !ended {
		text += " (no newline at the end)"
	}
	if l.Kind == udiff.Delete {
		return Line{Sign: '-', Text: text}
	}
	return Line{Sign: '+', Text: text}
}

// pair matches each run of removed lines with the added lines that follow it.
func pair(lines []Line) {
	var removed []*Line
	for i := range lines {
		switch l := &lines[i]; {
		case l.Sign == '-':
			removed = append(removed, l)
		case l.Sign == '+' && len(removed) > 0:
			l.Other, removed[0].Other = removed[0].Text, l.Text
			removed = removed[1:]
		default:
			removed = nil
		}
	}
}

// Clipped shortens a long line to its ends and the place where it first
// differs from its counterpart.
func (l Line) Clipped() string {
	const head, middle, tail, lead = 30, 50, 30, 10
	text, other := []rune(l.Text), []rune(l.Other)
	if len(text) <= head+middle+tail+lead {
		return l.Text
	}
	same := 0
	for same < len(text) && same < len(other) && text[same] == other[same] {
		same++
	}
	start, rest := "", text[head:]
	if same > head+lead {
		start, rest = "…", text[same-lead:]
	}
	if len(rest) > middle+tail {
		return string(text[:head]) + start + string(rest[:middle]) + "…" + string(rest[len(rest)-tail:])
	}
	return string(text[:head]) + start + string(rest)
}
