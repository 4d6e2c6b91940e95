package document

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// A speller writes new values in the manner of the document that they go into.
type speller struct {
	keyOrder     []string
	blockScalars bool
	json         bool
	// step is how far a map is indented under its key, and listStep a list.
	step, listStep int
	// unit is the indentation of one level of JSON.
	unit string
	// space follows a colon or a comma between brackets.
	space string
}

// following takes the indentation from the first nested map and list of a document.
func (p speller) following(l *layout) speller {
	p.step, p.listStep, p.space = 2, 0, " "
	if p.json {
		if len(l.root.Content) > 0 && l.startsLine(l.start(l.root.Content[0])) {
			p.unit = l.indentation(l.start(l.root.Content[0]))
		}
		if !strings.Contains(l.text, `": `) {
			p.space = ""
		}
		return p
	}
	if step, found := firstStep(l, l.root, yaml.MappingNode); found {
		p.step = max(step, 1)
	}
	p.listStep, _ = firstStep(l, l.root, yaml.SequenceNode)
	return p
}

func firstStep(l *layout, node *yaml.Node, kind yaml.Kind) (step int, found bool) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && child.Kind == kind && isBlock(child) {
			return max(l.column(l.content(child))-(node.Content[i-1].Column-1), 0), true
		}
		if step, found = firstStep(l, child, kind); found {
			break
		}
	}
	return step, found
}

// YAML spells a value as a document of its own.
func (r Rewriter) YAML(value any) string {
	p := speller{keyOrder: r.KeyOrder, blockScalars: true, step: 2, space: " "}
	head, body := p.block(value, slot{node: &yaml.Node{}, column: -p.step}, p.step)
	return head + body + "\n"
}

func (p speller) keys(fields map[string]any) []string {
	rank := func(key string) int {
		if i := slices.Index(p.keyOrder, key); i >= 0 {
			return i
		}
		return len(p.keyOrder)
	}
	return slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}

// isNested reports whether a value is a map or a list that holds something.
func isNested(value any) bool {
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	return len(fields)+len(items) > 0
}

// entries lists what a map or a list holds.
func (p speller) entries(value any) (entries []addition) {
	fields, _ := value.(map[string]any)
	for _, key := range p.keys(fields) {
		entries = append(entries, addition{key: &key, value: fields[key]})
	}
	items, _ := value.([]any)
	for _, item := range items {
		entries = append(entries, addition{value: item})
	}
	return entries
}

// blockEntry spells "key: value" or "- value" for a column, without the indentation of its first line.
func (p speller) blockEntry(a addition, column int, itemAsFlow bool) string {
	s, lead := slot{node: &yaml.Node{}, column: column}, "-"
	switch {
	case a.moved != "":
		return a.moved
	case a.key != nil:
		s.key, lead = s.node, p.key(*a.key, false)+":"
	case itemAsFlow && isNested(a.value):
		return "- " + p.inline(a.value, s.node, false, "")
	}
	head, body := p.block(a.value, s, column+p.step)
	return strings.TrimRight(lead+" "+head, " ") + body
}

// block spells a value outside brackets. head goes on the slot's line, and body
// holds the lines below, each after a line feed. indent is that of a block scalar.
func (p speller) block(value any, s slot, indent int) (head, body string) {
	if text, ok := value.(string); ok && p.fitsBlockScalar(text, s.node) {
		return blockScalar(text, s.node.Style, indent)
	}
	if !isNested(value) {
		return p.scalar(value, s.node.Style, false), ""
	}
	column := s.column + len("- ")
	if _, isList := value.([]any); s.key != nil && isList {
		column = s.column + p.listStep
	} else if s.key != nil {
		column = s.column + p.step
	}
	var lines strings.Builder
	for _, entry := range p.entries(value) {
		lines.WriteString("\n" + strings.Repeat(" ", column) + p.blockEntry(entry, column, false))
	}
	if s.key != nil {
		return "", lines.String()
	}
	// An item begins on the line of its dash.
	text := lines.String()[1+column:]
	head, _, _ = strings.Cut(text, "\n")
	return head, text[len(head):]
}

// fitsBlockScalar leaves to quotes the texts whose edges or characters a block could not hold plainly.
func (p speller) fitsBlockScalar(text string, old *yaml.Node) bool {
	hasOddEdge := strings.TrimLeft(text, " \t\n") != text || strings.HasSuffix(text, "\n\n") || text == ""
	hasOddCharacter := strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' })
	isBlockLike := isBlockScalar(old) || strings.Contains(text, "\n") && !strings.Contains(old.Value, "\n")
	return p.blockScalars && isBlockLike && !hasOddEdge && !hasOddCharacter
}

func blockScalar(text string, old yaml.Style, indent int) (head, body string) {
	text, endsLine := strings.CutSuffix(text, "\n")
	if head = "|"; old&yaml.FoldedStyle != 0 && !strings.Contains(text, "\n") {
		head = ">"
	}
	if !endsLine {
		head += "-"
	}
	var lines strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		if lines.WriteString("\n"); line != "" {
			lines.WriteString(strings.Repeat(" ", indent) + line)
		}
	}
	return head, lines.String()
}

// inline spells a value for a place between brackets, with the quotes of the
// node like. JSON whose entries are on lines of their own goes on so, from an indentation.
func (p speller) inline(value any, like *yaml.Node, onOwnLines bool, indentation string) string {
	if !isNested(value) {
		return p.scalar(value, like.Style, true)
	}
	gap, before, after, inner := p.space, "", "", indentation+p.unit
	if onOwnLines && p.unit != "" {
		gap, before, after = "\n"+inner, "\n"+inner, "\n"+indentation
	}
	var texts []string
	for _, entry := range p.entries(value) {
		text := p.inline(entry.value, &yaml.Node{}, onOwnLines, inner)
		if entry.key != nil {
			text = p.key(*entry.key, true) + ":" + p.space + text
		}
		texts = append(texts, text)
	}
	text := before + strings.Join(texts, ","+gap) + after
	if _, isList := value.([]any); isList {
		return "[" + text + "]"
	}
	return "{" + text + "}"
}

func (p speller) key(name string, inFlow bool) string { return p.scalar(name, 0, inFlow) }

// scalar also spells an empty map or list. A string keeps the quotes that its place had, where they can hold it.
func (p speller) scalar(value any, quotes yaml.Style, inFlow bool) string {
	text, isText := value.(string)
	date, isDate := value.(Date)
	switch {
	case isDate && !p.json:
		return string(date)
	case !isText || p.json:
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // Decoded values always encode.
		return strings.TrimSuffix(encoded.String(), "\n")
	case quotes&yaml.SingleQuotedStyle != 0 && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case quotes&yaml.DoubleQuotedStyle == 0 && needsNoQuotes(text, inFlow):
		return text
	default:
		// Go's escapes are all YAML's too.
		return strconv.Quote(text)
	}
}

// needsNoQuotes reports whether kubectl, which reads YAML 1.1, and kustomize,
// which reads 1.2, both take a text without quotes for that string.
func needsNoQuotes(text string, inFlow bool) bool {
	if _, isOtherType := resolve(text); isOtherType || text == "<<" || text == "=" || inFlow && strings.ContainsAny(text, ",[]{}:?") {
		return false
	}
	encoded, err := yaml.Marshal(text)
	return err == nil && string(encoded) == text+"\n"
}
