package printers

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"
)

const (
	// inlineWidth is the longest value that shares a line with its path.
	inlineWidth = 48
	// contextLines surround each changed line of a value.
	contextLines = 2
)

// inline gives a value as one line, and whether that is short enough to read.
func inline(value any) (text string, short bool) {
	if s, ok := value.(string); ok {
		if ambiguous(s) {
			s = strconv.Quote(s)
		}
		return s, len(s) <= inlineWidth && !multiline(value)
	}
	encoded, err := newEncoder("").encode(value, "")
	if err != nil {
		return fmt.Sprint(value), false
	}
	return string(encoded), len(encoded) <= inlineWidth
}

func multiline(value any) bool {
	s, ok := value.(string)
	return ok && strings.Contains(strings.TrimSuffix(s, "\n"), "\n")
}

// ambiguous reports whether a string, unquoted, could pass for another value.
func ambiguous(s string) bool {
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return true
	}
	return s == "" || s == "true" || s == "false" || s == "null" || s == "{}" || s == "[]" ||
		s != strings.TrimSpace(s) || strings.Contains(s, "\n")
}

// block gives a value as lines of text.
func block(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		if multiline(v) {
			return v
		}
	case map[string]any, []any:
		if text, err := yaml.Marshal(v); err == nil {
			return string(text)
		}
	}
	text, _ := inline(value)
	return text + "\n"
}

// A line belongs to the difference between two values.
type line struct {
	// sign is '-' for live, '+' for desired and ' ' for both.
	sign byte
	text string
	// other is the line that this one replaces or is replaced by, if any.
	other string
}

// changedLines gives the lines that differ, with a little context.
func changedLines(live, desired string) []line {
	// A missing final newline is worth a word only if the other side has one.
	if live == "" || desired == "" || !strings.HasSuffix(live, "\n") && !strings.HasSuffix(desired, "\n") {
		live, desired = terminated(live), terminated(desired)
	}
	diff, err := udiff.ToUnifiedDiff("", "", live, udiff.Lines(live, desired), contextLines)
	if err != nil {
		return []line{{sign: '-', text: live}, {sign: '+', text: desired}}
	}
	var lines []line
	for i, hunk := range diff.Hunks {
		if i > 0 {
			lines = append(lines, line{sign: ' ', text: "…"})
		}
		for _, l := range hunk.Lines {
			lines = append(lines, newLine(l))
		}
	}
	pair(lines)
	return lines
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func newLine(l udiff.Line) line {
	text, ended := strings.CutSuffix(l.Content, "\n")
	if l.Kind == udiff.Equal {
		return line{sign: ' ', text: text}
	}
	if text != strings.TrimRight(text, " \t") {
		text = strconv.Quote(text)
	}
	if !ended {
		text += " (no newline at the end)"
	}
	if l.Kind == udiff.Delete {
		return line{sign: '-', text: text}
	}
	return line{sign: '+', text: text}
}

// pair matches each run of removed lines with the added lines that follow it.
func pair(lines []line) {
	var removed []*line
	for i := range lines {
		switch l := &lines[i]; {
		case l.sign == '-':
			removed = append(removed, l)
		case l.sign == '+' && len(removed) > 0:
			l.other, removed[0].other = removed[0].text, l.text
			removed = removed[1:]
		default:
			removed = nil
		}
	}
}

// clipped shortens a long line to its ends and the place where it first
// differs from its counterpart.
func (l line) clipped() string {
	const head, middle, tail, lead = 30, 50, 30, 10
	text, other := []rune(l.text), []rune(l.other)
	if len(text) <= head+middle+tail+lead {
		return l.text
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
