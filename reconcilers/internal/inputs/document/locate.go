package document

import (
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

// maxSearched bounds the texts in which a syntax error's line is searched for.
const maxSearched = 256 << 10

// A Locator finds the lines of a document's fields.
type Locator struct {
	root *yaml.Node
	line int
}

// Locator parses the document again, which is worth it only for an error.
func (d *Document) Locator() Locator {
	// Without a tree, every field is at the document's first line.
	root, _ := parse(d.source.text)
	return Locator{root, d.source.line}
}

// Line gives the line of a field or, if that is absent, of the nearest one around it.
func (l Locator) Line(path fieldpath.Path) int {
	line, node := l.line, l.root
	for _, step := range path {
		var start *yaml.Node
		switch {
		case node == nil:
		case !step.IsItem:
			start, node = entry(node, step.Field)
		case step.Index < len(node.Content):
			start, node = node.Content[step.Index], node.Content[step.Index]
		}
		if start == nil {
			break
		}
		line = l.line + start.Line - 1
	}
	return line
}

// entry returns the key and the value of a map's field; nil if it has none.
func entry(node *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

func syntaxError(text Text, err error) Error {
	cause, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		var number string
		number, cause, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	switch {
	case strings.Contains(cause, "max depth"):
		return tooDeep(text.line + line - 1)
	case strings.HasSuffix(cause, "cannot start any token"):
		cause += "; indent with spaces, and quote a value that starts with @, % or `"
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name may be a password that starts with an asterisk.
		cause = "an alias has no anchor; a value that starts with * needs quotes"
	}
	if len(text.text) <= maxSearched {
		line = firstBadLine(text.text)
	}
	return Error{Line: text.line + line - 1, Cause: "invalid YAML: " + cause}
}

// firstBadLine finds the fewest lines that fail as the whole text does. The
// parser itself names the start of the enclosing block, or no line at all.
func firstBadLine(text string) int {
	// It words errors in the first line differently.
	text = "\n" + text
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	_, whole := parse(text)
	return max(1, sort.Search(len(ends)-1, func(i int) bool {
		_, err := parse(text[:ends[i]])
		return err != nil && whole != nil && err.Error() == whole.Error()
	}))
}
