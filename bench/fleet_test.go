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
	ours := race(b, 1, plugin(b, master.KubeconfigFile(), "diff", fleetReconcilers))[0]

	var peers []command
	for i, user := range users {
		peers = append(peers, kubectlDiff(b, user, user.KubeconfigFile(), renderForKubectl(b, master, names[i])))
	}
	loop := race(b, 1, peers...)[0]
	loop.wall, loop.cpu = loop.wall*clusters, loop.cpu*clusters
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
		loop.wall = min(loop.wall, time.Since(start)*clusters/sample)
	}
	speedup := report(b, fmt.Sprintf("diff, 1,000 KKP clusters (kubectl: scaled from %d)", sample), ours, loop)
	atLeast("diff, 1,000 KKP clusters: times as fast", speedup, 10)
	atMost("diff, 1,000 KKP clusters: peak MiB", mebibytes(ours.peak), 400)
}

func BenchmarkDistantCluster(b *testing.B) {
	const roundTrip = 50 * time.Millisecond
	master, installation := installKKP(b)
	user := newUserServer(b, "user")
	distantMaster, distantUser := distant(b, master, roundTrip), distant(b, user, roundTrip)
	must(b, installation.AddCluster(b.Context(), kkpdemo.Cluster{Name: "distant", Kubeconfig: []byte(testenv.ReadFile(b, distantUser))}))
	plugin(b, master.KubeconfigFile(), "reconcile", "distant").run(b)

	ours := race(b, shortRounds, plugin(b, distantMaster, "diff", "distant"))[0]
	peers := race(b, 1, kubectlDiff(b, user, distantUser, renderForKubectl(b, master, "distant")))[0]
	atLeast("diff, one KKP cluster 50 ms away: times as fast", report(b, "diff, one KKP cluster 50 ms away", ours, peers), 20)
}
