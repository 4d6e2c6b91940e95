package ui

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBreakingLosesNothingAndFits(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("ab -é世\x1b\n")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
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
