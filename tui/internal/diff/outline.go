package diff

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// An Outline is a YAML document that knows the path of each of its lines.
type Outline struct {
	Text  string
	lines []outlineLine
}

type outlineLine struct {
	path   []string
	hasKey bool
}

// NewOutline reads a document. One that does not parse has no paths.
func NewOutline(text string) Outline {
	o := Outline{Text: text, lines: make([]outlineLine, len(lines(text)))}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return o
	}
	o.walk(document.Content[0], nil)
	// The lines of a long string belong to its key.
	for i := 1; i < len(o.lines); i++ {
		if o.lines[i].path == nil {
			o.lines[i].path = o.lines[i-1].path
		}
	}
	return o
}

func (o Outline) walk(node *yaml.Node, path []string) {
	enter := func(start, value *yaml.Node, step string) {
		path := append(slices.Clip(path), step)
		if start.Line <= len(o.lines) {
			o.lines[start.Line-1] = outlineLine{path: path, hasKey: start != value}
		}
		o.walk(value, path)
	}
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			enter(item, item, itemStep(i, item))
		}
	} else {
		for pair := range slices.Chunk(node.Content, 2) {
			enter(pair[0], pair[1], fieldStep(pair[0].Value))
		}
	}
}

func fieldStep(name string) string {
	if name == "" || strings.ContainsAny(name, `./ :[]"`) {
		return "[" + strconv.Quote(name) + "]"
	}
	return "." + name
}

func itemStep(index int, item *yaml.Node) string {
	if item.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(item.Content, 2) {
			if pair[0].Value == "name" && pair[1].Value != "" {
				return "[name=" + pair[1].Value + "]"
			}
		}
	}
	return "[" + strconv.Itoa(index) + "]"
}

func (o Outline) path(number int) []string {
	if number < 1 || number > len(o.lines) {
		return nil
	}
	return o.lines[number-1].path
}

// Lines draws the document with line numbers and its keys picked out.
func (o Outline) Lines(width int) []ui.Line {
	var drawn []ui.Line
	digits := len(strconv.Itoa(len(o.lines)))
	for i, text := range lines(o.Text) {
		line := ui.Plain.Text(text)
		if at := strings.Index(text+" ", ": "); at >= 0 && o.lines[i].hasKey {
			line = ui.Cat(ui.Accent.Text(text[:at]), ui.Plain.Text(text[at:]))
		}
		gutter := number(i+1, digits)
		for _, part := range line.Wrap(width - gutter.Width()) {
			drawn, gutter = append(drawn, ui.Cat(gutter, part)), number(0, digits)
		}
	}
	return drawn
}
