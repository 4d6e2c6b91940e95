//go:build unix

package plugin

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestSandboxShell(t *testing.T) {
	own := filepath.Join(t.TempDir(), "kubeconfig")
	cmd := exec.CommandContext(t.Context(), testenv.Plugin(t), "sandbox", "--systems", "hive")
	cmd.Env = append(os.Environ(), "SHELL=/bin/sh", "KUBECONFIG="+own)
	cmd.Stdin = strings.NewReader("kubectl usercluster clusters; kubectl config get-contexts -o name; exit 7\n")
	output, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != 7 {
		t.Errorf("the exit code is %d, want the shell's 7", code)
	}
	wantText(t, string(output), "kubectl usercluster diff", "4.19.3", "payments\nsandbox\n")
	if _, err := os.Stat(own); err == nil {
		t.Error("the user's kubeconfig was written")
	}
}

func TestSandboxIsGoneAfterCtrlC(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testenv.Plugin(t), "sandbox", "--systems", "capi", "--", "sh", "-c", `echo "$KUBECONFIG"; exec cat`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	_, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())

	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("%v\n%s", cmd.Wait(), &stderr)
	}
	kubeconfig := strings.TrimSpace(line)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	client, err := discovery.NewDiscoveryClientForConfig(config)
	must(t, err)
	_, err = client.ServerVersion()
	must(t, err)

	// A terminal signals the whole group.
	must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("got %v, want the interrupted command's 130\n%s", err, &stderr)
	}
	if _, err := os.Stat(filepath.Dir(kubeconfig)); !os.IsNotExist(err) {
		t.Errorf("the sandbox's directory is left: %v", err)
	}
	if _, err := client.ServerVersion(); err == nil {
		t.Error("the API server still answers")
	}
}
