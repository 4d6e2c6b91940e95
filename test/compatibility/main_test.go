// Package compatibility_test holds the current build to what each release has
// promised. A release is pinned as text in testdata/releases, so the tests need
// neither its binary nor the repository's history.
package compatibility_test

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var pin = flag.String("pin", "", "record the build under test as the release of this `name`, and check nothing")

func TestMain(m *testing.M) { testenv.Main(m) }

// A release is the name of a directory in testdata/releases.
type release string

// eachRelease checks the build against every release or, under -pin, records it.
func eachRelease(t *testing.T, record, check func(*testing.T, release)) {
	t.Helper()
	t.Parallel()
	if *pin != "" {
		record(t, release(*pin))
		return
	}
	for _, dir := range testenv.Glob(t, "testdata/releases/*") {
		name := filepath.Base(dir)
		t.Run(name, func(t *testing.T) { check(t, release(name)) })
	}
}

func (r release) path(file string) string {
	return filepath.Join("testdata", "releases", string(r), file)
}

func (r release) read(t *testing.T, file string) string {
	t.Helper()
	text := testenv.ReadFile(t, r.path(file))
	if strings.TrimSpace(text) == "" {
		t.Fatalf("%s is empty", r.path(file))
	}
	return text
}

func (r release) write(t *testing.T, file, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(r.path(file)), 0o750))
	must(t, os.WriteFile(r.path(file), []byte(text), 0o600))
}

// plugin prepares a run of the binary that sees nothing of the user's.
func plugin(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Plugin(t), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// output runs a command, which must exit with the code.
func output(t *testing.T, code int, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%s: the exit code is %d, want %d\n%s%s", cmd, got, code, stdout, &stderr)
	}
	return string(stdout)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
