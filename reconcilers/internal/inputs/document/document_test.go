package document

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

func decodeAll(stream string) (documents []Document, errs []Error) {
	var decoder Decoder
	for _, text := range Split([]byte(stream)) {
		decoded, failed := decoder.Decode(text)
		documents, errs = append(documents, decoded...), append(errs, failed...)
	}
	return documents, errs
}

// asKubectl reads a document with the libraries that kubectl uses.
func asKubectl(text string) (value any, err error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

func differenceFromKubectl(text string) string {
	want, err := asKubectl(text)
	documents, errs := decodeAll(text)
	if err != nil || errs != nil {
		if err == nil || errs == nil {
			return fmt.Sprintf("kubectl's error is %v, ours %v", err, errs)
		}
		return ""
	}
	return cmp.Diff(want, documents[0].Value)
}

func TestValuesAreKubectls(t *testing.T) {
	scalars := strings.Fields(`yes No on OFF y n True ~ null "yes" 'no' 0644 0o644 0x1F 0b101 -0b11 089 1_000 +5 -0 1.0 1e3 1.5e-3 .5 1. 1e999
		9223372036854775807 9223372036854775808 18446744073709551616 1e19 0x1p-2 -inf +Inf .inf .NaN 12:30:45 2001-12-14 2001-12-14T21:59:43.10Z
		1.2.3 100m 1Gi << = . + -.5 ._5 .5_5 1__0`)
	scalars = append(scalars, "!!str 5", `!!int "5"`, "!!float 5", "!!int x", "!!bool yes", "!!binary aGk=", "!!binary /w==", "!custom 5", "!!null ~",
		"|\n  a\n  b\n", ">-\n  a\n  b\n", `"a\tb\u00e9"`, "a # comment", "[1, on, {x: ~}]")
	texts := []string{
		"1: a\ntrue: b\n1.5: c\nn: d\n0x10: e\n",
		"base: &b {x: 1, z: 2}\nafter: {<<: *b, x: 3}\nbefore: {x: 3, <<: *b}\nboth: {<<: [{x: 9}, *b]}\nquoted: {'<<': 1}\n",
		"a: &k name\n*k : 1\n", "<<: 5\n", "~: 5\n", "a: [0b+1, 0b-10, -0b-1, 0b2]\n",
	}
	for _, scalar := range scalars {
		texts = append(texts, "key: "+scalar+"\n")
	}
	for _, text := range texts {
		if difference := differenceFromKubectl(text); difference != "" {
			t.Errorf("%q: %s", text, difference)
		}
	}
}

func TestGeneratedNumbersAreKubectls(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		for _, scalar := range rapid.SliceOfN(rapid.StringMatching(`[-+.]?[0-9]{0,3}[0-9._eExob+-]{1,5}`), 20, 20).Draw(t, "scalars") {
			if difference := differenceFromKubectl("key: " + scalar); difference != "" {
				t.Fatalf("%q: %s", scalar, difference)
			}
		}
	})
}

func TestStreamsAsPeopleSaveThem(t *testing.T) {
	const clean = "a: |\n  é\n  ---\n---\nb: 1\n"
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for name, stream := range map[string]string{
		"clean":             clean,
		"marked":            byteOrderMark + clean,
		"joined with marks": byteOrderMark + "a: \"é\\n---\\n\"\n" + byteOrderMark + "---\n" + byteOrderMark + "b: 1",
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"Ctrl-Z":            clean + "\x1a",
		"UTF-16LE":          utf16(unicode.LittleEndian),
		"UTF-16BE":          utf16(unicode.BigEndian),
		"repeated keys":     clean + "b: 1\n",
		"repeated in JSON":  `{"a": "é\n---\n"} {"b": 1, "b": 1}`,
		"empty documents":   "---\n---\n# Source: a.yaml\n\n--- # note\n" + clean + "---\nnull\n---\n# end",
		"directive":         "%YAML 1.2\n---\n" + clean + "...\n",
		"after the marker":  "--- {a: \"é\\n---\\n\"}\n--- !!map\nb: 1\n",
		"JSON stream":       "{\n\t\"a\": \"\\u00e9\\n---\\n\"\n}{\"b\": 1}",
		"JSON among YAML":   "a: \"é\\n---\\n\"\n---\n{\"b\": 1}\n",
	} {
		documents, errs := decodeAll(stream)
		var values []any
		for _, document := range documents {
			values = append(values, document.Value)
		}
		want := []any{map[string]any{"a": "é\n---\n"}, map[string]any{"b": int64(1)}}
		if difference := cmp.Diff(want, values); difference != "" || errs != nil {
			t.Errorf("%s: %v %s", name, errs, difference)
		}
	}
}

