package document

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// This file finds where a node's text begins and ends. The parser tells only the line and column of its start.

// A layout is the text of one document, with its tree.
type layout struct {
	text string
	root *yaml.Node
	// lines holds the offset of each line, as the parser counts them.
	lines []int
	// last is the latest position that was looked up, from which the next on the same line is counted.
	last struct{ line, column, offset int }
}

func newLayout(source Text, isJSON bool) (*layout, error) {
	parsed := source.text
	if isJSON {
		// YAML has no surrogate pairs. Another escape of the same length leaves all positions as they are.
		parsed = strings.NewReplacer(`\\`, `\\`, `\ud`, `\u0`, `\uD`, `\u0`).Replace(parsed)
	}
	root, err := parse(parsed)
	if err != nil {
		return nil, syntaxError(source, err)
	}
	l := &layout{text: source.text, root: root, lines: []int{0}}
	for i, r := range l.text {
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			l.lines = append(l.lines, i+utf8.RuneLen(r))
		}
	}
	return l, nil
}

// A slot is the place of a value: after a key, after a dash, or in a flow list.
type slot struct {
	// key is nil for an item of a list.
	key, node *yaml.Node
	// from is where the key, the dash or the item begins.
	from int
	// after is the offset past the colon or the dash; -1 if there is neither.
	after int
	// column is that of the key or the dash.
	column int
	inFlow bool
}

// at is 0 past the end of the text.
func (l *layout) at(offset int) byte {
	if offset >= len(l.text) {
		return 0
	}
	return l.text[offset]
}

func (l *layout) lineStart(offset int) int { return strings.LastIndexByte(l.text[:offset], '\n') + 1 }

// lineEnd is the offset of the next line feed.
func (l *layout) lineEnd(offset int) int {
	if length := strings.IndexByte(l.text[offset:], '\n'); length >= 0 {
		return offset + length
	}
	return len(l.text)
}

func (l *layout) column(offset int) int { return offset - l.lineStart(offset) }

