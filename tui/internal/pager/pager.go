// Package pager scrolls and searches a text.
package pager

import (
	"regexp"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Pager is a window on some lines.
type Pager struct {
	Next, Previous key.Binding

	motion         screen.Motion
	lines          []ui.Line
	offset, height int
	// stops are where Next goes when nothing is searched for.
	stops []int

	query   string
	pattern *regexp.Regexp
	matches []int
	// target is the last line jumped to. Near the end it cannot be the first visible one.
	target int
}

// New returns an empty pager.
func New() *Pager {
	return &Pager{
		Next: screen.Bind("n", "next match", "n"), Previous: screen.Bind("N", "previous match", "N"),
		motion: screen.NewMotion(), height: 1, target: -1,
	}
}

// SetLines replaces the text and keeps the position.
func (p *Pager) SetLines(lines []ui.Line, stops ...int) {
	p.lines, p.stops = lines, stops
	p.search()
}

// Top goes to the start.
func (p *Pager) Top() { p.offset, p.target = 0, -1 }

// Searches implements screen.Searcher.
func (p *Pager) Searches() {}

// Filter returns the text that is searched for.
func (p *Pager) Filter() string { return p.query }

// SetFilter searches for a text, ignoring case, and goes to the next match.
func (p *Pager) SetFilter(text string) tea.Cmd {
	p.query, p.pattern = text, nil
	if text != "" {
		// Only invalid UTF-8 fails to compile, and no line holds any.
		p.pattern, _ = regexp.Compile("(?i)" + regexp.QuoteMeta(text))
	}
	p.search()
	if len(p.matches) > 0 {
		p.target = p.offset - 1
		p.jump(1)
	}
	return nil
}

func (p *Pager) search() {
	p.matches = nil
	if p.pattern == nil {
		return
	}
	for i, line := range p.lines {
		if p.pattern.MatchString(line.String()) {
			p.matches = append(p.matches, i)
		}
	}
}

// Press scrolls, and reports whether the key is one that does.
func (p *Pager) Press(msg tea.KeyPressMsg) bool {
	distance, moves := p.motion.Distance(msg, p.height)
	switch {
	case moves:
		p.scrollTo(p.offset + distance)
		p.target = p.offset
	case key.Matches(msg, p.Next):
		p.jump(1)
	case key.Matches(msg, p.Previous):
		p.jump(-1)
	default:
		return false
	}
	return true
}

func (p *Pager) jump(direction int) {
	stops := p.stops
	if p.query != "" {
		stops = p.matches
	}
	if len(stops) == 0 {
		return
	}
	at, onStop := slices.BinarySearch(stops, p.target)
	if onStop || direction < 0 {
		at += direction
	}
	p.target = stops[(at+len(stops))%len(stops)]
	p.scrollTo(p.target)
}

func (p *Pager) scrollTo(offset int) {
	p.offset = max(min(offset, len(p.lines)-p.height), 0)
}

// View draws the visible lines.
func (p *Pager) View(height int) []ui.Line {
	p.height = max(height, 1)
	p.scrollTo(p.offset)
	visible := slices.Clone(p.lines[p.offset:min(p.offset+p.height, len(p.lines))])
	if p.pattern != nil {
		for i, line := range visible {
			for _, match := range p.pattern.FindAllStringIndex(line.String(), -1) {
				visible[i] = visible[i].Highlight(match[0], match[1], ui.Match)
			}
		}
	}
	return visible
}

// Position says what is searched for and, if not all of the text is visible,
// which part is. Call it after View.
func (p *Pager) Position() ui.Line {
	var search, window ui.Line
	if p.query != "" {
		search = ui.Cat(ui.Warn.Text("/"+p.query), ui.Dim.Textf(" (%d)", len(p.matches)))
	}
	if len(p.lines) > p.height {
		window = ui.Dim.Textf("%d-%d/%d", p.offset+1, p.offset+p.height, len(p.lines))
	}
	return ui.Dotted(search, window)
}
