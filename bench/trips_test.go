//go:build unix

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func listableKinds(b *testing.B, server *testenv.Cluster) []string {
	b.Helper()
	kinds, err := exec.Command("kubectl", "--kubeconfig", server.KubeconfigFile(), "--cache-dir", b.TempDir(), "api-resources", "--verbs=list", "-o", "name").Output()
	// kubectl fails for an APIService that no Pod serves, but lists the rest.
	if len(kinds) == 0 {
		b.Fatalf("kubectl lists no kinds: %v", err)
	}
	return strings.Fields(string(kinds))
}

// getEveryKind asks for JSON, which is the format that kubectl prints fastest.
func getEveryKind(b *testing.B, server *testenv.Cluster, kubeconfig string) command {
	b.Helper()
	return kubectl(kubeconfig, "get", strings.Join(listableKinds(b, server), ","), "-A", "-o", "json")
}

func benchmarkWholeCluster(b *testing.B, server *testenv.Cluster, content string) {
	b.Helper()
	work := fmt.Sprintf("--from all --hand-made, %s and %d kinds", content, len(listableKinds(b, server)))
	nearAndFar(b, server, work, 3, 14, func(kubeconfig string) (us, peer command) {
		return plugin(b, kubeconfig, "diff", "--from", "all", "--hand-made").allowingDrift(), getEveryKind(b, server, kubeconfig)
	})
}

// BenchmarkManyKinds checks all of a cluster that has the kinds of several operators, most of them unused.
func BenchmarkManyKinds(b *testing.B) {
	const kinds, kindsPerGroup = 110, 4
	server := newServer(b, "kinds")
	var definitions [][]byte
	for i := range kinds - len(listableKinds(b, server)) {
		definitions = append(definitions, fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: part%[1]ds.operator%[2]d.example.com}
spec:
  group: operator%[2]d.example.com
  scope: Namespaced
  names: {kind: Part%[1]d, plural: part%[1]ds}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, i, i/kindsPerGroup))
	}
	must(b, server.InstallCRDs(b.Context(), definitions...))
	chart := chartOf(b, 10)
	for i := range 8 {
		namespace, name := releaseAt(i)
		testenv.Helm4.Run(b, server, "install", name, chart, "-n", namespace, "--create-namespace")
	}
	benchmarkWholeCluster(b, server, "8 releases")
}

// BenchmarkOneRelease is the check that somebody waits for at a terminal. Its time is that of its round trips, the handshake's included.
func BenchmarkOneRelease(b *testing.B) {
	server := newServer(b, "release")
	testenv.Helm4.Run(b, server, "install", "app", chartOf(b, 5), "-n", "team", "--create-namespace")
	const work = "one release of 5 objects"
	commands := func(kubeconfig string) (us, peer command) {
		return plugin(b, kubeconfig, "diff", "--from", "helm/app", "-n", "team"), helmDiff(b, kubeconfig, releaseName{"team", "app"})
	}
	nearAndFar(b, server, work, 3, 3, commands)
	b.Run("RoundTrips", func(b *testing.B) {
		us, _ := commands(distant(b, server))
		ours := race(b, shortRounds, us)[0]
		b.ReportMetric(float64(ours.wall), "ns/op")
		atMost(work+", 50 ms away: round trips", ratio(ours.wall, farAway), 5)
	})
}
