package ui

import (
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A Role says what text means. The theme decides how it looks.
type Role uint8

// The roles.
const (
	Plain Role = iota
	Strong
	Dim
	Border
	Accent
	Heading
	Key
	Good
	Warn
	Bad
	Alarm
	Who
	roles
)

// A Tint is a background.
type Tint uint8

// The tints.
const (
	NoTint Tint = iota
	Selected
	Removed
	RemovedWord
	Added
	AddedWord
	Match
	Badge
	tints
)

// Background is what is known of the terminal's own colour.
type Background uint8

// The backgrounds. A terminal need not answer when asked.
const (
	Unknown Background = iota
	Dark
	Light
)

// A Theme turns lines into terminal output.
type Theme struct{ styles [roles][tints]string }

// NewTheme suits a terminal's background and its range of colours.
func NewTheme(background Background, profile colorprofile.Profile) *Theme {
	theme := &Theme{}
	for role := range roles {
		for tint := range tints {
			var style ansi.Style
			if role == Strong || role == Heading || role == Key || role == Alarm || tint == Badge {
				style = style.Bold()
			}
			if background == Unknown || profile < colorprofile.ANSI256 {
				style = basicStyle(style, role, tint, profile >= colorprofile.ANSI)
			} else {
				style = paletteFor(background).style(style, role, tint, profile)
			}
			if len(style) > 0 {
				theme.styles[role][tint] = style.String()
			}
		}
	}
	return theme
}

// Render returns the lines with their escape sequences.
func (t *Theme) Render(lines []Line) string {
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		current := ""
		for _, s := range line {
			if style := t.styles[s.role][s.tint]; style != current {
				if current != "" {
					out.WriteString(ansi.ResetStyle)
				}
				out.WriteString(style)
				current = style
			}
			out.WriteString(s.text)
		}
		if current != "" {
			out.WriteString(ansi.ResetStyle)
		}
	}
	return out.String()
}

// basicStyle uses only attributes and the terminal's own sixteen colours, which
// its user has chosen to be readable on any background.
func basicStyle(style ansi.Style, role Role, tint Tint, colored bool) ansi.Style {
	switch tint {
	case Selected, Match, Badge:
		return style.Reverse(true)
	case RemovedWord, AddedWord:
		style = style.Bold().Underline(true)
	case NoTint, Removed, Added, tints:
	}
	if role == Dim || role == Border {
		return style.Faint()
	}
	colors := [roles]ansi.Color{
		Accent: ansi.Cyan, Heading: ansi.Cyan, Key: ansi.Cyan,
		Good: ansi.Green, Warn: ansi.Yellow, Bad: ansi.Red, Alarm: ansi.Red, Who: ansi.Magenta,
	}
	if colored && colors[role] != nil {
		return style.ForegroundColor(colors[role])
	}
	return style
}

// A shade names its 256-colour form, since the nearest match of a tint is grey.
type shade struct {
	rgb     uint32
	indexed ansi.IndexedColor
}

func (s shade) color(profile colorprofile.Profile) ansi.Color {
	if profile < colorprofile.TrueColor {
		return s.indexed
	}
	return ansi.RGBColor{R: uint8(s.rgb >> 16 & 0xff), G: uint8(s.rgb >> 8 & 0xff), B: uint8(s.rgb & 0xff)}
}

type palette struct {
	text    [roles]shade
	back    [tints]shade
	onWord  shade
	onBadge shade
}

func paletteFor(background Background) palette {
	if background == Light {
		blue, red := shade{0x0b5cc4, 26}, shade{0xb81d2a, 124}
		return palette{
			text: [roles]shade{
				Dim: {0x646c76, 242}, Border: {0xb4bcc6, 249}, Accent: blue, Heading: blue, Key: blue,
				Good: {0x14702f, 22}, Warn: {0x8f5c00, 94}, Bad: red, Alarm: red, Who: {0x7a40d0, 91},
			},
			back: [tints]shade{
				Selected: {0xdbe9fb, 189}, Removed: {0xffebe9, 224}, RemovedWord: {0xffb9b6, 217},
				Added: {0xe2fbe8, 194}, AddedWord: {0xa3eab5, 157}, Match: {0xffe27a, 221}, Badge: blue,
			},
			onWord: shade{0x14181d, 16}, onBadge: shade{0xffffff, 231},
		}
	}
	blue, red := shade{0x6cb6ff, 75}, shade{0xff8b84, 210}
	return palette{
		text: [roles]shade{
			Dim: {0x8f9aa8, 246}, Border: {0x48525f, 240}, Accent: blue, Heading: blue, Key: blue,
			Good: {0x72d689, 114}, Warn: {0xf0bd5a, 221}, Bad: red, Alarm: red, Who: {0xd2a8ff, 183},
		},
		back: [tints]shade{
			Selected: {0x243a57, 237}, Removed: {0x3a1d22, 235}, RemovedWord: {0x8c2f34, 88},
			Added: {0x17301f, 235}, AddedWord: {0x226b38, 22}, Match: {0x7d6212, 94}, Badge: blue,
		},
		onWord: shade{0xffffff, 231}, onBadge: shade{0x0d1117, 16},
	}
}

func (p palette) style(style ansi.Style, role Role, tint Tint, profile colorprofile.Profile) ansi.Style {
	text := p.text[role]
	switch tint {
	case RemovedWord, AddedWord, Match:
		text = p.onWord
	case Badge:
		text = p.onBadge
	case NoTint, Selected, Removed, Added, tints:
	}
	if text != (shade{}) {
		style = style.ForegroundColor(text.color(profile))
	}
	if tint != NoTint {
		style = style.BackgroundColor(p.back[tint].color(profile))
	}
	return style
}
