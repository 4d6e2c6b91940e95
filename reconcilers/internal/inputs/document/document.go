// Package document decodes streams of YAML and JSON to the values that kubectl
// would send for them. Its errors give a line and never quote a value, which
// could be a Secret's.
package document

import (
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on input.
const (
	// MaxSize bounds the bytes of one document, which may be a List.
	MaxSize = 32 << 20
	// MaxDocuments bounds the documents of an input, each of which costs far more memory than its text.
	// Split and Decode stop at one more, for the caller to refuse.
	MaxDocuments = 200_000
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 200
	// MaxExpansion bounds the bytes that aliases add to all documents together.
	MaxExpansion = 32 << 20
	// valueCost is what a value counts for besides its text.
	valueCost = 32
)

const byteOrderMark = "\ufeff"

// An Error is a fault at a line of a stream.
type Error struct {
	Line  int
	Cause string
	// IsLimit is set if the text may be valid, but is past a limit.
	IsLimit bool
}

// A Text is the part of a stream between two document markers.
type Text struct {
	text string
	// line is the number of its first line in the stream.
	line int
}

// A Document is a decoded value: map[string]any, []any, string, bool, int64 or float64.
type Document struct {
	Value any
	// Line is where the value starts.
	Line int
	// ItemLines are where the entries of its field "items" start.
	ItemLines []int

	source Text
}

// Split cuts a stream into texts that can be decoded independently. It accepts
// UTF-8, and UTF-16 with a byte order mark.
func Split(data []byte) []Text {
	stream := toUTF8(data)
	var texts []Text
	start, startLine, offset, number := 0, 1, 0, 0
	hasContent := false
	cut := func(end, next, nextLine int) {
		if hasContent {
			texts = append(texts, Text{stream[start:end], startLine})
		}
		start, startLine, hasContent = next, nextLine, false
	}
	for whole := range strings.Lines(stream) {
		if len(texts) > MaxDocuments {
			return texts
		}
		number++
		end := offset + len(whole)
		// Files that were joined keep their marks.
		line := strings.TrimPrefix(whole, byteOrderMark)
		if isMarker(line, "---") || isMarker(line, "...") {
			cut(offset, offset, number)
			if isBlank(line[len("---"):]) {
				line = ""
			}
		}
		switch {
		case hasContent:
		case isBlank(line) || strings.HasPrefix(line, "%YAML"):
			cut(offset, end, number+1)
		default:
			start, hasContent = end-len(line), true
		}
		offset = end
	}
	cut(offset, offset, number)
	return texts
}

func isMarker(line, marker string) bool {
	rest, ok := strings.CutPrefix(line, marker)
	return ok && (rest == "" || strings.ContainsRune(" \t\r\n", rune(rest[0])))
}

func isBlank(line string) bool {
	line = strings.TrimLeft(line, " \t\r\n")
	return line == "" || line[0] == '#'
}

// toUTF8 returns the text with every line ended by a line feed. kubectl ends the
// last line too, which makes a difference to a block scalar.
func toUTF8(data []byte) string {
	var decoded strings.Builder
	decoded.Grow(len(data))
	// The decoder replaces what it cannot read, so it does not fail.
	decoder := transform.NewWriter(&decoded, unicode.BOMOverride(transform.Nop))
	_, _ = decoder.Write(data)
	_ = decoder.Close()
	// DOS ends a file with Ctrl-Z.
	text := strings.TrimSuffix(decoded.String(), "\x1a")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// A Decoder decodes texts, and may do so concurrently. The zero value is ready.
type Decoder struct {
	// LastKeyWins accepts a key that is given twice with different values. With
	// the same value, it is always accepted.
	LastKeyWins bool

	expanded atomic.Int64
}

// Decode returns the documents of a text, which are several only in a stream of JSON.
func (d *Decoder) Decode(text Text) ([]Document, []Error) {
	if len(text.text) > MaxSize {
		return nil, []Error{pastLimit(text.line, "the document is larger than the limit of %d MiB", MaxSize>>20)}
	}
	if !strings.HasPrefix(strings.TrimSpace(text.text), "{") {
		if document, ok := decodeSimple(text); ok {
			return []Document{document}, nil
		}
		return d.decodeYAML(text)
	}
	documents, jsonErrs := d.decodeJSON(text)
	if jsonErrs == nil {
		return documents, nil
	}
	// YAML's flow style starts with a brace too.
	if document, ok := decodeSimple(text); ok {
		return []Document{document}, nil
	}
	documents, errs := d.decodeYAML(text)
	if errs != nil && looksLikeJSON(text.text) {
		return nil, jsonErrs
	}
	return documents, errs
}

// lineAt gives the line of a byte of the text.
func (t Text) lineAt(offset int) int {
	return t.line + strings.Count(t.text[:min(offset, len(t.text))], "\n")
}

func pastLimit(line int, format string, limit int) Error {
	return Error{Line: line, Cause: fmt.Sprintf(format, limit), IsLimit: true}
}

func tooDeep(line int) Error {
	return pastLimit(line, "the nesting is deeper than the limit of %d levels", MaxDepth)
}
