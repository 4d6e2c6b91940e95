// Package list is a table whose selection stays put while its rows change. It
// draws only the visible rows, so a key costs the same for any number of them.
package list

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Table says how to show rows of one type.
type Table[R any] struct {
	Columns []Column
	Cells   func(R) []ui.Line
	// Same reports whether a row is the successor of the selected one.
	Same func(selected, row R) bool
	// Marked may be nil.
	Marked func(R) bool
}

// A List is a table with a selection.
type List[R any] struct {
	Order Order

	table  Table[R]
	motion screen.Motion
	rows   []R
	cursor cursor
	// widest only grows, so that columns do not jump about.
	widest []int
}

// New returns an empty list.
func New[R any](table Table[R], order string) *List[R] {
	return &List[R]{
		Order: Order{Column: order}, table: table, motion: screen.NewMotion(),
		cursor: cursor{height: 1}, widest: make([]int, len(table.Columns)),
	}
}

// Rows returns the rows.
func (l *List[R]) Rows() []R { return l.rows }

// SetRows replaces the rows. If the selected one is gone, its place is kept.
func (l *List[R]) SetRows(rows []R) {
	index := l.cursor.index
	if selected, ok := l.Selected(); ok {
		if at := slices.IndexFunc(rows, func(row R) bool { return l.table.Same(selected, row) }); at >= 0 {
			index = at
		}
	}
	l.rows = rows
	l.cursor.follow(index, len(rows))
}

// Selected returns the row under the cursor, if there are rows.
func (l *List[R]) Selected() (row R, ok bool) {
	if len(l.rows) == 0 {
		return row, false
	}
	return l.rows[l.cursor.index], true
}

// AtTop reports whether the first row is selected.
func (l *List[R]) AtTop() bool { return l.cursor.index == 0 }

// Top selects the first row.
func (l *List[R]) Top() { l.cursor.move(-l.cursor.index) }

// Down selects the next row.
func (l *List[R]) Down() { l.cursor.move(1) }

// Press moves the cursor, and reports whether the key is one that does.
func (l *List[R]) Press(msg tea.KeyPressMsg) bool {
	distance, moves := l.motion.Distance(msg, l.cursor.height)
	l.cursor.move(distance)
	return moves
}

// Split shares a height between the list and a pane below it. The list takes no
// more than it needs, and the pane goes on a small screen.
func (l *List[R]) Split(height int) (list, pane int) {
	const least = 5
	if height < 2*least+3 {
		return height, 0
	}
	list = min(max(len(l.rows)+2, least), height-max(height/3, least)-1)
	return list, height - list - 1
}

// Position is like "3/120".
func (l *List[R]) Position() ui.Line {
	if len(l.rows) == 0 {
		return nil
	}
	return ui.Dim.Textf("%d/%d", l.cursor.index+1, len(l.rows))
}

// View draws the titles and the visible rows, in exactly this height.
func (l *List[R]) View(width, height int) []ui.Line {
	const gutter = 2
	l.cursor.resize(height - 1)
	visible := l.rows[l.cursor.offset:l.cursor.end()]
	cells := make([][]ui.Line, len(visible))
	for i, row := range visible {
		cells[i] = l.table.Cells(row)
		for column, cell := range cells[i] {
			l.widest[column] = max(l.widest[column], cell.Width())
		}
	}
	widths := fit(l.table.Columns, l.widest, width-gutter)

	lines := make([]ui.Line, l.cursor.height+1)
	lines[0] = ui.Cat(ui.Space(gutter), drawRow(l.table.Columns, widths, l.titles()))
	for i, row := range visible {
		pointer, mark := ui.Space(1), ui.Space(1)
		if l.table.Marked != nil && l.table.Marked(row) {
			mark = ui.Key.Text("*")
		}
		selected := l.cursor.offset+i == l.cursor.index
		if selected {
			pointer = ui.Key.Text("›")
		}
		lines[i+1] = ui.Cat(pointer, mark, drawRow(l.table.Columns, widths, cells[i]))
		if selected {
			lines[i+1] = lines[i+1].Fit(width).On(ui.Selected)
		}
	}
	return lines
}

func (l *List[R]) titles() []ui.Line {
	titles := make([]ui.Line, len(l.table.Columns))
	for i, column := range l.table.Columns {
		switch {
		case column.Title != l.Order.Column:
			titles[i] = ui.Dim.Text(column.Title)
		case l.Order.Reversed:
			titles[i] = ui.Accent.Text(column.Title + "↑")
		default:
			titles[i] = ui.Accent.Text(column.Title + "↓")
		}
	}
	return titles
}
