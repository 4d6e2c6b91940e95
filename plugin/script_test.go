//go:build unix

package plugin

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox"
)

// TestScripts runs the built binary against one sandbox. The scripts take
// turns, and each starts with every cluster in sync. They have these commands
// besides testscript's:
//
//	exits CODE PROGRAM...   runs a program, which must end with that exit code
//	drift                   makes the sandbox's faults
//	await FILE PATTERN      waits until a file matches
//	remember-secrets        notes the value of every Secret, and the kubeconfig's keys
//	no-secrets FILE...      checks that none of those is in the files
func TestScripts(t *testing.T) {
	assets, err := envtest.Assets(t.Context(), envtest.Options{})
	must(t, err)
	path := strings.Join([]string{filepath.Dir(testenv.Plugin(t)), assets, os.Getenv("PATH")}, string(os.PathListSeparator))
	box, err := sandbox.Start(t.Context(), sandbox.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, box.Stop()) })

	var turn sync.Mutex
	secrets := secretSet{}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			turn.Lock()
			env.Defer(turn.Unlock)
			env.Setenv("PATH", path)
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("KUBECONFIG", box.Kubeconfig())
			env.Setenv("KUBECACHEDIR", filepath.Join(filepath.Dir(box.Kubeconfig()), "cache"))
			return box.Repair(t.Context())
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":            exits,
			"await":            await,
			"drift":            func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(box.Break(context.Background())) },
			"remember-secrets": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(secrets.remember(box.Kubeconfig())) },
			"no-secrets":       secrets.absent,
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("the exit code is %d, want %d", got, want)
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		content, _ := os.ReadFile(ts.MkAbs(args[0])) // It may not exist yet.
		if pattern.Match(content) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s in:\n%s", args[1], content)
		}
	}
}
