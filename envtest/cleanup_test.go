//go:build unix

package envtest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// buildConsumer builds testdata/consumer as a module outside the checkout.
func buildConsumer(t *testing.T) string {
	t.Helper()
	const module = "github.com/kubectl-usercluster/kubectl-usercluster"
	root, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	// Our own requirements pin the versions, so that nothing is downloaded.
	goMod := strings.Replace(read(t, "../go.mod"), module, "example.com/consumer", 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root)
	for name, text := range map[string]string{"go.mod": goMod, "go.sum": read(t, "../go.sum"), "main.go": read(t, "testdata/consumer/main.go")} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", "consumer", ".")
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(dir, "consumer")
}

func TestAnotherModulesFleetEndsWithIt(t *testing.T) {
	t.Parallel()
	consumer := buildConsumer(t)
	for name, sent := range map[string]syscall.Signal{"Stop": 0, "Ctrl-C": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("ps"); err != nil && sent != 0 {
				t.Skip("the watchdog needs ps")
			}
			if sent == syscall.SIGINT && signal.Ignored(sent) {
				t.Skip("a shell's background job ignores SIGINT, and so do its children")
			}
			kubeconfig := filepath.Join(t.TempDir(), "config")
			must(t, os.WriteFile(kubeconfig, []byte("not even YAML: ["), 0o600))
			cmd := exec.Command(consumer)
			cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "KUBECONFIG="+kubeconfig, "USE_EXISTING_CLUSTER=true", "USERCLUSTER_BACKEND=")
			cmd.Stderr = t.Output()
			detach(cmd)
			stdin, err := cmd.StdinPipe()
			must(t, err)
			stdout, err := cmd.StdoutPipe()
			must(t, err)
			must(t, cmd.Start())
			file, err := bufio.NewReader(stdout).ReadString('\n')
			must(t, err)
			dir := filepath.Dir(filepath.Dir(file))
			if servers := serversIn(t, dir); len(servers) != 2 {
				t.Errorf("got %v, want etcd and an API server", servers)
			}

			if sent == 0 {
				must(t, stdin.Close())
				must(t, cmd.Wait())
				must(t, gone(t, dir))
			} else {
				must(t, syscall.Kill(-cmd.Process.Pid, sent)) // the whole group, as a terminal does
				wantError(t, cmd.Wait(), sent.String())
				must(t, retry(t.Context(), func(context.Context) error { return gone(t, dir) }))
			}
			if entries, _ := os.ReadDir(filepath.Dir(kubeconfig)); len(entries) != 1 || read(t, kubeconfig) != "not even YAML: [" {
				t.Error("the user's kubeconfig was touched")
			}
		})
	}
}

// abandon leaves a fleet as if its process and its watchdog had been killed.
func abandon(t *testing.T, fleet *Fleet) {
	t.Helper()
	fleet.workspace.runClosers()
	must(t, fleet.workspace.lock.Close())
}

func TestNextRunCleansUpOnlyWhatWasAbandoned(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var log strings.Builder
	start := func() *Fleet {
		fleet, err := Start(t.Context(), Options{Backend: BackendEnvtest, Progress: &log})
		must(t, err)
		t.Cleanup(func() { must(t, fleet.Stop()) })
		return fleet
	}
	living, killed := start(), start()
	unclaimed, err := os.MkdirTemp("", workspacePrefix) //nolint:usetesting // It needs this name.
	must(t, err)
	// Someone's own command may well name a file of the fleet.
	bystander := exec.Command("sh", "-c", "read -r _", "kubectl", "--kubeconfig="+killed.Dir()+"/c1/user-1.kubeconfig")
	input, err := bystander.StdinPipe()
	must(t, err)
	must(t, bystander.Start())
	abandon(t, killed)

	start()
	must(t, gone(t, killed.Dir()))
	wantText(t, log.String(), "Cleaning up "+killed.Dir())
	if len(serversIn(t, living.Dir())) != 1 || gone(t, unclaimed) == nil {
		t.Error("a fleet that was not abandoned was removed")
	}
	fmt.Fprintln(input)
	if err := bystander.Wait(); err != nil {
		t.Errorf("a process that is not ours was ended: %v", err)
	}
}

func TestOwnership(t *testing.T) {
	const dir = "/tmp/my files/fleet-1"
	for p, want := range map[process]bool{
		{program: "/bin/etcd", args: "--a=b --data-dir=" + dir + "/etcd/data"}:                   true,
		{program: "/my bin/kube-controller-manager", args: "--kubeconfig=" + dir + "/c1/config"}: true,
		{program: "/bin/etcd", args: "--data-dir=" + dir + "2/etcd/data"}:                        false,
		{program: "/bin/etcd", args: "--data-dir=/backup" + dir + "/etcd/data"}:                  false,
		{program: "/bin/etcdctl", args: "--data-dir=" + dir + "/etcd/data"}:                      false,
		{program: "/bin/kubectl", args: "--kubeconfig=" + dir + "/c1/config"}:                    false,
	} {
		if got := p.servesFrom(dir); got != want {
			t.Errorf("%+v: ours is %t, want %t", p, got, want)
		}
	}
}

// macOS has no /proc, and depends on this.
func TestPSFindsTheServers(t *testing.T) {
	if _, err := exec.LookPath("ps"); err != nil {
		t.Skip(err)
	}
	dir := filepath.Join(sharedFleet.Dir(), "etcd")
	etcd := serversIn(t, dir)[0]
	processes, err := runPS(t.Context())
	must(t, err)
	if !slices.ContainsFunc(processes, func(p process) bool { return p.pid == etcd.pid && p.servesFrom(dir) }) {
		t.Errorf("ps does not show %v", etcd)
	}
}
