package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

var (
	pluginDir   string
	buildPlugin = sync.OnceValues(func() (_ string, err error) {
		if pluginDir, err = os.MkdirTemp("", "usercluster-plugin-"); err != nil {
			return "", err
		}
		path := filepath.Join(pluginDir, "kubectl-usercluster")
		if runtime.GOOS == "windows" {
			path += ".exe"
		}
		// Leaving out debug information halves the time to link.
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/kubectl-usercluster")
		build.Dir = Root()
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building the plugin: %w\n%s", err, output)
		}
		return path, nil
	})
)

// Plugin returns the path of the kubectl-usercluster binary: the one in
// $USERCLUSTER_TEST_PLUGIN, or else one built once for this test binary.
func Plugin(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("USERCLUSTER_TEST_PLUGIN"); path != "" {
		_, err := os.Stat(path) // This also tells the test cache that results depend on it.
		must(t, err)
		return path
	}
	path, err := buildPlugin()
	must(t, err)
	return path
}

func removePlugin() error { return os.RemoveAll(pluginDir) }
