package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
)

func TestRowsHoldBothTextsAndHunksEveryChange(t *testing.T) {
	text := rapid.SliceOfN(rapid.SampledFrom([]string{"a: 1\n", "a: 2\n", "b\n", "\n", "c d e\n"}), 0, 300)
	property.Check(t, func(t *rapid.T) {
		live, desired := strings.Join(text.Draw(t, "live"), ""), strings.Join(text.Draw(t, "desired"), "")
		d := Texts(live, desired)
		var gotLive, gotDesired strings.Builder
		join := func(to *strings.Builder, s side, pieces []piece) {
			if s.number > 0 {
				for _, p := range pieces {
					to.WriteString(p.text)
				}
				to.WriteString("\n")
			}
		}
		for _, r := range d.rows {
			a, b := words(r)
			join(&gotLive, r.older, a)
			join(&gotDesired, r.newer, b)
			if !r.changed && r.older.text != r.newer.text {
				t.Fatalf("%v is not marked as changed", r)
			}
		}
		if gotLive.String() != live || gotDesired.String() != desired || d.Empty() != (live == desired) {
			t.Fatalf("the rows give %q and %q", &gotLive, &gotDesired)
		}
		unchanged := func(r row) bool { return !r.changed }
		inHunks := slices.Concat(d.hunks(rapid.IntRange(0, 4).Draw(t, "context"))...)
		if !slices.Equal(slices.DeleteFunc(inHunks, unchanged), slices.DeleteFunc(slices.Clone(d.rows), unchanged)) {
			t.Fatal("the hunks do not hold each change once")
		}
	})
}

func TestWordsPickOutWhatChanged(t *testing.T) {
	for _, test := range []struct{ live, desired, want string }{
		{"image: nginx:1.25.3", "image: nginx:1.27.3", "[25] [27]"},
		{"name: größe", "name: grün", "[größe] [grün]"},
		{"replicas: 3", "serviceAccountName: default", "[] []"},
	} {
		changed := func(pieces []piece) (texts []string) {
			for _, p := range pieces {
				if p.changed && p.text != "" {
					texts = append(texts, p.text)
				}
			}
			return texts
		}
		live, desired := words(Texts(test.live, test.desired).rows[0])
		if got := fmt.Sprint(changed(live), changed(desired)); got != test.want {
			t.Errorf("%q to %q: got %s, want %s", test.live, test.desired, got, test.want)
		}
	}
}

func TestHunkNamesItsPath(t *testing.T) {
	const live = `data:
  app.conf: |
    listen: 80
    workers: 2
spec:
  containers:
  - args:
    - --first
    - --second
    image: old
    name: app
  paused: false
`
	for _, test := range []struct{ from, to, want string }{
		{"workers: 2", "workers: 4", `.data["app.conf"]`},
		{"--second", "--other", ".spec.containers[name=app].args[1]"},
		{"    image: old\n", "", ".spec.containers[name=app].image"},
		{"  paused", "  - image: new\n    name: sidecar\n  paused", ".spec.containers[name=sidecar]"},
		{"app\n  paused: false", "app\n    tty: true\n  paused: true", ".spec"},
		{live, "", ""},
	} {
		d := YAML(NewOutline(live), NewOutline(strings.Replace(live, test.from, test.to, 1)))
		if got := d.path(d.hunks(3)[0]); got != test.want {
			t.Errorf("%q to %q: got %q, want %q", test.from, test.to, got, test.want)
		}
	}
}
