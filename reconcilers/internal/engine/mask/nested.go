package mask

import (
	"regexp"
	"strings"
	"sync"
)

// These find lists and maps within a text in YAML or JSON, such as the Helm values of an Argo CD Application.

const (
	afterName = `^["']?[ \t]*[:=][ \t]*`
	quoted    = `"(?:[^"\\]|\\.)*"|'[^']*'`
)

var (
	flowList = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(afterName + `\[((?:` + quoted + `|[^"'\[\]{}])*)\]`) })
	flowMap  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(afterName + `\{((?:` + quoted + `|[^"'{}])+)\}`) })
	flowItem = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(quoted + `|[^\s,][^,\r\n]*`) })
	// blockStart ends before the line break, after which the lines of a block follow.
	blockStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(afterName + `(?:#[^\n]*)?\r?(?m:$)`) })
)

// itemsAfter finds the texts in the list, if any, that is the value of the name text[start:end].
func itemsAfter(text string, start, end int) (spans [][2]int) {
	add := func(from int, item string) {
		unquoted := strings.TrimLeft(item, `"' `)
		from += len(item) - len(unquoted)
		spans = append(spans, [2]int{from, from + len(strings.TrimRight(unquoted, "\"' \r\n"))})
	}
	if list := flowList().FindStringSubmatchIndex(text[end:]); list != nil {
		items := text[end+list[2] : end+list[3]]
		for _, item := range flowItem().FindAllStringIndex(items, -1) {
			add(end+list[2]+item[0], items[item[0]:item[1]])
		}
		return spans
	}
	header := blockStart().FindString(text[end:])
	if header == "" {
		return nil
	}
	at, column := end+len(header), columnOf(text, start)
	for line := range strings.Lines(text[at:]) {
		content := strings.TrimLeft(line, " \r\n")
		at += len(line)
		item, isItem := strings.CutPrefix(content, "- ")
		isMap := !strings.HasPrefix(item, `"`) && !strings.HasPrefix(item, "'") && (strings.Contains(item, ": ") || strings.HasSuffix(strings.TrimSpace(item), ":"))
		switch {
		case content == "" || content[0] == '#':
		case !isItem || isMap || len(line)-len(content) < column:
			return spans
		default:
			add(at-len(item), item)
		}
	}
	return spans
}

// mapAfter finds all that is in the map, if any, that is the value of the name text[start:end].
func mapAfter(text string, start, end int) (from, to int) {
	if match := flowMap().FindStringSubmatchIndex(text[end:]); match != nil {
		return end + match[2], end + match[3]
	}
	header := blockStart().FindString(text[end:])
	from, to = blockAfter(text, start, end+len(header), header != "")
	if to <= from || strings.HasPrefix(text[from:], "- ") {
		return 0, 0
	}
	return from, to
}

func columnOf(text string, at int) int { return at - strings.LastIndexByte(text[:at], '\n') - 1 }
