//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/crds"
)

// writeRepeated writes a file with a head, and then a format for each number below count.
func writeRepeated(b *testing.B, head, format string, count int) string {
	b.Helper()
	text, file := []byte(head), filepath.Join(b.TempDir(), "repeated.yaml")
	for i := range count {
		text = fmt.Appendf(text, format, i)
	}
	must(b, os.WriteFile(file, text, 0o600))
	return file
}

// compareCPU holds the CPU time of a second command to a multiple of that of a first.
func compareCPU(b *testing.B, works [2]string, limit float64, first, second command) {
	b.Helper()
	costs := race(b, 1, first, second)
	for i, work := range works {
		record(work, "usercluster", costs[i])
	}
	b.ReportMetric(float64(costs[1].wall), "ns/op")
	atMost(works[1]+" against "+works[0]+": CPU", ratio(costs[1].cpu, costs[0].cpu), limit)
}

func BenchmarkRules(b *testing.B) {
	server := newServer(b, "rules")
	diffOf := func(objects, rules int, output string) command {
		manifests := writeRepeated(b, "", "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a%d}, data: {a: b}}\n", objects)
		config := writeRepeated(b, "apiVersion: usercluster.dev/v1\nkind: Config\nignore:\n", "- {kind: ConfigMap, name: a%d, paths: [.data.a]}\n", rules)
		return plugin(b, server.KubeconfigFile(), "diff", "--config", config, "-f", manifests, "-o", output).exiting(1)
	}
	b.Run("OneForEachObject", func(b *testing.B) {
		compareCPU(b, [2]string{"1,000 objects with a rule each", "10,000 with a rule each"}, 11, diffOf(1000, 1000, "name"), diffOf(10_000, 10_000, "name"))
	})
	b.Run("Warnings", func(b *testing.B) {
		// Each rule that matches no object is a warning.
		compareCPU(b, [2]string{"20,000 warnings as JSON", "20,000 warnings as JUnit"}, 1.5, diffOf(1, 20_000, "json"), diffOf(1, 20_000, "junit"))
	})
}

// BenchmarkRecordLimits refuses a few MiB of Helm records that unpack to 50 times 30 MiB.
func BenchmarkRecordLimits(b *testing.B) {
	const records, size = 50, 30 << 20
	server := newServer(b, "limits")
	for _, shape := range []struct{ name, content string }{
		{"text", "  text: " + strings.Repeat("x", 1<<20) + "\n"},
		{"lines", "  items:\n" + strings.Repeat("  - a: b\n", 1000)},
	} {
		b.Run(shape.name, func(b *testing.B) {
			object := "---\napiVersion: example.com/v1\nkind: Large\nmetadata: {name: large}\nspec:\n" + shape.content
			manifest, namespace := strings.Repeat(object, size/len(object)), server.Namespace(b)
			for i := range records {
				name := "large-" + strconv.Itoa(i)
				release := map[string]any{"name": name, "namespace": namespace, "version": 1, "info": map[string]string{"status": "deployed"}, "manifest": manifest}
				_, err := server.Typed.CoreV1().Secrets(namespace).Create(b.Context(), &corev1.Secret{
					ObjectMeta: metav1.ObjectMeta{
						Name: "sh.helm.release.v1." + name + ".v1", Labels: map[string]string{"owner": "helm", "name": name, "version": "1", "status": "deployed"},
					},
					Type: "helm.sh/release.v1", Data: map[string][]byte{"release": packRecord(b, release)},
				}, metav1.CreateOptions{})
				must(b, err)
			}
			work := "refusal of 1,500 MiB of " + shape.name + " in Helm records"
			ours := plugin(b, server.KubeconfigFile(), "diff", "--from", "helm", "-n", namespace).exiting(2).run(b)
			record(work, "usercluster", ours)
			b.ReportMetric(float64(ours.wall), "ns/op")
			atMost(work+": MiB", mebibytes(ours.peak), 1024)
		})
	}
}

// A critCluster has no infrastructure yet, so a check costs little besides the search for its machines.
const critCluster = `
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: %s, namespace: %s}, spec: {paused: false}}
`

const critMachine = `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[3]s, namespace: %[2]s}
spec:
  clusterName: %[1]s
  bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: CritConfig, name: %[3]s}}
  infrastructureRef: {apiGroup: example.com, kind: Host, name: %[3]s}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: CritConfig
metadata:
  name: %[3]s
  namespace: %[2]s
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: %[3]s, uid: %[3]s}]
spec: {config: "{apiVersion: crit.sh/v1alpha2, kind: WorkerConfiguration}"}
`

// BenchmarkCrit checks Cluster API clusters of three machines that all share a namespace.
func BenchmarkCrit(b *testing.B) {
	fleetOf := func(clusters int) (kubeconfig string) {
		server := newServer(b, fmt.Sprint("crit-", clusters))
		clusterAPI, err := crds.Manifests("cluster.x-k8s.io/v1beta2", "Cluster", "Machine")
		must(b, err)
		crit, err := crds.Manifests("bootstrap.cluster.x-k8s.io/v1alpha2", "CritConfig")
		must(b, err)
		must(b, server.InstallCRDs(b.Context(), append(clusterAPI, crit...)...))
		namespace := server.Namespace(b)
		for i := range clusters {
			name := fmt.Sprint("cluster-", i)
			text := fmt.Appendf(nil, critCluster, name, namespace)
			for machine := range 3 {
				text = fmt.Appendf(text, critMachine, name, namespace, fmt.Sprint(name, "-", machine))
			}
			server.Create(b, "capi", string(text))
		}
		return server.KubeconfigFile()
	}
	few, many := *mostClusters/100, *mostClusters/10
	small, large := fleetOf(few), fleetOf(many)
	for _, args := range [][]string{{"diff"}, {"reconcile", "--yes"}} {
		works := [2]string{fmt.Sprintf("%s, %d Crit clusters in one namespace", args[0], few), fmt.Sprintf("%s, %d Crit clusters", args[0], many)}
		compareCPU(b, works, 11, plugin(b, small, args...).allowingDrift(), plugin(b, large, args...).allowingDrift())
	}
}
