//go:build unix

package main

import (
	"fmt"
	"html"
	"image/color"
	"slices"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
)

// Sizes in pixels. Most monospaced fonts are 0.6 times as wide as their size.
const (
	fontSize, cellWidth, cellHeight, baseline, margin = 15, 9, 20, 15, 14

	fonts = "ui-monospace,SFMono-Regular,Menlo,'DejaVu Sans Mono',Consolas,monospace"
)

// frames holds the frame's characters as paths from a cell's centre. Drawn by a
// font, they would have gaps between them.
var frames = map[string]string{
	"─": "m-4.5 0h9", "│": "m0-10v20", "├": "h4.5m-4.5-10v20", "┤": "h-4.5m4.5-10v20",
	"╭": "m0 10v-5.5q0-4.5 4.5-4.5", "╮": "m0 10v-5.5q0-4.5-4.5-4.5",
	"╰": "m0-10v5.5q0 4.5 4.5 4.5", "╯": "m0-10v5.5q0 4.5-4.5 4.5",
}

type look struct {
	foreground, background string
	bold, faint, underline bool
}

// A run is neighbouring cells that look alike: a word, a rule, or one other
// character. Each is placed by itself, so no font can shift the columns.
type run struct {
	look

	x, width int
	first    string
	text     string
}

func drawSVG(e *vt.Emulator) string {
	var backgrounds, texts strings.Builder
	paper := hex(e.BackgroundColor())
	for y := range e.Height() {
		top := y * cellHeight
		for _, r := range runs(e, y, func(r run, next *uv.Cell) bool { return r.background == lookOf(e, next).background }) {
			if r.background != paper {
				fmt.Fprintf(&backgrounds, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", r.x*cellWidth, top, r.width*cellWidth, cellHeight, r.background)
			}
		}
		for _, r := range runs(e, y, func(r run, next *uv.Cell) bool {
			return r.look == lookOf(e, next) && (r.first == "─" && next.Content == "─" || inWord(r.first) && inWord(next.Content))
		}) {
			texts.WriteString(r.draw(top))
		}
	}
	width, height := e.Width()*cellWidth+2*margin, e.Height()*cellHeight+2*margin
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="%[3]d %[3]d %[1]d %[2]d" font-family="%[4]s" font-size="%[5]d">
<rect x="%[3]d" y="%[3]d" width="%[1]d" height="%[2]d" rx="8" fill="%[6]s"/>
<g shape-rendering="crispEdges">
%[7]s</g>
%[8]s</svg>
`, width, height, -margin, fonts, fontSize, paper, backgrounds.String(), texts.String())
}

func runs(e *vt.Emulator, y int, continues func(run, *uv.Cell) bool) []run {
	var all []run
	for x := range e.Width() {
		cell := e.CellAt(x, y)
		if cell == nil || cell.Width == 0 {
			continue
		}
		if len(all) == 0 || !continues(all[len(all)-1], cell) {
			all = append(all, run{look: lookOf(e, cell), x: x, first: cell.Content})
		}
		last := &all[len(all)-1]
		last.text, last.width = last.text+cell.Content, last.width+cell.Width
	}
	return all
}

func inWord(cell string) bool { return len(cell) == 1 && cell != " " }

func (r run) draw(top int) string {
	if strings.TrimSpace(r.text) == "" {
		return ""
	}
	var attributes string
	if r.faint {
		attributes += ` opacity=".6"`
	}
	if path, isFrame := frames[r.first]; isFrame {
		if r.first == "─" {
			path = fmt.Sprintf("m-4.5 0h%d", r.width*cellWidth)
		}
		return fmt.Sprintf(`<path d="M%d.5 %d.5%s" fill="none" stroke="%s"%s/>`+"\n", r.x*cellWidth+cellWidth/2, top+cellHeight/2, path, r.foreground, attributes)
	}
	if r.bold {
		attributes += ` font-weight="bold"`
	}
	if r.underline {
		attributes += ` text-decoration="underline"`
	}
	return fmt.Sprintf(`<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
		r.x*cellWidth, top+baseline, r.width*cellWidth, r.foreground, attributes, html.EscapeString(r.text))
}

func lookOf(e *vt.Emulator, cell *uv.Cell) look {
	style := cell.Style
	l := look{
		foreground: hex(style.Fg, e.ForegroundColor()), background: hex(style.Bg, e.BackgroundColor()),
		bold: style.Attrs&uv.AttrBold != 0, faint: style.Attrs&uv.AttrFaint != 0, underline: style.Underline != uv.UnderlineNone,
	}
	if style.Attrs&uv.AttrReverse != 0 {
		l.foreground, l.background = l.background, l.foreground
	}
	return l
}

// hex spells the first colour that is set.
func hex(colors ...color.Color) string {
	r, g, b, _ := colors[slices.IndexFunc(colors, func(c color.Color) bool { return c != nil })].RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
