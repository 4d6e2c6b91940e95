// Package manual_test holds the manual to the product: it runs the commands and
// the examples that the pages show, and follows their links.
package manual_test

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var update = flag.Bool("update", false, "record the output of the commands in README.md and docs/tasks")

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inRepository(path string) string { return filepath.Join(testenv.Root(), filepath.FromSlash(path)) }

func readPage(t *testing.T, page string) string {
	t.Helper()
	return strings.ReplaceAll(testenv.ReadFile(t, inRepository(page)), "\r\n", "\n")
}

// allPages returns paths from the root of the repository.
func allPages(t *testing.T) (pages []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "krew/*.md", "docs/*.md", "docs/tasks/*.md"} {
		found, err := fs.Glob(os.DirFS(testenv.Root()), pattern)
		must(t, err)
		pages = append(pages, found...)
	}
	return pages
}

// codeBlock matches a block's language, the rest of its first line, and its text.
var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)([^\n]*)\n(.*?)^```$")

func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, page), -1) {
		if block[1] == language {
			blocks = append(blocks, block[3])
		}
	}
	return blocks
}

// A shell runs scripts in a sandbox.
type shell struct {
	dir string
	env []string
}

// startSandbox does what docs/tasks/take-over.md tells a reader to do first.
func startSandbox(t *testing.T) shell {
	t.Helper()
	for _, tool := range []string{"bash", "git"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.SkipUnlessCI(t, "the test needs "+tool)
		}
	}
	helm := filepath.Dir(testenv.Helm4.Path(t))

	// The pages count Kubernetes' own objects, which differ between versions. The sandbox lasts until its input is closed.
	sandbox := exec.Command(testenv.Plugin(t), "sandbox", "--backend=envtest", "--kubernetes-version=1.34", "--",
		"sh", "-c", `printf 'KUBECONFIG=%s\tXDG_STATE_HOME=%s\tPATH=%s\n' "$KUBECONFIG" "$XDG_STATE_HOME" "$0:$PATH" && cat`, helm)
	sandbox.Stderr = os.Stderr
	input, err := sandbox.StdinPipe()
	must(t, err)
	output, err := sandbox.StdoutPipe()
	must(t, err)
	must(t, sandbox.Start())
	t.Cleanup(func() { must(t, errors.Join(input.Close(), sandbox.Wait())) })
	variables, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)

	s := shell{dir: testenv.Root(), env: append(strings.Split(strings.TrimSpace(variables), "\t"), "HOME="+t.TempDir())}
	var log bytes.Buffer
	setup := s.command(t, "docs/tasks/example/setup.sh")
	setup.Stderr = &log
	dir, err := setup.Output()
	if err != nil {
		t.Fatalf("setup.sh: %v\n%s", err, &log)
	}
	s.dir = strings.TrimSpace(string(dir))
	return s
}

func (s shell) command(t *testing.T, script string, env ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(s.env, env)
	return cmd
}

// Each page starts from what the one before it left.
var taskPages = []string{
	"README.md",
	"docs/tasks/take-over.md",
	"docs/tasks/incident.md",
	"docs/tasks/staging.md",
	"docs/tasks/nightly.md",
	"docs/tasks/pull-request.md",
	"docs/tasks/monitor.md",
	"docs/tasks/fleet.md",
}

func TestCommands(t *testing.T) {
	s := startSandbox(t)
	for _, page := range taskPages {
		t.Run(page, func(t *testing.T) { s.checkPage(t, page) })
	}
	t.Run("docs/ci.md", s.checkJobs)
}
