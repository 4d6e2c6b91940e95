// Package testenv holds the helpers of tests that use real API servers.
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
//
//	func TestDiffWritesNothing(t *testing.T) {
//		cluster := testenv.Server(t, "user")
//		cluster.Apply(t, "kubectl", manifest)
//		proxy := testenv.NewProxy(t, cluster.Config())
//		// ... run the code with proxy.Config() or proxy.KubeconfigFile() ...
//		if writes := proxy.Writes(); len(writes) > 0 {
//			t.Errorf("diff wrote: %v", writes)
//		}
//	}
//
// Helpers end the test when they fail, so call them on the test's goroutine.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

var (
	mainRuns bool
	started  *envtest.Fleet
	fleet    = sync.OnceValues(func() (_ *envtest.Fleet, err error) {
		started, err = envtest.Start(context.Background(), envtest.Options{Progress: os.Stderr})
		return started, err
	})
	servers sync.Map // name to func() (*Cluster, error)
)

// Main runs the tests, stops what they started and exits. Call it from TestMain.
func Main(m *testing.M) { os.Exit(Wrap(m).Run()) }

// Runner is a *testing.M that stops the fleet after the tests.
type Runner struct{ m *testing.M }

// Wrap is Main for use with testscript.Main or goleak.VerifyTestMain.
func Wrap(m *testing.M) Runner { return Runner{m} }

// Run runs the tests and returns the exit code.
func (r Runner) Run() int {
	mainRuns = true
	// No repair that a test makes may reach the journal of whoever runs it.
	state, err := os.MkdirTemp("", "usercluster-state-")
	if err = errors.Join(err, os.Setenv("XDG_STATE_HOME", state)); err != nil {
		fmt.Fprintln(os.Stderr, "making a state directory:", err)
		return 1
	}
	code := r.m.Run()
	err = errors.Join(removePlugin(), os.RemoveAll(state))
	if started != nil {
		err = errors.Join(err, started.Stop())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cleaning up:", err)
		return 1
	}
	return code
}

// Server returns the test binary's shared cluster of that name, and starts it
// on first use. Tests keep apart in it by namespace: see Cluster.Namespace.
func Server(t testing.TB, name string) *Cluster {
	t.Helper()
	return ServerWith(t, envtest.ClusterOptions{Name: name})
}

// ServerWith is Server with options. Those of the first call for a name hold.
func ServerWith(t testing.TB, opts envtest.ClusterOptions) *Cluster {
	t.Helper()
	once, _ := servers.LoadOrStore(opts.Name, sync.OnceValues(func() (*Cluster, error) { return start(opts) }))
	cluster, err := once.(func() (*Cluster, error))()
	skipIfUnsupported(t, err)
	return cluster
}

// NewServer starts a cluster for this test alone, at about 3 CPU-seconds.
func NewServer(t testing.TB, opts envtest.ClusterOptions) *Cluster {
	t.Helper()
	cluster, err := start(opts)
	skipIfUnsupported(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	return cluster
}

func start(opts envtest.ClusterOptions) (*Cluster, error) {
	if !mainRuns {
		return nil, errors.New("this package needs: func TestMain(m *testing.M) { testenv.Main(m) }")
	}
	f, err := fleet()
	if err != nil {
		return nil, err
	}
	cluster, err := f.Add(context.Background(), opts)
	if err != nil {
		return nil, err
	}
	return Connect(cluster)
}

func skipIfUnsupported(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, envtest.ErrUnsupported) {
		if HasNode() {
			t.Skip(err)
		}
		SkipUnlessCI(t, err.Error())
	}
	must(t, err)
}

// SkipUnlessCI skips a test that lacks a tool. Under CI=true, where every tool
// is installed, it fails the test instead.
func SkipUnlessCI(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Root returns the directory of go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared returns the path of a file in the directory "shared" beside the
// checkout, which holds upstream's recordings. It skips the test without it.
func Shared(t testing.TB, path string) string {
	t.Helper()
	dir := filepath.Join(Root(), "..", "shared")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("needs ../shared/%s beside the checkout: %v", path, err)
	}
	return filepath.Join(dir, filepath.FromSlash(path))
}

// Eventually calls check until it returns nil, and fails with its last error
// after two minutes.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(pause)
	}
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// Glob returns the files that match a pattern. It fails the test if there are
// none, since a loop over them would then check nothing.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	must(t, err)
	if len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return files
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
