package document

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	strictjson "sigs.k8s.io/json"
)

func looksLikeJSON(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, "{ \t\n"), `"`)
}

// decodeJSON decodes a stream of JSON values.
func (d *Decoder) decodeJSON(text Text) ([]Document, []Error) {
	var documents []Document
	decoder := json.NewDecoder(strings.NewReader(text.text))
	lines := lineCounter{text: text.text, line: text.line}
	for len(documents) <= MaxDocuments {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, []Error{jsonSyntaxError(text, err)}
		}
		end := int(decoder.InputOffset())
		source := Text{text.text[end-len(raw) : end], lines.advance(end - len(raw))}
		document := Document{Line: source.line, source: source}
		repeated, err := strictjson.UnmarshalStrict(raw, &document.Value, strictjson.DisallowDuplicateFields)
		switch {
		case err != nil:
			return nil, []Error{{Line: source.line, Cause: "invalid JSON: a number is out of range"}}
		case !utf8.Valid(raw):
			return nil, []Error{{Line: source.line, Cause: "invalid JSON: the text is not UTF-8"}}
		case isDeeper(document.Value, MaxDepth):
			return nil, []Error{tooDeep(source.line)}
		case len(repeated) > 0 && !d.LastKeyWins:
			// JSON is YAML, whose parser knows the lines and compares the values.
			if _, errs := d.decodeYAML(source); errs != nil {
				return nil, errs
			}
		}
		if fields, _ := document.Value.(map[string]any); fields["items"] != nil {
			document.ItemLines = jsonItemLines(source)
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func jsonSyntaxError(text Text, err error) Error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return Error{Line: text.lineAt(len(text.text) - 1), Cause: "invalid JSON: the text ends too early"}
	}
	line := text.lineAt(int(syntax.Offset) - 1)
	if strings.Contains(syntax.Error(), "max depth") {
		return tooDeep(line)
	}
	// The message is "invalid character 'x' after ...".
	_, place, _ := strings.Cut(strings.Replace(syntax.Error(), `\'`, "", 1), "' ")
	return Error{Line: line, Cause: "invalid JSON: unexpected character " + place}
}

func isDeeper(value any, limit int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if limit == 0 || isDeeper(child, limit-1) {
				return true
			}
		}
	case []any:
		for _, child := range value {
			if limit == 0 || isDeeper(child, limit-1) {
				return true
			}
		}
	}
	return false
}

// jsonItemLines finds the entries of "items" in a valid JSON object.
func jsonItemLines(source Text) []int {
	decoder := json.NewDecoder(strings.NewReader(source.text))
	var raw json.RawMessage
	if _, err := decoder.Token(); err != nil {
		return nil
	}
	for {
		key, err := decoder.Token()
		if key == "items" {
			break
		}
		if err != nil || decoder.Decode(&raw) != nil {
			return nil
		}
	}
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return nil
	}
	var found []int
	lines := lineCounter{text: source.text, line: source.line}
	for decoder.More() && decoder.Decode(&raw) == nil {
		found = append(found, lines.advance(int(decoder.InputOffset())-len(raw)))
	}
	return found
}

// A lineCounter gives the lines of growing offsets in linear time.
type lineCounter struct {
	text         string
	offset, line int
}

func (c *lineCounter) advance(offset int) int {
	c.line += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.line
}
