package ui

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
)

func TestBreakingLosesNothingAndFits(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("ab -é世\x1b\n")), 0, 60, -1)
	property.Check(t, func(t *rapid.T) {
		line, width := Cat(Plain.Text(text.Draw(t, "first")), Bad.Text(text.Draw(t, "second"))), rapid.IntRange(2, 50).Draw(t, "width")
		for _, broken := range [][]Line{line.Wrap(width), Hang(nil, line, width)} {
			var joined strings.Builder
			for _, part := range broken {
				if joined.WriteString(part.String()); part.Width() > width {
					t.Fatalf("%q is wider than %d", part, width)
				}
			}
			if joined.String() != line.String() {
				t.Fatalf("%q became %q", line, &joined)
			}
		}
		if line.Fit(width).Width() != width || line.TruncateStart(width).Width() > width {
			t.Fatalf("%q is not cut to %d", line, width)
		}
	})
}

func TestPathsBreakAtDots(t *testing.T) {
	path := Plain.Text(".spec.template.containers[name=app].image")
	for width, want := range map[int]string{41: path.String(), 30: "…containers[name=app].image", 16: "…image", 22: "…iners[name=app].image", 8: "…image"} {
		if got := path.TruncatePath(width).String(); got != want {
			t.Errorf("cut to %d: got %q, want %q", width, got, want)
		}
	}
	if lines := path.WrapPath(40); len(lines) != 2 || lines[1].String() != "image" {
		t.Errorf("wrapped to %v", lines)
	}
}
