package fieldpath

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
)

func TestCovers(t *testing.T) {
	port := map[string]any{"port": int64(53), "protocol": "UDP", "name": "a b"}
	path := Path{Field("spec"), Field("a.b/c"), Item(2, port, []string{"port", "protocol"}), Field("name")}
	if got, want := path.String(), `.spec["a.b/c"][port=53,protocol=UDP].name`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for text, want := range map[string]bool{
		`spec`:                          true,
		`.spec.*[*].name`:               true,
		`.spec["a.b/c"][2]`:             true,
		`.spec.*[port=53]`:              true,
		`.spec.*[name="a b"].name`:      true,
		`.spe`:                          false,
		`.spec["*"]`:                    false,
		`.spec.*.*`:                     false,
		`.spec.*[1]`:                    false,
		`.spec.*[port=53,protocol=TCP]`: false,
		`.spec.*[*].name.deeper`:        false,
	} {
		set, err := NewSet([]string{text})
		if got := set.Covers(path); err != nil || got != want {
			t.Errorf("%s: got %t, %v; want %t", text, got, err, want)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		``:           "a field name is empty",
		`.a..b`:      "a field name is empty",
		`.a[0`:       "a ] is missing",
		`.a["b]`:     "a quote is not closed",
		`.a[-1]`:     "is none of",
		`.a[b]`:      "is none of",
		`.a[b=c,d]`:  "a key has no value",
		`.a[0]field`: "expected . or [",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	root := map[string]any{"list": []any{map[string]any{"name": "a"}, map[string]any{"name": "b", "value": "x"}}}
	for text, want := range map[string]string{".list[*].value": ".list[1].value", ".list[name=a]": ".list[0]", ".list[name=a].value": ""} {
		pattern, _ := Parse(text)
		if path, found := pattern.Find(root); found != (want != "") || found && path.String() != want {
			t.Errorf("%s: got %s, %t; want %q", text, path, found, want)
		}
	}
}

// A path in a report can be pasted into --ignore.
func TestPathsParseAsTheyPrint(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune(`ab0.*[]"=, \é` + "\n")))
	step := rapid.OneOf(
		rapid.Map(word, Field),
		rapid.Map(rapid.IntRange(0, 99), func(index int) Step { return Item(index, nil, nil) }),
		rapid.Map(word, func(name string) Step { return Item(0, map[string]any{"name": name}, []string{"name"}) }),
	)
	property.Check(t, func(t *rapid.T) {
		path := Path(rapid.SliceOfN(step, 1, 4).Draw(t, "path"))
		pattern, err := Parse(path.String())
		if err != nil || !(Set{pattern}).Covers(path) || (Set{pattern}).Covers(path[:len(path)-1]) {
			t.Fatalf("%s does not match just itself: %v", path, err)
		}
		if !(Set{path.Pattern()}).Covers(path) {
			t.Fatalf("the pattern of %s does not cover it", path)
		}
	})
}
