//go:build unix

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func BenchmarkSnapshot(b *testing.B) {
	server, file := newServer(b, "snapshot"), filepath.Join(b.TempDir(), "saved.json.gz")
	kubectl(server.KubeconfigFile(), "apply", "--server-side", "-f", writeWorkload(b, "team", 1000)).run(b)
	nearAndFar(b, server, "snapshot, 1,000 objects", 3, 10, func(kubeconfig string) (us, peer command) {
		return plugin(b, kubeconfig, "snapshot", "--to", file), getEveryKind(b, server, kubeconfig)
	})
	b.Run("Compare", func(b *testing.B) {
		var costs []cost
		// All contexts lead to one server, which must not be asked for every list at once.
		for _, clusters := range []int{10, 100} {
			costs = append(costs, race(b, 1, plugin(b, manyContexts(b, server, clusters), "compare", "--all-contexts", "--concurrency=4", "--connect-timeout=1m"))[0])
			record(fmt.Sprintf("compare, %d clusters of 1,000 objects", clusters), "usercluster", costs[len(costs)-1])
		}
		b.ReportMetric(float64(costs[1].wall), "ns/op")
		atMost("compare, 100 clusters against 10: time", ratio(costs[1].wall, costs[0].wall), 11)
	})
	b.Run("Large", func(b *testing.B) {
		fillAccount(b, server)
		measure := func(name string, exitCode int, args ...string) {
			work, ours := fmt.Sprintf("%s, %d objects", name, *accountedObjects), plugin(b, server.KubeconfigFile(), args...).exiting(exitCode).run(b)
			record(work, "usercluster", ours)
			atMost(work+": MiB", mebibytes(ours.peak), 300)
		}
		measure("snapshot", 0, "snapshot", "--to", file)
		server.Patch(b, "kubectl-edit", testenv.Ref{Kind: "ConfigMap", Namespace: "team-0", Name: "app-0"}, "{data: {edited: 'yes'}}")
		measure("diff --since", 1, "diff", "--since", file)
		measure("compare with a snapshot", 1, "compare", file, "--all-contexts")
	})
}
