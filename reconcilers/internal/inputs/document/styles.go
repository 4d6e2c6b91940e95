package document

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// This file has the simple parser's scalars: plain, quoted, and in blocks.

// scalarText reads a quoted scalar, or a plain one as far as its first line goes.
func (p *simpleParser) scalarText(inFlow bool) (text string, quoted bool) {
	if c := p.peek(0); c == '"' || c == '\'' {
		return p.quoted(c), true
	}
	return p.plain(inFlow), false
}

func (p *simpleParser) plain(inFlow bool) string {
	switch c := p.peek(0); c {
	case ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`', '\n':
		p.giveUp()
	case '-', '?', ':':
		if p.atIndicator(c) || inFlow && c != '-' {
			p.giveUp()
		}
	}
	return p.restOfPlain(inFlow)
}

// mayEndPlain spares most characters of a plain scalar a closer look.
var mayEndPlain = [256]bool{':': true, ',': true, '?': true, '[': true, ']': true, '{': true, '}': true, '\n': true, '#': true, '\t': true}

// restOfPlain reads a plain scalar up to its end or that of the line.
func (p *simpleParser) restOfPlain(inFlow bool) string {
	start := p.pos
	for ; p.pos < len(p.text); p.pos++ {
		if c := p.text[p.pos]; c == '\t' {
			p.giveUp()
			return ""
		} else if mayEndPlain[c] && p.atPlainEnd(inFlow) {
			break
		}
	}
	return strings.TrimRight(p.text[start:p.pos], " ")
}

func (p *simpleParser) atPlainEnd(inFlow bool) bool {
	switch p.peek(0) {
	case ':':
		return p.atIndicator(':')
	case '\n', '#':
		return p.atLineEnd()
	default:
		return inFlow
	}
}

// withContinuation adds to the first line of a plain scalar those that are indented past column.
func (p *simpleParser) withContinuation(first string, column int) string {
	p.joined = p.joined[:0]
	for p.peek(0) == '\n' {
		pos, lineStart := p.pos, p.lineStart
		breaks := p.skipBreaks()
		if p.pos == len(p.text) || p.pos-p.lineStart <= column || p.peek(0) == '#' {
			p.pos, p.lineStart = pos, lineStart
			break
		}
		p.fold(breaks)
		p.joined = append(p.joined, p.restOfPlain(false)...)
	}
	return first + string(p.joined)
}

// skipBreaks skips line breaks and indentation, and counts the former.
func (p *simpleParser) skipBreaks() (breaks int) {
	for ; p.pos < len(p.text) && p.text[p.pos] == '\n'; breaks++ {
		p.pos++
		p.lineStart = p.pos
		p.skipSpaces()
	}
	return breaks
}

// fold joins two lines by a space, or by the empty lines between them.
func (p *simpleParser) fold(breaks int) {
	if breaks == 1 {
		p.joined = append(p.joined, ' ')
	}
	p.addBreaks(breaks - 1)
}

func (p *simpleParser) addBreaks(count int) {
	for range count {
		p.joined = append(p.joined, '\n')
	}
}

func (p *simpleParser) quoted(quote byte) string {
	p.joined = p.joined[:0]
	p.pos++
	for start := p.pos; p.pos < len(p.text); {
		switch c := p.text[p.pos]; {
		case c == '\'' && quote == c && p.peek(1) == c:
			p.joined = append(p.joined, p.text[start:p.pos+1]...)
			p.pos += 2
		case c == quote:
			p.pos++
			return string(p.joined) + p.text[start:p.pos-1]
		case c == '\\' && quote == '"':
			p.joined = append(p.joined, p.text[start:p.pos]...)
			p.escape()
		case c == '\n':
			p.joined = append(p.joined, strings.TrimRight(p.text[start:p.pos], " \t")...)
			p.fold(p.skipQuotedBreaks())
		default:
			p.pos++
			continue
		}
		start = p.pos
	}
	p.giveUp()
	return ""
}

func (p *simpleParser) skipQuotedBreaks() int {
	breaks := p.skipBreaks()
	if p.peek(0) == '\t' {
		p.giveUp()
	}
	return breaks
}

// escape reads what starts with a backslash.
func (p *simpleParser) escape() {
	p.pos++
	c := p.peek(0)
	if c == '\n' {
		p.addBreaks(p.skipQuotedBreaks() - 1)
		return
	}
	if known := strings.IndexByte(`ntr "\'`, c); known >= 0 {
		p.joined = append(p.joined, "\n\t\r \"\\'"[known])
		p.pos++
		return
	}
	// \x, \u and \U take 2, 4 and 8 digits.
	if size := strings.IndexByte("xuU", c); size >= 0 {
		end := min(p.pos+1+2<<size, len(p.text))
		if code, err := strconv.ParseUint(p.text[p.pos+1:end], 16, 31); err == nil && utf8.ValidRune(rune(code)) {
			p.joined, p.pos = utf8.AppendRune(p.joined, rune(code)), end
			return
		}
	}
	p.giveUp()
}

// blockScalar reads the lines after | or >, which must be indented past column.
func (p *simpleParser) blockScalar(column int) string {
	folded := p.peek(0) == '>'
	chomping, indent := p.blockHeader(column)
	p.joined = p.joined[:0]
	// breaks counts the line breaks since the last text. Those next to a line
	// that is indented further are never folded.
	breaks, lastFolds, empty := 0, false, true
	for p.pos < len(p.text) {
		line, _, _ := strings.Cut(p.text[p.pos:], "\n")
		spaces := indentOf(line)
		if spaces < len(line) && spaces < indent {
			break
		}
		if len(line) > indent {
			folds := folded && line[indent] != ' ' && line[indent] != '\t'
			if folds && lastFolds {
				p.fold(breaks)
			} else {
				p.addBreaks(breaks)
			}
			p.joined = append(p.joined, line[indent:]...)
			breaks, lastFolds, empty = 0, folds, false
		}
		if p.pos += len(line); p.pos < len(p.text) {
			p.pos++
			breaks++
		}
	}
	p.lineStart = p.pos
	switch {
	case chomping == '+':
		p.addBreaks(breaks)
	case chomping != '-' && !empty:
		p.addBreaks(min(breaks, 1))
	}
	return string(p.joined)
}

// blockHeader reads the line of | or >. chomping is '+', '-' or zero.
func (p *simpleParser) blockHeader(column int) (chomping byte, indent int) {
	for p.pos++; ; p.pos++ {
		if c := p.peek(0); chomping == 0 && (c == '+' || c == '-') {
			chomping = c
		} else if indent == 0 && c >= '1' && c <= '9' {
			indent = column + int(c-'0')
		} else {
			break
		}
	}
	rest, body, ended := strings.Cut(p.text[p.pos:], "\n")
	if end := p.pos + len(rest); ended && p.atLineEnd() {
		p.pos = end + 1
	} else {
		p.giveUp()
	}
	if indent > 0 {
		return chomping, indent
	}
	// The first text sets the indentation, unless an empty line before it is longer.
	for line := range strings.Lines(body) {
		spaces := indentOf(line)
		if indent = max(indent, spaces); line[spaces:] != "\n" {
			if strings.HasPrefix(line[spaces:], "\t") {
				p.giveUp()
			}
			break
		}
	}
	return chomping, max(indent, column+1)
}
