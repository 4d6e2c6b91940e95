package envtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/kubernetes"
)

var sharedFleet *Fleet

func TestMain(m *testing.M) {
	var err error
	if sharedFleet, err = Start(context.Background(), Options{Backend: BackendEnvtest, Progress: os.Stderr}); err == nil {
		m.Run()
		err = sharedFleet.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var startPlain = sync.OnceValues(func() (*Cluster, error) {
	return sharedFleet.Add(context.Background(), ClusterOptions{Name: "plain"})
})

// plainCluster returns a shared cluster with the default options.
func plainCluster(t *testing.T) *Cluster {
	t.Helper()
	cluster, err := startPlain()
	must(t, err)
	return cluster
}

func clientOf(user *User) *kubernetes.Clientset { return kubernetes.NewForConfigOrDie(user.Config()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func serversIn(t *testing.T, dir string) (servers []process) {
	t.Helper()
	processes, err := listProcesses(t.Context())
	must(t, err)
	for _, p := range processes {
		if p.servesFrom(dir) {
			servers = append(servers, p)
		}
	}
	return servers
}

// gone returns an error while a fleet's directory or servers exist.
func gone(t *testing.T, dir string) error {
	t.Helper()
	if _, err := os.Stat(dir); err == nil {
		return fmt.Errorf("%s still exists", dir)
	}
	if servers := serversIn(t, dir); len(servers) > 0 {
		return fmt.Errorf("still running: %v", servers)
	}
	return nil
}
