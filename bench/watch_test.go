//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// idleWindow is how long the watcher is observed while nothing changes.
const idleWindow = 20 * time.Second

// startWatch returns once the watcher is ready. It runs until stop is called.
func startWatch(b *testing.B, binary, kubeconfig string) (pid int, stop func()) {
	b.Helper()
	process := exec.Command(binary, "reconcile", "--watch", "--yes", fleetReconcilers, "--health-address=127.0.0.1:0", "--kubeconfig", kubeconfig)
	notes, err := process.StderrPipe()
	must(b, err)
	must(b, process.Start())
	stop = func() {
		_ = process.Process.Signal(os.Interrupt)
		_ = process.Wait()
	}
	b.Cleanup(stop)
	var readyz string
	for lines := bufio.NewScanner(notes); readyz == "" && lines.Scan(); {
		readyz = regexp.MustCompile(`http://\S+/readyz`).FindString(lines.Text())
	}
	testenv.Eventually(b, func() error {
		response, err := http.Get(readyz)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", readyz, response.Status)
		}
		return nil
	})
	return process.Process.Pid, stop
}

func residentBytes(b *testing.B, pid int) int64 {
	b.Helper()
	var size, pages int64
	_, err := fmt.Sscan(testenv.ReadFile(b, "/proc/"+strconv.Itoa(pid)+"/statm"), &size, &pages)
	must(b, err)
	return pages * int64(os.Getpagesize())
}

// timeRepairs edits an object, and waits until a watch of our own shows the repair.
func timeRepairs(b *testing.B, user *testenv.Cluster, edits int) time.Duration {
	b.Helper()
	ref := testenv.Ref{Kind: "ConfigMap", Namespace: "kube-public", Name: "cluster-info"}
	current := metav1.ObjectMeta{Name: ref.Name, ResourceVersion: "0"}
	changes, err := user.Typed.CoreV1().ConfigMaps(ref.Namespace).Watch(b.Context(), metav1.SingleObject(current))
	must(b, err)
	defer changes.Stop()
	await := func(value string, present bool) {
		for change := range changes.ResultChan() {
			if configMap, ok := change.Object.(*corev1.ConfigMap); ok && (configMap.Data["kubeconfig"] == value) == present {
				return
			}
		}
		b.Fatal("the watch ended")
	}
	times := make([]time.Duration, edits)
	for i := range times {
		value, start := fmt.Sprint("edit-", i), time.Now()
		user.Patch(b, "kubectl-edit", ref, "data: {kubeconfig: "+value+"}")
		await(value, true)
		await(value, false)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[edits/2]
}

func BenchmarkWatch(b *testing.B) {
	const clusters = 200
	master, installation := installKKP(b)
	// The edited cluster has a server to itself, or 200 would race to repair it.
	edited, shared := newUserServer(b, "edited"), newUserServer(b, "shared")
	proxies := []*testenv.Proxy{testenv.NewProxy(b, master.Config()), testenv.NewProxy(b, shared.Config())}
	kubeconfigs := append([][]byte{edited.Kubeconfig()}, slices.Repeat([][]byte{proxies[1].Kubeconfig()}, clusters-1)...)
	names, err := installation.AddFleet(b.Context(), clusters, kubeconfigs...)
	must(b, err)
	plugin(b, master.KubeconfigFile(), "reconcile", "--yes", fleetReconcilers, names[0], names[1]).run(b)

	observe := func(binary string) (resident int64, requests int, latency time.Duration) {
		pid, stop := startWatch(b, binary, proxies[0].KubeconfigFile())
		defer stop()
		for _, proxy := range proxies {
			proxy.Reset()
		}
		time.Sleep(idleWindow)
		for _, proxy := range proxies {
			requests += len(slices.DeleteFunc(proxy.Requests(), testenv.Request.Watch))
		}
		// After 25 repairs the object would be contested.
		return residentBytes(b, pid), requests, timeRepairs(b, edited, 21)
	}
	resident, requests, latency := observe(testenv.Plugin(b))
	if baseline != "" {
		_, _, before := observe(baseline)
		atMost("watch: from an edit to its repair, against the baseline", ratio(latency, before), slowerThanBaseline)
	}
	// On the master, and in the 199 clusters.
	crowd(b, master, "default", 25_000, 0)
	crowd(b, shared, "kube-system", 25_000, 0)
	crowded, _, _ := observe(testenv.Plugin(b))

	b.ReportMetric(float64(latency), "ns/op")
	atMost("watch: median ms from an edit to its repair", float64(latency.Microseconds())/1000, 100)
	atMost("watch: requests but watches in 20 idle seconds", float64(requests), 0)
	atMost("watch, 200 KKP clusters: MiB of RSS each", mebibytes(resident)/clusters, 3)
	atMost("the same among 25,000 Secrets: MiB of RSS each", mebibytes(crowded)/clusters, 3)
}
