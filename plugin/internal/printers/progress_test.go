package printers

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	for name, test := range map[string]struct {
		terminal bool
		lasts    time.Duration
		want     string
	}{
		"quick on a terminal": {true, 400 * time.Millisecond, ""},
		"slow on a terminal":  {true, 600 * time.Millisecond, "\r\x1b[KChecking: 3 of 7 clusters done (0s)\r\x1b[K"},
		"quick in a log":      {false, 9 * time.Second, ""},
		"slow in a log":       {false, 11 * time.Second, "Checking: 3 of 7 clusters done (10s)\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out strings.Builder
				progress := StartProgress(&out, test.terminal, "Checking")
				progress.Update(3, 7, nil)
				time.Sleep(test.lasts) // on synctest's clock
				progress.Stop()
				if out.String() != test.want {
					t.Errorf("got %q, want %q", out.String(), test.want)
				}
			})
		})
	}
}
