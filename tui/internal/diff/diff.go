// Package diff compares two texts by line and by word, and draws the result.
package diff

import (
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Diff is two texts, aligned.
type Diff struct {
	rows []row
	// older and newer are set for YAML, whose hunks show their paths.
	older, newer Outline
}

// A row pairs an older line with a newer one. One of them may be absent.
type row struct {
	older, newer side
	changed      bool
}

type side struct {
	// number counts from 1, and is 0 for an absent line.
	number int
	text   string
}

// Texts compares two texts.
func Texts(older, newer string) *Diff {
	a, b := lines(older), lines(newer)
	at := func(lines []string, i, end int) side {
		if i >= end {
			return side{}
		}
		return side{i + 1, lines[i]}
	}
	d := &Diff{}
	i, j := 0, 0
	end := lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}
	for _, edit := range append(lcs.DiffLines(a, b), end) {
		for ; i < edit.Start; i, j = i+1, j+1 {
			d.rows = append(d.rows, row{older: side{i + 1, a[i]}, newer: side{j + 1, b[j]}})
		}
		for ; i < edit.End || j < edit.ReplEnd; i, j = i+1, j+1 {
			d.rows = append(d.rows, row{at(a, i, edit.End), at(b, j, edit.ReplEnd), true})
		}
		i, j = edit.End, edit.ReplEnd
	}
	return d
}

// YAML compares two YAML documents.
func YAML(older, newer Outline) *Diff {
	d := Texts(older.Text, newer.Text)
	d.older, d.newer = older, newer
	return d
}

// Empty reports whether no line differs.
func (d *Diff) Empty() bool {
	return !slices.ContainsFunc(d.rows, func(r row) bool { return r.changed })
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// hunks returns the runs of rows that lie within context rows of a change.
func (d *Diff) hunks(context int) [][]row {
	var hunks [][]row
	start, end := 0, -1
	for i, r := range d.rows {
		if !r.changed {
			continue
		}
		if from := max(i-context, 0); from > end {
			start, hunks = from, append(hunks, nil)
		}
		end = min(i+context+1, len(d.rows))
		hunks[len(hunks)-1] = d.rows[start:end]
	}
	return hunks
}

// path says where in the object a hunk's changes are.
func (d *Diff) path(hunk []row) string {
	var paths [][]string
	for _, r := range hunk {
		if r.changed && r.older.number > 0 {
			paths = append(paths, d.older.path(r.older.number))
		}
		if r.changed && r.newer.number > 0 {
			paths = append(paths, d.newer.path(r.newer.number))
		}
	}
	common := paths[0]
	for _, path := range paths {
		n := 0
		for n < min(len(common), len(path)) && common[n] == path[n] {
			n++
		}
		common = common[:n]
	}
	return strings.Join(common, "")
}

// A piece is a part of a line that is either changed or not.
type piece struct {
	text    string
	changed bool
}

// words finds what changed within a pair of lines. Lines with little in common
// get no highlights, which would only be noise.
func words(r row) (older, newer []piece) {
	wholeOlder, wholeNewer := []piece{{text: r.older.text}}, []piece{{text: r.newer.text}}
	if !r.changed || r.older.number == 0 || r.newer.number == 0 {
		return wholeOlder, wholeNewer
	}
	a, b := tokens(r.older.text), tokens(r.newer.text)
	i, shared := 0, 0
	end := lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}
	for _, edit := range append(lcs.DiffLines(a, b), end) {
		same := piece{text: strings.Join(a[i:edit.Start], "")}
		shared += len(strings.TrimSpace(same.text))
		older = append(older, same, piece{strings.Join(a[edit.Start:edit.End], ""), true})
		newer = append(newer, same, piece{strings.Join(b[edit.ReplStart:edit.ReplEnd], ""), true})
		i = edit.End
	}
	if shorter := min(len(strings.TrimSpace(r.older.text)), len(strings.TrimSpace(r.newer.text))); shared*4 < shorter {
		return wholeOlder, wholeNewer
	}
	return older, newer
}

// tokens splits text into words and single other characters.
func tokens(text string) []string {
	var tokens []string
	start, inWord := 0, false
	for i, r := range text {
		isWord := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
		if i > 0 && (!isWord || !inWord) {
			tokens, start = append(tokens, text[start:i]), i
		}
		inWord = isWord
	}
	return append(tokens, text[start:])
}
