package drift_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// TestCasesOfOtherTools runs the binary through the cases that other tools are scored by.
func TestCasesOfOtherTools(t *testing.T) {
	t.Parallel()
	runner := testenv.Shared(t, "cases/run")
	needTools(t, "python3", "bash", "kubectl")
	for folder, cluster := range map[string]func(testing.TB) *testenv.Cluster{"drift": server, "neighbours": controlledCluster, "health": server} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			runCases(t, cluster(t), runner, testenv.Shared(t, "cases/"+folder))
		})
	}
}

func runCases(t *testing.T, cluster *testenv.Cluster, runner, folder string) {
	// Each diff runs with read-only credentials too, and is an error if they change its verdict.
	diff := []string{`"$PLUGIN" diff -f {}; verdict=$?`}
	for _, verbs := range []string{"get,list", "get"} {
		reader := cluster.UserWith(t, testenv.Rule(verbs, "*", "*"))
		diff = append(diff, fmt.Sprintf(`"$PLUGIN" diff -o diff -f {} --kubeconfig '%s'; [ $? = $verdict ] || { echo 'differs with %s' >&2; exit 3; }`, reader.KubeconfigFile(), verbs))
	}
	run := exec.CommandContext(t.Context(), "python3", runner, "-v", "--cases", folder, "--tool", testenv.Plugin(t),
		"--apply", `"$PLUGIN" reconcile -f {}`, "--diff", strings.Join(diff, "; ")+"; exit $verdict", "--repair", `"$PLUGIN" reconcile --recreate -f {}`)
	run.Env = append(os.Environ(), "PLUGIN="+testenv.Plugin(t), "KUBECONFIG="+cluster.KubeconfigFile(), "KUBECACHEDIR="+t.TempDir(), "KUBECTL_EXTERNAL_DIFF=")
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Log(strings.TrimSpace(string(output)))
}
