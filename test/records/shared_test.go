package records_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// TestCasesFromPublicReports runs the binary through scripts that replay what has gone wrong for users of other tools.
func TestCasesFromPublicReports(t *testing.T) {
	runner, folder := testenv.Shared(t, "cases/run"), testenv.Shared(t, "cases/records")
	for _, tool := range []string{"python3", "bash", "kubectl", "openssl"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.SkipUnlessCI(t, err.Error())
		}
	}
	// The runner asks for these two commands, which a script does not use.
	run := exec.CommandContext(t.Context(), "python3", runner, "-v", "--cases", folder, "--tool", testenv.Plugin(t), "--apply", "false", "--diff", "false")
	run.Env = append(os.Environ(), "KUBECONFIG="+testenv.Server(t, "cases").KubeconfigFile(), "KUBECACHEDIR="+t.TempDir(),
		"HELM3="+testenv.Helm3.Path(t), "HELM4="+testenv.Helm4.Path(t))
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Log(strings.TrimSpace(string(output)))
}
