package answers_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fsnotify/fsnotify"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestAKillLeavesNoHalfFile(t *testing.T) {
	t.Parallel()
	// The padding makes a write long enough to be hit.
	padding := strings.Repeat("# "+strings.Repeat("-", 97)+"\n", 9000)
	files := map[string]string{"in/shop.yaml": shop(t) + padding, "config/fleet.yaml": configHead + padding}
	c := newCheckout(t, files)
	c.run(0, "reconcile -f in")
	c.edit("Deployment", "web", "{spec: {replicas: 9}}")
	for name, line := range map[string]string{
		"in/shop.yaml":      "keep deploy/web -f in --yes",
		"config/fleet.yaml": "accept deploy/web -f in --for 7d --reason why --config config/fleet.yaml",
	} {
		// The process is killed at the first thing that it does in the file's directory, then at the second, and so on.
		for step := 1; step <= 3; step++ {
			watcher, err := fsnotify.NewWatcher()
			must(t, err)
			must(t, watcher.Add(filepath.Join(c.dir, filepath.Dir(name))))
			cmd := c.command(testenv.Plugin(t), strings.Fields(line)...)
			must(t, cmd.Start())
			go func() {
				for range step {
					<-watcher.Events
				}
				_ = cmd.Process.Kill()
			}()
			_ = cmd.Wait()
			must(t, watcher.Close())

			// Whatever is left beside the file is no manifest, and the answer is there whole or not at all.
			code := 1
			if text := c.read(name); !strings.HasSuffix(text, padding) {
				t.Fatalf("%s has lost its end", name)
			} else if text != files[name] {
				code = 0
			}
			c.want(code, "diff -f in --config config/fleet.yaml", "4 objects")
			c.write(name, files[name])
		}
	}
}