func TestErrorsGiveLineAndCauseButNoValue(t *testing.T) {
	const before = "first: 1\n---\n# comment\n"
	var aliases strings.Builder
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + aliases.String()
	for _, test := range []struct {
		text  string
		line  int
		cause string
	}{
		{"a:\n  b: 1\n  c: 2\n d: hunter2\ne: 1\n", 4, "did not find expected key"},
		{"a: 1\nb:\n\tc: hunter2\n", 3, "cannot start any token"},
		{"a: 1\nb: \"hunter2\nc: 1\n", 2, "end of stream"},
		{"a: 1\nb: hunter2: x\n", 2, "mapping values"},
		{"a: 1\nb: *hunter2\n", 2, "needs quotes"},
		{"a: 1\nb: !!int hunter2\n", 2, "not a valid !!int"},
		{"a: 1\nb: hunter2\xff\n", 2, "UTF-8"},
		{"a: 1\nb: {{ hunter2 }}\n", 2, "template"},
		{"  a: 1\nb: hunter2\n", 2, "text follows"},
		{"a:\n  b: hunter2\n  b: hunter2x\n", 3, `"b" is given twice`},
		{"{\"a\": 1,\n \"a\": \"hunter2\"}", 2, `"a" is given twice`},
		{"{\"a\": 1,\n \"b\": \"hunter2\"\n \"c\": 1}", 3, "invalid JSON"},
		{"{\"a\": 1,\n \"b\": \"hunter2\"\n", 2, "ends too early"},
		{"a: &a\n  b: *a\n", 2, "nesting"},
		{"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "nesting"},
		{"a: " + strings.Repeat("[", 20000), 1, "nesting"},
		{strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), 1, "nesting"},
		{bomb, 7, "aliases expand"},
		{"a: " + strings.Repeat("x", MaxSize), 1, "larger than"},
	} {
		_, errs := decodeAll(before + test.text)
		if len(errs) != 1 || errs[0].Line != test.line+3 || !strings.Contains(errs[0].Cause, test.cause) || strings.Contains(errs[0].Cause, "hunter2") {
			t.Errorf("%.60q: got %v, want %q at line %d", test.text, errs, test.cause, test.line+3)
		}
	}
}

func TestLinesOfItemsAndFields(t *testing.T) {
	for _, stream := range []string{
		"---\nkind: List\nitems:\n- a: 1\n- a: 2\n  b: 3\n",
		"\n{\"kind\": \"List\",\n\"items\": [\n\t{\"a\": 1},\n\t{\"a\": 2,\n\t\"b\": 3}]}",
	} {
		documents, errs := decodeAll(stream)
		if errs != nil {
			t.Fatal(errs)
		}
		second := fieldpath.Path{fieldpath.Field("items"), fieldpath.Item(1, nil, nil)}
		locator := documents[0].Locator()
		got := append(slices.Clone(documents[0].ItemLines), documents[0].Line, locator.Line(second.With(fieldpath.Field("b"))), locator.Line(second.With(fieldpath.Field("absent"))))
		if difference := cmp.Diff([]int{4, 5, 2, 6, 5}, got); difference != "" {
			t.Errorf("%q: %s", stream, difference)
		}
	}
}
