package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// A Rewriter changes the values of a stream by editing only the text that
// spells them. Comments, order, quotes, indentation, line ends and the encoding
// stay as they are.
type Rewriter struct {
	// KeyOrder lists the keys that come first in a new map. The others follow in alphabetical order.
	KeyOrder []string
}

// A Date is a string that a Rewriter writes without quotes in YAML.
type Date string

func (e Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Rewrite gives each document the value that change returns for it. change must
// not modify the value that it gets. The result is decoded again, and is an
// error unless it holds exactly the values that were asked for.
func (r Rewriter) Rewrite(data []byte, change func(Document) any) ([]byte, error) {
	documents, err := DecodeAll(data)
	if err != nil {
		return nil, err
	}
	wanted := make([]any, len(documents))
	for i, document := range documents {
		wanted[i] = change(document)
	}
	// A block scalar would swallow a comment below it that is indented far enough. Quotes never do.
	rewritten, err := r.attempt(data, documents, wanted, true)
	if err != nil {
		rewritten, err = r.attempt(data, documents, wanted, false)
	}
	return rewritten, err
}

// Lines returns those of a file in UTF-8, each ended by a line feed.
func Lines(data []byte) []string { return slices.Collect(strings.Lines(toUTF8(data))) }

// DecodeAll returns the documents of a stream, or its first fault.
func DecodeAll(data []byte) ([]Document, error) {
	var decoder Decoder
	var all []Document
	for _, text := range Split(data) {
		documents, errs := decoder.Decode(text)
		if errs != nil {
			return nil, errs[0]
		}
		all = append(all, documents...)
	}
	return all, nil
}

func (r Rewriter) attempt(data []byte, documents []Document, wanted []any, blockScalars bool) ([]byte, error) {
	stream := toUTF8(data)
	starts := lineStarts(stream)
	var splices []splice
	failure := errors.New("the text cannot be edited without changing other values")
	for i, document := range documents {
		if sameValue(document.Value, wanted[i]) {
			continue
		}
		e, err := newEditor(document.source, speller{keyOrder: r.KeyOrder, blockScalars: blockScalars})
		if err != nil {
			return nil, err
		}
		e.value(slot{node: e.root, column: -1, after: -1}, document.Value, wanted[i])
		start := starts[document.source.line-1]
		start += strings.Index(stream[start:], document.source.text)
		for _, s := range e.splices {
			splices = append(splices, splice{start + s.from, start + s.to, s.text})
		}
		if e.anchor != nil {
			failure = Error{Line: document.source.line + e.anchor.Line - 1, Cause: "the value is shared with other places through a YAML anchor, and they would change too"}
		}
	}
	rewritten, err := applySplices(data, starts, splices)
	if err != nil {
		return nil, err
	}
	again, err := DecodeAll(rewritten)
	if err != nil || !slices.EqualFunc(again, wanted, func(d Document, value any) bool { return sameValue(d.Value, value) }) {
		return nil, failure
	}
	return rewritten, nil
}

func sameValue(a, b any) bool { return canonical(a) == canonical(b) }

func canonical(value any) string {
	// Decoded values always encode.
	text, _ := json.Marshal(value)
	return string(text)
}

// A splice replaces the bytes between two offsets. Its text ends lines with line feeds.
type splice struct {
	from, to int
	text     string
}

// lineStarts gives the offset of each line, whichever way lines are ended, and of the end of the last line break.
func lineStarts(text string) []int {
	starts := []int{0}
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' && !strings.HasPrefix(text[i:], "\r\n") {
			starts = append(starts, i+1)
		}
	}
	return starts
}

// applySplices carries splices of the normalised stream, whose lines begin at
// starts, over to the bytes of the file. A place has the same line and column in both.
func applySplices(data []byte, starts []int, splices []splice) ([]byte, error) {
	encoding := unicode.UTF8
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	decoded, err := encoding.NewDecoder().Bytes(data)
	if back, _ := encoding.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(back, data) {
		return nil, errors.New("the file has bytes that are neither UTF-8 nor UTF-16")
	}
	text, hasMark := strings.CutPrefix(string(decoded), byteOrderMark)
	fileStarts := lineStarts(text)
	locate := func(offset int) int {
		line, exact := slices.BinarySearch(starts, offset)
		if !exact {
			line--
		}
		if line >= len(fileStarts) {
			return len(text)
		}
		return fileStarts[line] + offset - starts[line]
	}
	lineEnd := "\n"
	if len(fileStarts) > 1 {
		first := text[:fileStarts[1]]
		lineEnd = first[len(strings.TrimRight(first, "\r\n")):]
	}

	var out strings.Builder
	if hasMark {
		out.WriteString(byteOrderMark)
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	done := 0
	for _, s := range splices {
		out.WriteString(text[done:max(done, locate(s.from))])
		out.WriteString(strings.ReplaceAll(s.text, "\n", lineEnd))
		done = max(done, locate(s.to))
	}
	out.WriteString(text[done:])
	return encoding.NewEncoder().Bytes([]byte(out.String()))
}
