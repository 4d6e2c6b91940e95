//go:build unix

// Package health_test holds --wait and --rollback to the same cases beside a stand-in for the
// kubelet and, under "make test-kind", on a real node.
package health_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var (
	tries = flag.Int("tries", 1, "run each case this many times at once")
	limit = flag.Duration("limit", 0, "how long to wait for a repair that is bound to fail; by default long enough for a Pod to start")
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newCluster(t *testing.T) *testenv.Cluster {
	t.Helper()
	cluster := testenv.ServerWith(t, envtest.ClusterOptions{
		Name: "health", Controllers: []string{"deployment", "replicaset", "statefulset", "daemonset", "job", "ttl-after-finished", "garbagecollector"},
	})
	cluster.RunPods(t, "")
	return cluster
}

// runAll runs all cases at once. They do little but wait, and t.Parallel would allow one for each CPU.
func runAll(t *testing.T, cluster *testenv.Cluster, cases map[string]func(*operator)) {
	t.Helper()
	var running sync.WaitGroup
	for name, run := range cases {
		for range *tries {
			running.Go(func() {
				t.Run(name, func(t *testing.T) {
					run(newOperator(t, cluster))
				})
			})
		}
	}
	running.Wait()
}

// An operator has a home and a namespace of their own.
type operator struct {
	t                           *testing.T
	cluster                     *testenv.Cluster
	namespace, home, kubeconfig string
}

func newOperator(t *testing.T, cluster *testenv.Cluster) *operator {
	t.Helper()
	o := &operator{t: t, cluster: cluster, namespace: cluster.Namespace(t), home: t.TempDir(), kubeconfig: cluster.KubeconfigFile()}
	// On kind, no Pod is admitted until the namespace has this, and its controller may be slow.
	cluster.Apply(t, "kube-controller-manager", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: "+o.namespace+"}}")
	return o
}

// run gives a command some manifests, and expects an exit code and each of some texts in its output.
func (o *operator) run(code int, command, manifests string, texts ...string) string {
	o.t.Helper()
	file := filepath.Join(o.home, "app.yaml")
	if err := os.WriteFile(file, []byte(manifests), 0o600); err != nil {
		o.t.Fatal(err)
	}
	cmd := exec.CommandContext(o.t.Context(), testenv.Plugin(o.t), append(strings.Fields(command), "-f", file, "-n", o.namespace)...)
	cmd.Env = []string{"HOME=" + o.home, "KUBECONFIG=" + o.kubeconfig}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		o.t.Fatalf("%s: got %v, want the exit code %d:\n%s", command, err, code, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			o.t.Errorf("%s: want %q in:\n%s", command, text, output)
		}
	}
	return string(output)
}

// keeps expects a repair to become healthy, and to stay.
func (o *operator) keeps(manifests string) {
	o.t.Helper()
	o.run(0, "reconcile --rollback --wait=3m", manifests)
	o.run(0, "diff", manifests)
}

// fails expects a wait to fail, and to say so with some texts.
func (o *operator) fails(flags, manifests string, texts ...string) string {
	o.t.Helper()
	wait := 15 * time.Second
	if *limit > 0 {
		wait = *limit
	} else if testenv.HasNode() {
		wait = 40 * time.Second
	}
	return o.run(2, fmt.Sprintf("reconcile --wait=%s %s", wait, flags), manifests, texts...)
}

// takesBack expects the change from one healthy state to another to fail, and the first to be healthy again.
func (o *operator) takesBack(before, after string, texts ...string) {
	o.t.Helper()
	o.keeps(before)
	if output := o.fails("--rollback", after, append(texts, "the repair was rolled back")...); strings.Contains(output, "after the rollback") {
		o.t.Errorf("what was restored did not become healthy:\n%s", output)
	}
	o.run(0, "diff", before)
}
