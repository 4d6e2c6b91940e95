// Package coverage_test holds a whole cluster to the promise that exit 0 means that everything was checked.
package coverage_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// run starts a program on a kubeconfig, and returns all that it prints with its exit code.
func run(t *testing.T, kubeconfig, input, program string, args ...string) (string, int) {
	t.Helper()
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "XDG_STATE_HOME="+t.TempDir(), "KUBECACHEDIR="+t.TempDir())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &output, &output
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return output.String(), cmd.ProcessState.ExitCode()
}

func kubectl(t *testing.T, server *testenv.Cluster, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("kubectl"); err != nil {
		testenv.SkipUnlessCI(t, err.Error())
	}
	if output, code := run(t, server.KubeconfigFile(), input, "kubectl", args...); code != 0 {
		t.Fatalf("kubectl %v: %s", args, output)
	}
}

// expect runs the plugin, and wants an exit code and some texts. It returns what was printed.
func expect(t *testing.T, kubeconfig, args string, code int, texts ...string) string {
	t.Helper()
	output, got := run(t, kubeconfig, "", testenv.Plugin(t), strings.Fields(args)...)
	if got != code {
		t.Errorf("%s exits with %d, want %d:\n%s", args, got, code, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%s does not print %q:\n%s", args, text, output)
		}
	}
	t.Logf("%s\n%s", args, output)
	return output
}
