//go:build unix

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/kkpdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var fleetReconcilers = "--only=" + strings.Join(kkpdemo.FleetReconcilers(), ",")

func newUserServer(b *testing.B, name string) *testenv.Cluster {
	b.Helper()
	return testenv.NewServer(b, envtest.ClusterOptions{Name: name, ServiceCIDR: kkpdemo.ServiceCIDR})
}

func installKKP(b *testing.B) (*testenv.Cluster, *kkpdemo.Installation) {
	b.Helper()
	master := newServer(b, "master")
	installation, err := kkpdemo.Install(b.Context(), master.Cluster)
	must(b, err)
	return master, installation
}

// renderForKubectl writes what a cluster's user cluster should hold.
func renderForKubectl(b *testing.B, master *testenv.Cluster, cluster string) string {
	b.Helper()
	objects, err := exec.Command(testenv.Plugin(b), "render", cluster, "--on=user", "--only=kkp-resources", "--show-secrets",
		"--kubeconfig", master.KubeconfigFile()).Output()
	must(b, err)
	file := filepath.Join(b.TempDir(), "user-cluster.yaml")
	must(b, os.WriteFile(file, objects, 0o600))
	return file
}

// kubectlDiff first lets kubectl own the objects, so that it finds them in sync too.
func kubectlDiff(b *testing.B, user *testenv.Cluster, kubeconfig, file string) command {
	b.Helper()
	kubectl(user.KubeconfigFile(), "apply", "--server-side", "--force-conflicts", "-f", file).run(b)
	return kubectl(kubeconfig, "diff", "--server-side", "-f", file)
}

// withFleetTraffic adds what a command sends to a master and its user clusters,
// which take the servers in turn. It leaves them pointing at the counting proxies.
func (c cost) withFleetTraffic(b *testing.B, run command, master *testenv.Cluster, users []*testenv.Cluster, names []string) cost {
	b.Helper()
	var proxies []*testenv.Proxy
	for _, user := range users {
		proxies = append(proxies, testenv.NewProxy(b, user.Config()))
	}
	for i, name := range names {
		secret := testenv.Ref{Kind: "Secret", Namespace: kkpdemo.Namespace(name), Name: "admin-kubeconfig"}
		master.Patch(b, "bench", secret, fmt.Sprintf("{stringData: {kubeconfig: %q}}", proxies[i%len(proxies)].Kubeconfig()))
	}
	c = c.withTraffic(b, run, testenv.NewProxy(b, master.Config()))
	for _, proxy := range proxies {
		c = c.plus(proxy)
	}
	return c
}

// looped scales the cost of one peer to a loop over a fleet, at the best parallelism in a sample of runs.
func (c cost) looped(b *testing.B, peers []command, clusters, sample int) cost {
	b.Helper()
	c.wall, c.cpu = c.wall*time.Duration(clusters), c.cpu*time.Duration(clusters)
	c.requests, c.bytes = c.requests*clusters, c.bytes*clusters
	for _, parallelism := range []int{2, 4, 8} {
		var processes errgroup.Group
		processes.SetLimit(parallelism)
		start := time.Now()
		for i := range sample {
			processes.Go(func() error {
				_, err := peers[i%len(peers)].measure()
				return err
			})
		}
		must(b, processes.Wait())
		c.wall = min(c.wall, time.Since(start)*time.Duration(clusters)/time.Duration(sample))
	}
	return c
}

func BenchmarkFleet(b *testing.B) {
	const clusters, sample = 1000, 24
	master, installation := installKKP(b)
	users := []*testenv.Cluster{newUserServer(b, "user-1"), newUserServer(b, "user-2")}
	kubeconfigs := make([][]byte, clusters)
	for i := range kubeconfigs {
		admin, err := users[i%len(users)].AddUser(fmt.Sprint("admin-", i), "system:masters")
		must(b, err)
		kubeconfigs[i] = admin.Kubeconfig()
	}
	names, err := installation.AddFleet(b.Context(), clusters, kubeconfigs...)
	must(b, err)
	plugin(b, master.KubeconfigFile(), append([]string{"reconcile", "--yes", fleetReconcilers}, names[:len(users)]...)...).run(b)
	diff := plugin(b, master.KubeconfigFile(), "diff", fleetReconcilers)
	ours := race(b, 1, diff)[0].withFleetTraffic(b, diff, master, users, names)

	var peers []command
	for i, user := range users {
		peers = append(peers, kubectlDiff(b, user, user.KubeconfigFile(), renderForKubectl(b, master, names[i])))
	}
	loop := race(b, 1, peers...)[0].withTraffic(b, peers[0], testenv.NewProxy(b, users[0].Config()))
	loop = loop.looped(b, peers, clusters, sample)
	speedup := report(b, fmt.Sprintf("diff, 1,000 KKP clusters (kubectl: scaled from %d)", sample), ours, loop)
	atLeast("diff, 1,000 KKP clusters: times as fast", speedup, 10)
	atMost("diff, 1,000 KKP clusters: peak MiB", mebibytes(ours.peak), 400)
}

func BenchmarkDistantCluster(b *testing.B) {
	master, installation := installKKP(b)
	user := newUserServer(b, "user")
	distantMaster, distantUser := distant(b, master), distant(b, user)
	must(b, installation.AddCluster(b.Context(), kkpdemo.Cluster{Name: "distant", Kubeconfig: []byte(testenv.ReadFile(b, distantUser))}))
	plugin(b, master.KubeconfigFile(), "reconcile", "distant").run(b)

	diff := plugin(b, distantMaster, "diff", "distant")
	ours := race(b, shortRounds, diff)[0].withFleetTraffic(b, diff, master, []*testenv.Cluster{user}, []string{"distant"})
	peer := kubectlDiff(b, user, distantUser, renderForKubectl(b, master, "distant"))
	peers := race(b, 1, peer)[0].withTraffic(b, peer, testenv.NewProxy(b, user.Config()))
	atLeast("diff, one KKP cluster 50 ms away: times as fast", report(b, "diff, one KKP cluster 50 ms away", ours, peers), 20)
}
