//go:build unix

package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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
//	fetch FILE PATH         waits for a 200 from the URL in FILE that ends in PATH, and prints the body
//	remember-secrets        notes the value of every Secret, and the kubeconfig's keys
//	no-secrets FILE...      checks that none of those is in the files
//
// $SILENT is an address that accepts connections and never answers.
func TestScripts(t *testing.T) {
	assets, err := envtest.Assets(t.Context(), envtest.Options{})
	must(t, err)
	path := strings.Join([]string{filepath.Dir(testenv.Plugin(t)), assets, os.Getenv("PATH")}, string(os.PathListSeparator))
	box, err := sandbox.Start(t.Context(), sandbox.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, box.Stop()) })

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { silent.Close() })

	var turn sync.Mutex
	secrets := secretSet{}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			turn.Lock()
			env.Defer(turn.Unlock)
			env.Setenv("PATH", path)
			env.Setenv("SILENT", silent.Addr().String())
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("KUBECONFIG", box.Kubeconfig())
			env.Setenv("KUBECACHEDIR", filepath.Join(filepath.Dir(box.Kubeconfig()), "cache"))
			return box.Repair(t.Context())
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":            exits,
			"await":            await,
			"fetch":            fetch,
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

func await(ts *testscript.TestScript, _ bool, args []string) { awaitMatch(ts, args[0], args[1]) }

func awaitMatch(ts *testscript.TestScript, file, expression string) (match string) {
	pattern, err := regexp.Compile("(?m)" + expression)
	ts.Check(err)
	eventually(ts, func() error {
		content, _ := os.ReadFile(ts.MkAbs(file)) // It may not exist yet.
		if match = string(pattern.Find(content)); match == "" {
			return fmt.Errorf("no match for %s in:\n%s", expression, content)
		}
		return nil
	})
	return match
}

func fetch(ts *testscript.TestScript, _ bool, args []string) {
	url := awaitMatch(ts, args[0], `http://127\.0\.0\.1:\d+`+args[1])
	eventually(ts, func() error {
		response, err := http.Get(url)
		ts.Check(err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		_, err = io.Copy(ts.Stdout(), response.Body)
		return err
	})
}

func eventually(ts *testscript.TestScript, check func() error) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%v", err)
		}
	}
}
