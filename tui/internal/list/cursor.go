package list

// A cursor is a selection and the window around it. It draws nothing.
type cursor struct {
	// index is the selected row, and offset the first visible one.
	index, offset int
	rows, height  int
}

// move goes by some rows, and scrolls no more than it must.
func (c *cursor) move(distance int) {
	c.index = max(min(c.index+distance, c.rows-1), 0)
	c.offset = min(max(c.offset, c.index-c.height+1), c.index)
	c.offset = max(min(c.offset, c.rows-c.height), 0)
}

// follow goes to where the selected row now is, and keeps it on the same line of
// the screen if scrolling can.
func (c *cursor) follow(index, rows int) {
	c.offset += index - c.index
	c.index, c.rows = index, rows
	c.move(0)
}

func (c *cursor) resize(height int) {
	c.height = max(height, 1)
	c.move(0)
}

// end is the row after the last visible one.
func (c *cursor) end() int { return min(c.offset+c.height, c.rows) }