// startsLine reports whether only indentation comes before an offset.
func (l *layout) startsLine(offset int) bool {
	before := strings.TrimRight(l.text[:offset], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// indentation is that of the line which holds an offset.
func (l *layout) indentation(offset int) string {
	start := l.lineStart(offset)
	return l.text[start:l.skip(start, " \t")]
}

func (l *layout) skip(offset int, characters string) int {
	return len(l.text) - len(strings.TrimLeft(l.text[offset:], characters))
}

// nextToken passes over white space and comments.
func (l *layout) nextToken(offset int) int {
	for offset = l.skip(offset, " \t\n"); l.at(offset) == '#'; {
		offset = l.skip(l.lineEnd(offset), " \t\n")
	}
	return offset
}

// start is where a node begins, with its anchor and its tag.
func (l *layout) start(node *yaml.Node) int {
	if l.last.line != node.Line || l.last.column > node.Column {
		l.last.line, l.last.column, l.last.offset = node.Line, 1, l.lines[min(node.Line, len(l.lines))-1]
	}
	for ; l.last.column < node.Column; l.last.column++ {
		_, size := utf8.DecodeRuneInString(l.text[l.last.offset:])
		l.last.offset += size
	}
	return l.last.offset
}

// content is where a node's own text begins, past its anchor and its tag.
func (l *layout) content(node *yaml.Node) int {
	if isBlock(node) && node.Kind == yaml.MappingNode {
		return l.start(node.Content[0])
	}
	offset := l.start(node)
	for l.at(offset) == '&' || l.at(offset) == '!' {
		offset += strings.IndexAny(l.text[offset:]+" ", " \t\n")
		if isEmpty(node) {
			break
		}
		offset = l.nextToken(offset)
	}
	return offset
}

func isCollection(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode
}

func isBlock(node *yaml.Node) bool { return isCollection(node) && node.Style&yaml.FlowStyle == 0 }

func isBlockScalar(node *yaml.Node) bool { return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// isEmpty reports whether a node is a null that has no text at all.
func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0
}

// slots lists the places of a collection's values.
func (l *layout) slots(node *yaml.Node) []slot {
	var slots []slot
	block, next, column := isBlock(node), l.content(node), 0
	if block {
		column = l.column(next)
	}
	for i := 0; i < len(node.Content); i++ {
		s := slot{node: node.Content[i], after: -1, column: column, inFlow: !block}
		switch {
		case node.Kind == yaml.MappingNode:
			i++
			s.key, s.node, s.from = s.node, node.Content[i], l.start(s.node)
			s.after = min(l.nextToken(l.end(slot{node: s.key, after: s.from}))+1, len(l.text))
		case block:
			s.from = l.nextToken(next)
			s.after = min(s.from+1, len(l.text))
			next = l.end(s)
		default:
			s.from = l.start(s.node)
		}
		slots = append(slots, s)
	}
	return slots
}

// end is the offset past the last character of a slot's value.
func (l *layout) end(s slot) int {
	node := s.node
	if isEmpty(node) && node.Anchor == "" && node.Style == 0 {
		return max(s.after, 0)
	}
	offset := l.content(node)
	switch {
	case node.Kind == yaml.AliasNode:
		offset += len("*") + len(node.Value)
	case isCollection(node):
		offset = l.collectionEnd(node, offset)
	case isBlockScalar(node):
		offset = l.blockScalarEnd(s, offset)
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		offset = l.quotedEnd(offset)
	default:
		// A plain scalar may be folded over several lines.
		for word := range strings.FieldsFuncSeq(node.Value, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }) {
			offset = min(l.skip(offset, " \t\n")+len(word), len(l.text))
		}
	}
	return min(offset, len(l.text))
}

func (l *layout) collectionEnd(node *yaml.Node, start int) int {
	offset := start + 1
	if slots := l.slots(node); len(slots) > 0 {
		offset = l.end(slots[len(slots)-1])
	}
	// A pair in a flow list, as in [a: b], is a map without brackets.
	if hasBrackets := l.at(start) == '{' || l.at(start) == '['; isBlock(node) || !hasBrackets {
		return offset
	}
	if offset = l.nextToken(offset); l.at(offset) == ',' {
		offset = l.nextToken(offset + 1)
	}
	return offset + 1
}

func (l *layout) quotedEnd(start int) int {
	quote := l.at(start)
	for i := start + 1; i < len(l.text); i++ {
		isEscape := quote == '"' && l.at(i) == '\\' || quote == '\'' && strings.HasPrefix(l.text[i:], "''")
		if isEscape {
			i++
		} else if l.at(i) == quote {
			return i + 1
		}
	}
	return len(l.text)
}

// blockScalarEnd is the end of the scalar's last line. Blank lines at the end count only under a "+" in the header.
func (l *layout) blockScalarEnd(s slot, header int) int {
	end, indent := l.lineEnd(header), l.blockScalarIndent(s, header)
	keepsBlankLines := strings.Contains(l.text[header:l.headerEnd(header)], "+")
	for line := end + 1; line < len(l.text); line = l.lineEnd(line) + 1 {
		first := l.skip(line, " ")
		switch isBlank := l.at(first) == '\n' && first-line <= indent; {
		case isBlank && !keepsBlankLines:
		case !isBlank && first-line < indent:
			return end
		default:
			end = l.lineEnd(line)
		}
	}
	return end
}

// blockScalarIndent is given by a digit in the header, or else by the first line that is not blank.
func (l *layout) blockScalarIndent(s slot, header int) int {
	if digit := strings.Trim(l.text[header:l.headerEnd(header)], "|>+-"); digit != "" {
		return max(s.column, 0) + int(digit[0]-'0')
	}
	return max(l.column(l.skip(l.lineEnd(header), " \n")), s.column+1)
}

func (l *layout) headerEnd(header int) int { return l.skip(header+1, "+-0123456789") }
