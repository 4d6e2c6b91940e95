package list

import "github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"

// A Column is shown if a row has something in it and there is room.
type Column struct {
	Title string
	// Min is how narrow the column gets before a spare one goes. At 0 its cells are never cut.
	Min int
	// Spare columns are left out on a narrow screen, the highest first.
	Spare int
	// Right aligns numbers. A Path that is too long loses its start.
	Right, Path bool
}

const gap = 2

// fit shares a width among columns whose widest cells are known.
func fit(columns []Column, widest []int, width int) []int {
	wanted, widths := make([]int, len(columns)), make([]int, len(columns))
	width += gap
	for i, column := range columns {
		if widest[i] == 0 {
			continue
		}
		// A title has room for the arrow that marks the order.
		wanted[i] = max(widest[i], len(column.Title)+1)
		widths[i] = wanted[i]
		if column.Min > 0 {
			widths[i] = min(wanted[i], column.Min)
		}
		width -= widths[i] + gap
	}
	for width < 0 {
		if spare := highest(len(columns), func(i int) int { return min(widths[i], 1) * columns[i].Spare }); spare >= 0 {
			width += widths[spare] + gap
			widths[spare], wanted[spare] = 0, 0
		} else if broadest := highest(len(columns), func(i int) int { return min(columns[i].Min, 1) * (widths[i] - 1) }); broadest >= 0 {
			width++
			widths[broadest]--
		} else {
			break
		}
	}
	for grew := true; grew; {
		grew = false
		for i := range widths {
			if width > 0 && widths[i] < wanted[i] {
				widths[i]++
				width--
				grew = true
			}
		}
	}
	return widths
}

// highest returns the index below n with the highest positive score, or -1.
func highest(n int, score func(int) int) int {
	best, bestScore := -1, 0
	for i := range n {
		if s := score(i); s > bestScore {
			best, bestScore = i, s
		}
	}
	return best
}

func drawRow(columns []Column, widths []int, cells []ui.Line) ui.Line {
	drawn := make([]ui.Line, len(cells))
	for i, cell := range cells {
		switch {
		case columns[i].Right:
			cell = ui.Cat(ui.Space(widths[i]-cell.Width()), cell)
		case columns[i].Path:
			cell = cell.TruncatePath(widths[i])
		}
		drawn[i] = cell.Fit(widths[i])
	}
	return ui.Join(ui.Space(gap), drawn...)
}
