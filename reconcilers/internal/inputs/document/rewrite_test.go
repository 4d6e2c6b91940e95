package document

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
)

// merged rewrites the last document of a text by a JSON merge patch, given as YAML.
func merged(t *testing.T, text, patch string) (string, error) {
	t.Helper()
	documents, err := DecodeAll([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	last := documents[len(documents)-1]
	var wanted any
	asJSON, err := yaml.YAMLToJSON([]byte(patch))
	if err == nil {
		asJSON, err = jsonpatch.MergePatch([]byte(canonical(last.Value)), asJSON)
	}
	if err != nil || json.Unmarshal(asJSON, &wanted) != nil {
		t.Fatalf("%s: %v", patch, err)
	}
	rewritten, err := Rewriter{KeyOrder: []string{"name"}}.Rewrite([]byte(text), func(d Document) any {
		if d.source == last.source {
			return wanted
		}
		return d.Value
	})
	return string(rewritten), err
}

func TestRewriteTouchesOnlyTheValue(t *testing.T) {
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, test := range map[string]struct{ text, patch, want string }{
		"comments":          {"# top\na:   1   # why\n\nb: 2\n", "a: 3", "# top\na:   3   # why\n\nb: 2\n"},
		"quotes":            {"a: 'x'\nb: \"y\"\nc: z\n", "{a: it's, b: q, c: w}", "a: 'it''s'\nb: \"q\"\nc: w\n"},
		"needs quotes":      {"a: x\nb: x\nc: x\nd: x\n", "{a: 'no', b: '1.10', c: '2027-01-09', d: 'a: b'}", "a: \"no\"\nb: \"1.10\"\nc: \"2027-01-09\"\nd: \"a: b\"\n"},
		"wide characters":   {"é: {ü: 1, b: 2}\n", "é: {b: 3}", "é: {ü: 1, b: 3}\n"},
		"folded plain":      {"a: one\n  two # c\nb: 1\n", "a: x", "a: x # c\nb: 1\n"},
		"literal":           {"a: | # c\n     one\n\n     two\n\nb: 1\n", `a: "one\n\nthree\n"`, "a: | # c\n     one\n\n     three\n\nb: 1\n"},
		"kept blank lines":  {"a: |+\n  x\n\nb: 1\n", "b: null", "a: |+\n  x\n\n"},
		"becomes literal":   {"a: x # c\nb: 1\n", `a: "one\ntwo"`, "a: |- # c\n  one\n  two\nb: 1\n"},
		"comment below":     {"a: x\n    # c\n", `a: "one\ntwo"`, "a: \"one\\ntwo\"\n    # c\n"},
		"null":              {"a: # c\nb:\n", "{a: 1, b: {c: 2}}", "a: 1 # c\nb:\n  c: 2\n"},
		"empty map":         {"m:\n    a: {} # c\n", "m: {a: {b: [1]}}", "m:\n    a: # c\n        b:\n        - 1\n"},
		"emptied":           {"a: # c\n  - 1\n  - 2\nb: 1\n", "a: []", "a: [] # c\nb: 1\n"},
		"new key":           {"a:\n  b: 1 # c\n# next\nd: 1\n", "a: {c: 2}", "a:\n  b: 1 # c\n  c: 2\n# next\nd: 1\n"},
		"removed keys":      {"a: 1\n# stays\nb:\n  c: 1\nd: 1 # goes\n", "{a: null, d: null}", "# stays\nb:\n  c: 1\n"},
		"all keys replaced": {"m:\n  a: 1\n  b: 2\n", "m: {a: null, b: null, c: 3}", "m:\n  c: 3\n"},
		"key after a dash":  {"l:\n- a: 1\n  b: 2\n  c: 3\n", "l: [{c: 3}]", "l:\n- c: 3\n"},
		"items":             {"l:\n  - a # 1\n  - b # 2\n  - c # 3\n", "l: [z, a, c, d]", "l:\n  - z\n  - a # 1\n  - c # 3\n  - d\n"},
		"named items":       {"l:\n- name: a\n  v: 1\n- name: b # c\n  v: 2\n", "l: [{name: b, v: 3}, {a: 1, name: c}]", "l:\n- name: b # c\n  v: 3\n- name: c\n  a: 1\n"},
		"repeated items":    {"l:\n- [a]\n- b\n- [a] # c\n", "l: [[a], b, [z]]", "l:\n- [a]\n- b\n- [z] # c\n"},
		"moved item":        {"l:\n- a # 1\n- b # 2\n- c # 3\n", "l: [b, c, a]", "l:\n- b # 2\n- c # 3\n- a # 1\n"},
		"flow":              {"m: { a: 1, b: [x, z] , c: 3 } # c\n", "m: {a: null, b: [x, 'y,', z], d: 4}", "m: { b: [x, \"y,\", z] , c: 3, d: 4 } # c\n"},
		"flow comments":     {"l: [\n  a, # 1\n  b,\n]\n", "l: [a]", "l: [\n  a, # 1\n]\n"},
		"after a comment":   {"l: [\n  a,  # 1\n  b # 2\n]\n", "l: [a, x, b, z]", "l: [\n  a,  # 1\n  x,\n  b, # 2\n  z\n]\n"},
		"flow items":        {"l:\n- {name: a}\n", "l: [{name: a}, {name: b}]", "l:\n- {name: a}\n- {name: b}\n"},
		"lone anchor":       {"a: &x 1\nb: !!str 2\n", "{a: 2, b: 3}", "a: &x 2\nb: 3\n"},
		"alias":             {"a: &x 1\nb: *x\n", "b: 2", "a: &x 1\nb: 2\n"},
		"anchor and alias":  {"a: &x {k: 1}\nb: *x\n", "{a: {k: 2}, b: {k: 2}}", "a: &x {k: 2}\nb: *x\n"},
		"merged key":        {"a: &x {k: 1}\nb:\n  <<: *x\n", "b: {k: 2}", "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"},
		"second document":   {"a: 1\n--- # c\na: 1\n...\n", "a: 2", "a: 1\n--- # c\na: 2\n...\n"},
		"Windows":           {"\ufeffa: 1\r\nb: 2\r\nc: 3", "{b: null, d: 4}", "\ufeffa: 1\r\nc: 3\r\nd: 4"},
		"UTF-16":            {utf16("a: é\r\n"), "b: ü", utf16("a: é\r\nb: ü\r\n")},
		"JSON":              {"{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"b\": 1\n}", "{b: null, c: {d: [<]}}", "{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"c\": {\n\t\t\"d\": [\n\t\t\t\"<\"\n\t\t]\n\t}\n}"},
		"JSON stream":       {`{"a":1} {"a":2}`, "b: [x, z]", `{"a":1} {"a":2,"b":["x","z"]}`},
	} {
		if got, err := merged(t, test.text, test.patch); got != test.want {
			t.Errorf("%s: got %q, want %q: %v", name, got, test.want, err)
		}
	}
}

func TestRewriteRefusesWhatAnAnchorShares(t *testing.T) {
	for _, patch := range []string{"a: {k: 2}", "a: null", "b: {k: 2}", "c: {k: null}"} {
		if got, err := merged(t, "a: &x {k: 1}\nb: *x\nc: {<<: *x, l: 1}\n", patch); !strings.Contains(fmt.Sprint(err), "YAML anchor") {
			t.Errorf("%s: got %q, %v", patch, got, err)
		}
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	texts := rapid.SampledFrom([]string{"a", "b", "name", "", "no", "1", "a: b", "# c", "- x", "one\ntwo\n", " lead\n", "x\n\n", "é\u2028", "[", "*a", "it's", "\"", "\t", "<<"})
	choices := []*rapid.Generator[any]{texts.AsAny(), rapid.Int64Range(-1, 2).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		choices = append(choices, rapid.MapOfN(texts, anyValue(depth-1), 0, 3).AsAny(), rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

// mutated returns a copy of a value with one part replaced, added or removed.
func mutated(t *rapid.T, value any) any {
	action := rapid.IntRange(0, 4).Draw(t, "action")
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case len(fields) > 0:
		fields = maps.Clone(fields)
		switch key := rapid.SampledFrom(slices.Sorted(maps.Keys(fields))).Draw(t, "key"); {
		case action == 0 && len(fields) > 1:
			delete(fields, key)
		case action == 1:
			fields[key+"2"] = anyValue(2).Draw(t, "field")
		case action == 2:
			fields[key] = anyValue(2).Draw(t, "replacement")
		default:
			fields[key] = mutated(t, fields[key])
		}
		return fields
	case len(items) > 0:
		items = slices.Clone(items)
		switch i := rapid.IntRange(0, len(items)-1).Draw(t, "index"); action {
		case 0:
			return slices.Delete(items, i, i+1)
		case 1:
			return slices.Insert(items, i, anyValue(2).Draw(t, "item"))
		default:
			items[i] = mutated(t, items[i])
		}
		return items
	}
	return anyValue(2).Draw(t, "value")
}

// Rewrite checks its own result with our decoder, so this asks kubectl's.
func TestAnyValueCanBeWrittenIntoAnyText(t *testing.T) {
	sample, err := DecodeAll([]byte(everySimpleForm))
	if err != nil {
		t.Fatal(err)
	}
	indented, _ := json.MarshalIndent(sample[0].Value, "", "    ")
	texts := []string{everySimpleForm, strings.ReplaceAll(everySimpleForm, "\n", "\r\n"), string(indented), canonical(sample[0].Value)}
	property.Check(t, func(t *rapid.T) {
		text, wanted := []byte(rapid.SampledFrom(texts).Draw(t, "text")), sample[0].Value
		for range 3 {
			for range rapid.IntRange(1, 4).Draw(t, "edits") {
				wanted = mutated(t, wanted)
			}
			before := text
			if text, err = (Rewriter{}).Rewrite(before, func(Document) any { return wanted }); err != nil {
				t.Fatalf("%s\nto %s: %v", before, canonical(wanted), err)
			}
			var got any
			if err := yaml.Unmarshal(text, &got); err != nil || !sameValue(got, wanted) {
				t.Fatalf("%s\nis not %s: %v", text, canonical(wanted), err)
			}
		}
	})
}
