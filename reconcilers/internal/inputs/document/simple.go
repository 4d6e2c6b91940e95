package document

import (
	"strings"
	"unicode/utf8"
)

// maxKey is how far YAML looks ahead for a key's colon, less a margin.
const maxKey = 1000

// A simpleParser reads the YAML that nearly all manifests are written in, many
// times as fast as the full parser: maps, lists, comments and scalars of every
// style. It gives up on anchors, tags and other rare forms, and on every fault.
// A property test holds it to the full parser's results.
type simpleParser struct {
	text string
	pos  int
	// lineStart is where the line of pos starts.
	lineStart int
	// column is that of the next key or dash; -1 at the end, and after giving up.
	column int
	gaveUp bool
	// joined is where the lines of a scalar are put together.
	joined []byte

	// inItems is set while the top-level field "items" is read.
	inItems   bool
	lines     lineCounter
	itemLines []int
}

func decodeSimple(text Text) (Document, bool) {
	if !hasOnlyPlainCharacters(text.text) || isMarker(text.text, "---") || isMarker(text.text, "...") {
		return Document{}, false
	}
	p := simpleParser{text: text.text, lines: lineCounter{text: text.text, line: text.line}}
	p.skipToContent()
	line := p.lines.advance(p.pos)
	var value any
	if p.peek(0) != '{' {
		value = p.mapping(0)
	} else if value = p.leaf(-1, 0); hasItems(value) {
		// Only the full parser tells the lines of a List's items in flow style.
		p.giveUp()
	}
	return Document{Value: value, Line: line, ItemLines: p.itemLines, source: text}, !p.gaveUp && p.column < 0
}

func hasItems(value any) bool {
	fields, _ := value.(map[string]any)
	return fields["items"] != nil
}

var isPlainASCII = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c < 0x7f || c == '\n' || c == '\t'
	}
	return table
}()

