//go:build unix

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var updatedObjects = flag.Int("updated-objects", 1000, "the objects of BenchmarkUpdate, a multiple of 50")

// relabelled returns a copy of a workload in which every object has another value in its label, but for the namespaces.
func relabelled(b *testing.B, dir string) string {
	b.Helper()
	files, err := os.ReadDir(dir)
	must(b, err)
	copied := b.TempDir()
	for _, file := range files {
		text := strings.ReplaceAll(testenv.ReadFile(b, filepath.Join(dir, file.Name())), "\n  labels:\n    app: ", "\n  labels:\n    app: next-")
		must(b, os.WriteFile(filepath.Join(copied, file.Name()), []byte(text), 0o600))
	}
	return copied
}

// BenchmarkUpdate changes objects that kubectl has deployed, and takes that back.
func BenchmarkUpdate(b *testing.B) {
	server, before := newServer(b, "update"), writeWorkload(b, "team", *updatedObjects)
	after := relabelled(b, before)
	kubectl(server.KubeconfigFile(), "apply", "--server-side", "-f", before).run(b)
	// Each pair leaves the cluster as it found it.
	steps := func(kubeconfig string) []command {
		return []command{
			plugin(b, kubeconfig, "reconcile", "-f", after), plugin(b, kubeconfig, "undo", "--yes"),
			kubectl(kubeconfig, "apply", "--server-side", "-f", after), kubectl(kubeconfig, "apply", "--server-side", "-f", before),
		}
	}
	works := []string{fmt.Sprintf("update of kubectl's %d objects", *updatedObjects), fmt.Sprintf("undo of %d updates", *updatedObjects)}
	hold := func(b *testing.B, place, kubeconfig string, rounds int) {
		b.Helper()
		costs := make([][]cost, 2*len(works))
		for range rounds {
			for i, step := range steps(kubeconfig) {
				costs[i] = append(costs[i], step.run(b))
			}
		}
		for i, work := range works {
			atLeast(work+place+": times as fast", report(b, work+place, median(costs[i]), median(costs[len(works)+i])), 1.5)
		}
	}
	b.Run("Near", func(b *testing.B) { hold(b, "", server.KubeconfigFile(), longRounds) })
	b.Run("Distant", func(b *testing.B) { hold(b, ", 50 ms away", distant(b, server), 1) })
	b.Run("Requests", func(b *testing.B) {
		proxy := testenv.NewProxy(b, server.Config())
		var recorded [][]testenv.Request
		for i, work := range works {
			sent := cost{}.withTraffic(b, steps(proxy.KubeconfigFile())[i], proxy)
			atMost(work+": requests for each", ratio(sent.requests, *updatedObjects), 2)
			recorded = append(recorded, proxy.Requests())
		}
		for i, work := range works {
			record(work, "bare client", bareClient(b, server.KubeconfigFile(), recorded[i]))
		}
	})
}
