//go:build unix

package plugin

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

const (
	escape     = "\x1b["
	fullScreen = escape + "?1049h"
	ctrlC      = "\x03"
)

// A terminal runs one command, and keeps all that it prints.
type terminal struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	drained  chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

func onTerminal(t *testing.T, env []string, program string, args ...string) *terminal {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{"TERM=xterm", "PLUGIN=" + testenv.Plugin(t)}, env...)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "TERM" && name != "NO_COLOR" {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 40})
	must(t, err)
	t.Cleanup(func() { keyboard.Close() })
	term := &terminal{t: t, cmd: cmd, keyboard: keyboard, drained: make(chan struct{})}
	go func() {
		defer close(term.drained)
		_, _ = keyboard.WriteTo(term) // It fails when the command ends.
	}()
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.Write(p)
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.String()
}

// answer waits for a text, and then types.
func (term *terminal) answer(text, keys string) {
	term.t.Helper()
	testenv.Eventually(term.t, func() error {
		if output := term.text(); !strings.Contains(output, text) {
			return fmt.Errorf("want %q in:\n%s", text, output)
		}
		return nil
	})
	_, err := term.keyboard.WriteString(keys)
	must(term.t, err)
}

// end waits for the command, and returns its output.
func (term *terminal) end(code int) string {
	term.t.Helper()
	err := term.cmd.Wait()
	<-term.drained
	if term.cmd.ProcessState.ExitCode() != code {
		term.t.Fatalf("got %v, want exit code %d:\n%s", err, code, term.text())
	}
	return term.text()
}

func TestDemoEndsInTheInspector(t *testing.T) {
	demo := onTerminal(t, nil, filepath.Join(testenv.Root(), "hack", "demo.sh"), "--systems", "kkp")
	demo.answer("Making them drift", "")
	demo.answer("Press Enter", "\n")
	demo.answer(fullScreen, "q")
	wantText(t, demo.end(0), "(by k9s, ", " repaired", "all in sync")
}

func TestOneClusterIsAskedAboutOnlyUnderACriticalWarning(t *testing.T) {
	const script = `
		"$PLUGIN" reconcile payments; echo "sound: $?"
		kubectl patch secret api-cert -n hive-clusters -p '{"stringData": {"tls.key": "cut short"}}'
		"$PLUGIN" reconcile payments; echo "declined: $?"
		"$PLUGIN" diff payments >/dev/null; echo "left: $?"
		"$PLUGIN" reconcile payments </dev/null; echo "scripted: $?"`
	term := onTerminal(t, nil, testenv.Plugin(t), "sandbox", "--systems", "hive", "--", "sh", "-c", script)
	term.answer("[y/N]", "n\n")
	beforeAsking, after, _ := strings.Cut(term.end(0), "[y/N]")
	wantText(t, beforeAsking, "sound: 0", "CertificateUnreadable", "restarts the API servers")
	wantText(t, after, "declined: 1", "left: 1", "scripted: 0")
}

func TestWhatATerminalGets(t *testing.T) {
	server := testenv.Server(t, "terminal")
	manifest := filepath.Join(t.TempDir(), "app.yaml")
	must(t, os.WriteFile(manifest, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"), 0o600))
	for _, test := range []struct {
		args, env    string
		await, keys  string
		code         int
		want, unseen string
	}{
		{args: "diff", code: 1, want: escape + "33mMissing"},
		{args: "diff", env: "NO_COLOR=1", code: 1, want: "Missing", unseen: escape + "33m"},
		{args: "diff", env: "TERM=dumb", code: 1, want: "Missing", unseen: escape},
		{args: "diff -o json", code: 1, want: `"Missing"`, unseen: escape + "33m"},
		{args: "diff --watch", await: "Checked", keys: ctrlC, want: "Drifted", unseen: fullScreen},
		{args: "reconcile --all-contexts", await: "[y/N]", keys: ctrlC, code: 2, want: "interrupted", unseen: "Created"},
		{args: "reconcile --all-contexts --watch", await: "Keep repairing", keys: "n\n", code: 1, want: "Nothing was changed", unseen: fullScreen},
		{args: "reconcile --watch", await: fullScreen, keys: "q", want: fullScreen},
		{args: "reconcile --watch --no-tui", await: "Checked", keys: ctrlC, want: "Repaired", unseen: fullScreen},
		{args: "reconcile --watch -o json", await: "Checked", keys: ctrlC, want: `"type":"Repaired"`, unseen: fullScreen},
		{args: "reconcile --watch", env: "TERM=dumb", await: "Checked", keys: ctrlC, want: "Repaired", unseen: escape},
	} {
		t.Run(strings.TrimSpace(test.env+" "+test.args), func(t *testing.T) {
			args := append(strings.Fields(test.args), "-f", manifest, "-n", server.Namespace(t), "--kubeconfig", server.KubeconfigFile())
			term := onTerminal(t, strings.Fields(test.env), testenv.Plugin(t), args...)
			if test.await != "" {
				term.answer(test.await, test.keys)
			}
			output := term.end(test.code)
			wantText(t, output, test.want)
			if test.unseen != "" && strings.Contains(output, test.unseen) {
				t.Errorf("want no %q in:\n%q", test.unseen, output)
			}
		})
	}
}