// hasOnlyPlainCharacters rules out control characters and YAML's other line breaks.
func hasOnlyPlainCharacters(text string) bool {
	for i := 0; i < len(text); i++ {
		if isPlainASCII[text[i]] {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r >= utf8.RuneError && r <= 0xffff {
			return false
		}
		i += size - 1
	}
	return true
}

func (p *simpleParser) giveUp() {
	p.gaveUp, p.pos, p.column = true, len(p.text), -1
}

// peek returns a byte at or after pos. The text ends in any number of line breaks.
func (p *simpleParser) peek(ahead int) byte {
	if p.pos+ahead < len(p.text) {
		return p.text[p.pos+ahead]
	}
	return '\n'
}

// atIndicator reports whether pos is at a character that white space follows.
func (p *simpleParser) atIndicator(c byte) bool {
	return p.peek(0) == c && (p.peek(1) == ' ' || p.peek(1) == '\n')
}

func (p *simpleParser) skipSpaces() { p.pos += indentOf(p.text[p.pos:]) }

// indentOf counts leading spaces. They are half of the text of a CRD.
func indentOf(text string) int {
	const eight = "        "
	n := 0
	for len(text) >= n+len(eight) && text[n:n+len(eight)] == eight {
		n += len(eight)
	}
	for n < len(text) && text[n] == ' ' {
		n++
	}
	return n
}

// atLineEnd skips spaces, and reports whether at most a comment is left of the line.
func (p *simpleParser) atLineEnd() bool {
	p.skipSpaces()
	return p.peek(0) == '\n' || p.peek(0) == '#' && (p.pos == p.lineStart || p.text[p.pos-1] == ' ')
}

// skipToContent skips blank lines and comments.
func (p *simpleParser) skipToContent() {
	for p.atLineEnd() {
		length := strings.IndexByte(p.text[p.pos:], '\n')
		if length < 0 {
			p.pos, p.column = len(p.text), -1
			return
		}
		p.pos += length + 1
		p.lineStart = p.pos
	}
	p.column = p.pos - p.lineStart
}

// node reads whatever starts at pos, in a block at the given column.
func (p *simpleParser) node(column, depth int) any {
	switch {
	case depth >= MaxDepth:
		p.giveUp()
		return nil
	case p.atIndicator('-'):
		return p.sequence(depth)
	case p.atKey():
		return p.mapping(depth)
	default:
		return p.leaf(column, depth)
	}
}

func (p *simpleParser) mapping(depth int) map[string]any {
	fields := map[string]any{}
	column := p.column
	for p.column == column && column >= 0 {
		name, ok := p.key(false)
		if _, repeated := fields[name]; !ok || repeated {
			p.giveUp()
			break
		}
		if depth == 0 {
			p.inItems = name == "items"
		}
		if !p.atLineEnd() {
			fields[name] = p.leaf(column, depth+1)
			continue
		}
		p.skipToContent()
		if p.column > column || p.column == column && p.atIndicator('-') {
			fields[name] = p.node(column, depth+1)
		} else {
			fields[name] = nil
		}
	}
	if p.column > column {
		p.giveUp()
	}
	return fields
}

func (p *simpleParser) sequence(depth int) []any {
	var items []any
	column := p.column
	for p.column == column && p.atIndicator('-') {
		p.pos++
		if p.skipToContent(); p.column <= column {
			p.giveUp()
			break
		}
		if p.inItems && depth == 1 {
			p.itemLines = append(p.itemLines, p.lines.advance(p.pos))
		}
		items = append(items, p.node(column, depth+1))
	}
	if p.column > column {
		p.giveUp()
	}
	return items
}

func (p *simpleParser) atKey() bool {
	ahead := *p
	ahead.scalarText(false)
	return ahead.atIndicator(':')
}

// key reads a key and its colon.
func (p *simpleParser) key(inFlow bool) (string, bool) {
	start := p.pos
	text, quoted := p.scalarText(inFlow)
	if !p.atIndicator(':') || p.pos-start > maxKey || p.lineStart > start || text == "<<" {
		return "", false
	}
	p.pos++
	if quoted {
		return text, true
	}
	if value, resolved := resolve(text); resolved {
		return keyName(value)
	}
	return text, true
}

// leaf reads a value that ends its line, in a block at the given column.
func (p *simpleParser) leaf(column, depth int) any {
	var value any
	switch p.peek(0) {
	case '|', '>':
		value = p.blockScalar(column)
		p.skipToContent()
		return value
	case '[', '{', '"', '\'':
		value = p.inline(depth)
	default:
		value = p.resolved(p.withContinuation(p.plain(false), column))
	}
	if !p.atLineEnd() {
		p.giveUp()
	}
	p.skipToContent()
	return value
}

// inline reads a value in flow style.
func (p *simpleParser) inline(depth int) any {
	switch c := p.peek(0); {
	case depth >= MaxDepth:
		p.giveUp()
		return nil
	case c == '[':
		items := []any{}
		p.flow(']', func() { items = append(items, p.inline(depth+1)) })
		return items
	case c == '{':
		fields := map[string]any{}
		p.flow('}', func() {
			name, ok := p.key(true)
			if _, repeated := fields[name]; !ok || repeated {
				p.giveUp()
			}
			p.skipSpaces()
			fields[name] = p.inline(depth + 1)
		})
		return fields
	}
	text, quoted := p.scalarText(true)
	if quoted {
		return text
	}
	return p.resolved(text)
}

func (p *simpleParser) resolved(text string) any {
	value, err := plainScalar(text)
	if err != nil {
		p.giveUp()
	}
	return value
}

// flow reads the entries between brackets.
func (p *simpleParser) flow(closing byte, entry func()) {
	p.pos++
	for p.skipToContent(); p.peek(0) != closing && !p.gaveUp; p.skipToContent() {
		entry()
		if p.skipToContent(); p.peek(0) == ',' {
			p.pos++
		} else if p.peek(0) != closing {
			p.giveUp()
		}
	}
	if !p.gaveUp {
		p.pos++
	}
}
