package ui

import "strings"

// A Pane is a titled part of the frame.
type Pane struct {
	Title Line
	// Info is set at the right end of the title's rule.
	Info Line
	Body []Line
}

// What a frame takes from the space around its panes' bodies.
const (
	FrameWidth  = 4
	FrameHeight = 2
)

// Frame draws panes one above another, in exactly this size. The last pane gets
// the height that the others leave.
func Frame(panes []Pane, width, height int) []Line {
	left, right := Border.Text("│ "), Border.Text(" │")
	row := func(line Line) Line { return Cat(left, line.Fit(width-FrameWidth), right) }
	lines := make([]Line, 0, height)
	start, end := "╭", "╮"
	for _, pane := range panes {
		lines = append(lines, rule(start, end, pane, width))
		for _, line := range pane.Body[:min(len(pane.Body), height)] {
			lines = append(lines, row(line))
		}
		start, end = "├", "┤"
	}
	for len(lines) < height-1 {
		lines = append(lines, row(nil))
	}
	return append(lines[:height-1], rule("╰", "╯", Pane{}, width))
}

func rule(start, end string, pane Pane, width int) Line {
	padded := func(line Line, width int) Line {
		if line = line.Truncate(width - 2); len(line) == 0 {
			return nil
		}
		return Cat(Space(1), line, Space(1))
	}
	inner := width - 4
	info := padded(pane.Info, max(inner/2, inner-pane.Title.Width()-3))
	title := padded(pane.Title, inner-info.Width())
	fill := strings.Repeat("─", max(inner-title.Width()-info.Width(), 0))
	return Cat(Border.Text(start+"─"), title, Border.Text(fill), info, Border.Text("─"+end))
}

// Center sets lines in the middle of an area.
func Center(width, height int, lines ...Line) []Line {
	centered := make([]Line, max(height, len(lines)))
	top := (len(centered) - len(lines)) / 2
	for i, line := range lines {
		centered[top+i] = Cat(Space((width-line.Width())/2), line)
	}
	return centered
}

// Clip keeps at most height lines, and says so if there were more.
func Clip(lines []Line, height int, more string) []Line {
	if len(lines) <= height {
		return lines
	}
	if height <= 0 {
		return nil
	}
	return append(lines[:height-1:height-1], Dim.Text("… "+more))
}
