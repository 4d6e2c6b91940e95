package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse reads the one document of a text. It is nil if there is none.
func parse(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The parser stops at the end of a value, even if text is left.
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the end of the document: check the indentation, or add a line with ---")
	}
	return document.Content[0], nil
}

func (d *Decoder) decodeYAML(text Text) ([]Document, []Error) {
	root, err := parse(text.text)
	if err != nil {
		return nil, []Error{syntaxError(text, err)}
	}
	if root == nil {
		return nil, nil
	}
	c := converter{decoder: d, offset: text.line - 1}
	document := Document{Value: c.value(root, 0), Line: root.Line + c.offset, source: text}
	if c.errs != nil || document.Value == nil {
		return nil, c.errs
	}
	if _, items := entry(root, "items"); items != nil && items.Kind == yaml.SequenceNode {
		for _, item := range items.Content {
			document.ItemLines = append(document.ItemLines, item.Line+c.offset)
		}
	}
	return []Document{document}, nil
}

// A converter turns the nodes of one document into JSON values.
type converter struct {
	decoder *Decoder
	// offset is added to a node's line.
	offset int
	// alias is the outermost alias being expanded.
	alias *yaml.Node
	// halted is set once a limit is passed.
	halted bool
	errs   []Error
}

func (c *converter) fail(node *yaml.Node, cause string) {
	// The faults of an anchor's value were reported where it stands.
	if c.alias == nil && !c.halted {
		c.errs = append(c.errs, Error{Line: node.Line + c.offset, Cause: cause})
	}
}

func (c *converter) halt(err Error) {
	c.errs = append(c.errs, err)
	c.halted = true
}

func (c *converter) value(node *yaml.Node, depth int) any {
	switch {
	case c.halted:
		return nil
	case depth > MaxDepth:
		c.halt(tooDeep(cmp.Or(c.alias, node).Line + c.offset))
		return nil
	case c.alias != nil && c.decoder.expanded.Add(int64(valueCost+len(node.Value))) > MaxExpansion:
		c.halt(pastLimit(c.alias.Line+c.offset, "aliases expand to more than the limit of %d MiB", MaxExpansion>>20))
		return nil
	}
	switch node.Kind {
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = c.value(item, depth+1)
		}
		return items
	case yaml.AliasNode:
		if c.alias == nil {
			c.alias = node
			defer func() { c.alias = nil }()
		}
		return c.value(node.Alias, depth)
	default:
		value, err := scalar(node)
		if err != nil {
			c.fail(node, err.Error())
		}
		return value
	}
}

func (c *converter) mapping(node *yaml.Node, depth int) map[string]any {
	fields := make(map[string]any, len(node.Content)/2)
	// written tells the map's own keys from merged ones, once there are both.
	var written map[string]any
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Tag == "!!merge" {
			if written == nil {
				written = maps.Clone(fields)
			}
			c.merge(fields, value, depth)
			continue
		}
		name, ok := keyName(c.value(key, depth+1))
		if !ok {
			c.fail(key, "a key must be a string; if this is a template, render it first")
			continue
		}
		earlier, repeated := fields[name]
		fields[name] = c.value(value, depth+1)
		if written != nil {
			earlier, repeated = written[name]
			written[name] = fields[name]
		}
		if repeated && !c.decoder.LastKeyWins && !reflect.DeepEqual(earlier, fields[name]) {
			c.fail(key, fmt.Sprintf("the key %q is given twice, with different values", name))
		}
	}
	return fields
}

// merge follows kubectl, under which merged keys override those before them.
func (c *converter) merge(fields map[string]any, node *yaml.Node, depth int) {
	value := c.value(node, depth+1)
	sources, ok := value.([]any)
	if !ok {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		merged, ok := source.(map[string]any)
		if !ok {
			c.fail(node, "<< needs a map or a list of maps")
		}
		maps.Copy(fields, merged)
	}
}
