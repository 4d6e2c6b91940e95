//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestStartNeedsOneWritableDirectory(t *testing.T) {
	// Not even root can make a directory under a file.
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		home, temp string
		exitCode   int
	}{
		"cache":     {t.TempDir(), file, 0},
		"temporary": {file, t.TempDir(), 0},
		"neither":   {file, file, 2},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(testenv.Plugin(t), "version")
			cmd.Env = []string{"HOME=" + test.home, "TMPDIR=" + test.temp}
			output, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != test.exitCode || strings.Contains(string(output), "point TMPDIR") != (err != nil) {
				t.Errorf("want exit code %d, and advice on failure; got %v: %s", test.exitCode, err, output)
			}
		})
	}
}
