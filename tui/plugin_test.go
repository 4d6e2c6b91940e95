// Linux only: macOS revokes a terminal when its session ends, so nothing could be checked afterwards.
//go:build linux

package tui_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

const ctrlR = "\x12"

const manifests = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: %[1]s}
data: {mode: strict}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: %[1]s}
data: {password: b3BlbnNlc2FtZQ==}
`

// A scene is manifests that are in sync on a real server, and a terminal.
type scene struct {
	*terminal

	server          *testenv.Cluster
	file            string
	settings, login testenv.Ref
}

func newScene(t *testing.T) *scene {
	t.Helper()
	server := testenv.Server(t, "user")
	namespace := server.Namespace(t)
	s := &scene{
		terminal: newTerminal(t, 80, 24), server: server,
		file:     filepath.Join(t.TempDir(), "manifests.yaml"),
		settings: testenv.Ref{Kind: "ConfigMap", Namespace: namespace, Name: "settings"},
		login:    testenv.Ref{Kind: "Secret", Namespace: namespace, Name: "login"},
	}
	text := fmt.Sprintf(manifests, namespace)
	must(t, os.WriteFile(s.file, []byte(text), 0o600))
	server.Apply(t, "kubectl", text)
	return s
}

// command runs the built plugin on the manifests, unless the arguments name others.
func (s *scene) command(args ...string) *exec.Cmd {
	plugin := testenv.Plugin(s.t)
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	s.t.Cleanup(cancel)
	if args[len(args)-1] != "-" {
		args = append(args, "-f", s.file)
	}
	cmd := exec.CommandContext(ctx, plugin, args...)
	cmd.Env = []string{"TERM=xterm-256color", "HOME=" + s.t.TempDir(), "KUBECONFIG=" + s.server.KubeconfigFile()}
	return cmd
}

func (s *scene) start(cmd *exec.Cmd) *exec.Cmd {
	s.t.Helper()
	must(s.t, s.Start(cmd))
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test kills it.
	s.shows("✓ 1 in sync")
	return cmd
}

func (s *scene) setMode(manager, mode string) {
	s.t.Helper()
	s.server.Patch(s.t, manager, s.settings, fmt.Sprintf(`{"data": {"mode": %q}}`, mode))
}

func (s *scene) hasMode(want string) {
	s.t.Helper()
	if got, _, _ := unstructured.NestedString(s.server.Get(s.t, s.settings).Object, "data", "mode"); got != want {
		s.t.Fatalf("the server has the mode %q, want %q", got, want)
	}
}

func TestEditIsSeenOpenedAndRepaired(t *testing.T) {
	s := newScene(t)
	cmd := s.start(s.command("inspect"))
	s.setMode("kubectl-edit", "lax")
	s.shows("● 1 drifted", "ConfigMap settings")
	s.press(enter).shows(".data.mode  kubectl-edit", "- strict", "+ lax")
	s.press(enter).shows("@@ .data.mode", "mode: lax", "mode: strict")

	s.server.Patch(t, "backup-operator", s.settings, `{"metadata": {"labels": {"backup": "daily"}}}`)
	s.press("o"+ctrlR).shows("[Others]", ".metadata.labels", "backup-operator").press("d")

	must(t, s.Resize(160, 40))
	s.shows("- desired" + strings.Repeat(" ", 70) + "+ live")

	s.press("r").shows("Repair 1 object on user?")
	s.hasMode("lax")
	s.press("y").shows("✓ Repaired 1 object", "✓ 1 in sync", "Nothing differs")
	s.hasMode("strict")
	s.press("3").shows("1/2", "✓ Repaired", "● Drifted")
	s.press("q")
	must(t, cmd.Wait())
	s.isRestored()
}

func TestEachFieldGetsItsOwnAnswer(t *testing.T) {
	s := newScene(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(config, []byte("apiVersion: usercluster.dev/v1\nkind: Config\n"), 0o600))
	s.start(s.command("inspect", "--config", config))
	s.server.Patch(t, "kubectl-edit", s.settings, `{"data": {"a": "kept", "b": "accepted", "mode": "lax"}}`)
	s.shows("● 1 drifted").press(enter).shows(".data.a").press("F").shows("1/3")

	s.press("Gr").shows("Repair 1 object on user?").press("y").shows("✓ Repaired 1 object", "2/2")
	s.press("gK").shows("Keep 1 field", "data: {mode: strict, a: kept}").press("y").shows("✓ Kept 1 field", "1/1")
	s.press("A").shows("Accept for").press("the incident"+enter).shows("≈ Accepted", "days left: the incident", "✓ 1 in sync")
	if got := fmt.Sprint(s.server.Get(t, s.settings).Object["data"]); got != "map[a:kept b:accepted mode:strict]" {
		t.Errorf("the server has %s", got)
	}
}

func TestRepairIsTakenBack(t *testing.T) {
	s := newScene(t)
	s.start(s.command("inspect"))
	s.press("U").shows("Nothing to undo")
	s.setMode("kubectl-edit", "lax")
	s.shows("● 1 drifted").press("r").shows("Confirm").press("y").shows("✓ Repaired 1 object", "✓ 1 in sync")
	s.press("U").shows("Restore 1 object on user?", "+ lax")
	s.hasMode("strict")
	s.press("y").shows("✓ Restored 1 object", "● 1 drifted")
	s.hasMode("lax")
}

func TestEditDuringTheQuestionIsAskedAboutAgain(t *testing.T) {
	s := newScene(t)
	s.start(s.command("inspect"))
	s.setMode("kubectl-edit", "lax")
	s.shows("● 1 drifted").press("r").shows("Confirm", "- lax")
	s.setMode("k9s", "off")
	s.press("y").shows("Confirm again", "- off", "k9s")
	s.hasMode("off")
	s.shows(" y  repair").press("y").shows("✓ Repaired 1 object")
	s.hasMode("strict")
}

func TestReadOnlyWritesNothing(t *testing.T) {
	s := newScene(t)
	cmd := s.start(s.command("inspect", "--read-only"))
	s.setMode("kubectl-edit", "lax")
	s.shows("read-only", "● 1 drifted").press("ry" + enter + "Ry" + enter).shows("[Live]").press("ry3").shows("[3 Timeline]").press("q")
	must(t, cmd.Wait())
	s.hasMode("lax")
	if strings.Contains(s.Output(), "Confirm") {
		t.Error("a repair was offered")
	}
}

func TestReconcileWatchRepairsUnasked(t *testing.T) {
	s := newScene(t)
	s.start(s.command("reconcile", "--watch"))
	s.setMode("kubectl-edit", "lax")
	s.press("3").shows("AUTO-REPAIR", "✓ Repaired", "- lax", "kubectl-edit")
	s.hasMode("strict")
}

func TestSecretsAndControlCharactersStayOffTheTerminal(t *testing.T) {
	s := newScene(t)
	cmd := s.command("inspect")
	cmd.Env = append(cmd.Env, "NO_COLOR=1")
	s.start(cmd)
	s.server.Patch(t, "kubectl-edit", s.login, `{"stringData": {"password": "swordfish"}}`)
	s.shows("● 1 drifted").press(enter+enter).shows("@@ .data.password", "*** (live)")
	s.press("y").shows("[Live]", "type: Opaque").press("y").shows("[Desired]", "type: Opaque").press("r").shows("Confirm", "*** (desired)")

	s.server.Patch(t, "kubectl-edit", s.settings, `{"data": {"mode": "\u001b]0;taken\u0007"}}`)
	s.press("n3").shows(`+ \x1b]0;taken\a`)
	forbidden := regexp.MustCompile("swordfish|c3dvcmRmaXNo|opensesame|b3BlbnNlc2FtZQ|\x1b]0;taken|\x1b\\[([0-9]+;)*[349][0-8][;m]")
	if found := forbidden.FindString(s.Output()); found != "" {
		t.Errorf("%q reached the terminal", found)
	}
}

func TestEveryExitRestoresTheTerminal(t *testing.T) {
	for name, exit := range map[string]struct {
		keys   string
		signal os.Signal
	}{
		"q": {keys: "q"}, "ctrl+c": {keys: ctrlC}, ":q": {keys: ":q" + enter},
		"SIGTERM": {signal: syscall.SIGTERM}, "SIGINT": {signal: syscall.SIGINT},
		"SIGHUP": {signal: syscall.SIGHUP}, "SIGQUIT": {signal: syscall.SIGQUIT},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			cmd := s.start(s.command("inspect"))
			if s.state() == s.cooked {
				t.Fatal("the terminal is not raw while the inspector runs")
			}
			if s.press(exit.keys); exit.signal != nil {
				must(t, cmd.Process.Signal(exit.signal))
			}
			if err := cmd.Wait(); err != nil {
				t.Errorf("%v:\n%s", err, s.Screen())
			}
			s.isRestored()
		})
	}
}

func TestKeysWorkWhenManifestsComeFromAPipe(t *testing.T) {
	s := newScene(t)
	cmd := s.command("inspect", "-f", "-")
	cmd.Stdin = strings.NewReader(testenv.ReadFile(t, s.file))
	s.start(cmd)
	s.press("3").shows("[3 Timeline]").press("q")
	must(t, cmd.Wait())
	s.isRestored()
}

func TestWithoutATerminalTheErrorPointsToDiff(t *testing.T) {
	s := newScene(t)
	cmd := s.command("inspect")
	cmd.Stdout = io.Discard
	must(t, s.Start(cmd))
	if cmd.Wait() == nil {
		t.Error("it succeeded")
	}
	s.shows("needs a terminal", "usercluster diff").isRestored()
}
