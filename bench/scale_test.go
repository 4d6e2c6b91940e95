//go:build unix

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/kkpdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var mostClusters = flag.Int("clusters", 10_000, "the larger fleet of BenchmarkScale; the smaller is a tenth of it. It also bounds that of BenchmarkSyncSets, and BenchmarkCrit has a tenth")

// BenchmarkScale checks a fleet, and one of ten times its size.
func BenchmarkScale(b *testing.B) {
	b.Run("Contexts", func(b *testing.B) {
		server, file := newServer(b, "contexts"), filepath.Join(b.TempDir(), "settings.yaml")
		var manifests strings.Builder
		for i := range 10 {
			fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app-%d}, data: {mode: production}}\n", i)
		}
		must(b, os.WriteFile(file, []byte(manifests.String()), 0o600))
		plugin(b, server.KubeconfigFile(), "reconcile", "-f", file).run(b)
		// Drift on every cluster gives the printer its share of the work.
		server.Delete(b, testenv.Ref{Kind: "ConfigMap", Namespace: "default", Name: "app-0"})
		scale(b, "contexts", func(clusters int) command {
			return plugin(b, manyContexts(b, server, clusters), "diff", "--all-contexts", "-f", file).exiting(1)
		})
	})
	b.Run("KKP", func(b *testing.B) {
		scale(b, "KKP clusters", func(clusters int) command {
			master := newServer(b, fmt.Sprint("master-", clusters))
			installation, err := kkpdemo.Install(b.Context(), master.Cluster)
			must(b, err)
			names, err := installation.AddFleet(b.Context(), clusters, newUserServer(b, fmt.Sprint("user-", clusters)).Kubeconfig())
			must(b, err)
			plugin(b, master.KubeconfigFile(), "reconcile", "--yes", fleetReconcilers, names[0]).run(b)
			return plugin(b, master.KubeconfigFile(), "diff", fleetReconcilers)
		})
	})
}

// scale times the small fleet before and after the large one, which takes minutes, so that a change in the machine's pace evens out.
func scale(b *testing.B, what string, diffOf func(clusters int) command) {
	b.Helper()
	few, many := *mostClusters/10, *mostClusters
	small, large := diffOf(few), diffOf(many)
	before := race(b, 1, small)[0]
	measured := large.run(b)
	after := small.run(b)
	record(fmt.Sprintf("diff, %d %s", few, what), "usercluster", before)
	record(fmt.Sprintf("diff, %d %s", many, what), "usercluster", measured)
	b.ReportMetric(float64(measured.wall), "ns/op")
	atMost(fmt.Sprintf("%d %s against %d: time", many, what, few), ratio(measured.wall, (before.wall+after.wall)/2), 11)
	atMost(fmt.Sprintf("%d %s: peak MiB", many, what), mebibytes(measured.peak), 1024)
}

// manyContexts writes a kubeconfig whose contexts all lead to one server, each by a cluster and a user of its own.
func manyContexts(b *testing.B, server *testenv.Cluster, count int) string {
	b.Helper()
	config, err := clientcmd.Load(server.Kubeconfig())
	must(b, err)
	first := config.Contexts[config.CurrentContext]
	for i := 1; i < count; i++ {
		name, context := fmt.Sprintf("context-%05d", i), first.DeepCopy()
		context.Cluster, context.AuthInfo = name, name
		config.Contexts[name], config.Clusters[name], config.AuthInfos[name] = context, config.Clusters[first.Cluster], config.AuthInfos[first.AuthInfo]
	}
	file := filepath.Join(b.TempDir(), "kubeconfig")
	must(b, clientcmd.WriteToFile(*config, file))
	return file
}
