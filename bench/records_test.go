//go:build unix

package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var accountedObjects = flag.Int("accounted-objects", 50_000, "the objects of BenchmarkAccount and BenchmarkSnapshot/Large")

const (
	releases          = 100
	releaseNamespaces = 10
	oldRevisions      = 10
	// sampledReleases is how many the peer checks. Its time is scaled to all.
	sampledReleases = 10
)

func releaseAt(i int) (namespace, name string) {
	return fmt.Sprint("team-", i%releaseNamespaces), fmt.Sprint("app-", i)
}

type releaseName struct{ namespace, name string }

// helmDiff is how people check releases without us.
func helmDiff(b *testing.B, kubeconfig string, all ...releaseName) command {
	b.Helper()
	var script strings.Builder
	for _, r := range all {
		// Exit code 1 is no failure: Helm's marks are not in the manifest.
		// The namespace goes into the context, since -n would refuse a chart's objects in other namespaces.
		fmt.Fprintf(&script, `awk '1; /^- context:/ {print "    namespace: %[3]s"}' "$KUBECONFIG" >%[5]q
%[1]q get manifest %[2]s -n %[3]s | kubectl --kubeconfig %[5]q --cache-dir %[4]q diff --server-side --force-conflicts -f -; [ $? -le 1 ] || exit 2
`, testenv.Helm4.Path(b), r.name, r.namespace, filepath.Join(scratch, "cache"), filepath.Join(scratch, "release.kubeconfig"))
	}
	return command{args: []string{"sh", "-c", script.String()}, kubeconfig: kubeconfig}
}

// chartOf writes a chart whose objects take the kinds of the mix in turn.
func chartOf(b *testing.B, objects int) string {
	b.Helper()
	files := map[string]string{}
	for i := range objects {
		part, name := mix[i%len(mix)], fmt.Sprint("{{ .Release.Name }}-", i/len(mix))
		files[fmt.Sprintf("templates/%d.yaml", i)] = fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s%s",
			part.apiVersion, part.kind, name, strings.ReplaceAll(part.body, "NAME", name))
	}
	return testenv.Chart(b, files)
}

func BenchmarkHelm(b *testing.B) {
	servers, chart := []*testenv.Cluster{newServer(b, "helm"), newServer(b, "history")}, chartOf(b, 10)
	var commands []command
	for _, server := range servers {
		var installs errgroup.Group
		installs.SetLimit(4)
		for i := range releases {
			namespace, name := releaseAt(i)
			install := testenv.Helm4.Command(b, server, "install", name, chart, "-n", namespace, "--create-namespace")
			installs.Go(install.Run)
		}
		must(b, installs.Wait())
		commands = append(commands, plugin(b, server.KubeconfigFile(), "diff", "--from", "helm"))
	}
	addHistory(b, servers[1])

	var sample []releaseName
	for i := range sampledReleases {
		namespace, name := releaseAt(i)
		sample = append(sample, releaseName{namespace, name})
	}
	peer := helmDiff(b, servers[0].KubeconfigFile(), sample...)
	peers := race(b, longRounds, peer)[0].withTraffic(b, peer, testenv.NewProxy(b, servers[0].Config()))
	const scale = releases / sampledReleases
	peers.wall, peers.cpu, peers.requests, peers.bytes = peers.wall*scale, peers.cpu*scale, peers.requests*scale, peers.bytes*scale

	costs := race(b, shortRounds, commands...)
	for i, server := range servers {
		costs[i] = costs[i].withTraffic(b, commands[i], testenv.NewProxy(b, server.Config()))
	}
	atLeast("100 Helm releases: times as fast", report(b, "diff, 100 Helm releases", costs[0], peers), 100)
	atMost("100 Helm releases: requests", float64(costs[0].requests), 60)
	record("diff, 100 Helm releases with 10 old revisions", "usercluster", costs[1])
	atMost("10 old revisions against none: time", ratio(costs[1].wall, costs[0].wall), 1.5)
	atMost("10 old revisions: requests", float64(costs[1].requests), 60)
}

// packRecord encodes a release as Helm stores it.
func packRecord(b *testing.B, release map[string]any) []byte {
	b.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(b, json.NewEncoder(writer).Encode(release))
	must(b, writer.Close())
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

// addHistory leaves each release's records as ten upgrades that change nothing would.
func addHistory(b *testing.B, server *testenv.Cluster) {
	b.Helper()
	first, err := server.Typed.CoreV1().Secrets("").List(b.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	must(b, err)
	for _, stored := range first.Items {
		unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored.Data["release"])))
		must(b, err)
		var release map[string]any
		must(b, json.NewDecoder(unpacked).Decode(&release))
		secrets := server.Typed.CoreV1().Secrets(stored.Namespace)
		must(b, secrets.Delete(b.Context(), stored.Name, metav1.DeleteOptions{}))
		for revision := 1; revision <= oldRevisions+1; revision++ {
			status := "superseded"
			if revision > oldRevisions {
				status = "deployed"
			}
			release["version"], release["info"].(map[string]any)["status"] = revision, status
			next := stored.DeepCopy()
			next.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", release["name"], revision), Labels: next.Labels}
			next.Labels["version"], next.Labels["status"] = strconv.Itoa(revision), status
			next.Data["release"] = packRecord(b, release)
			_, err := secrets.Create(b.Context(), next, metav1.CreateOptions{FieldManager: "Helm"})
			must(b, err)
		}
	}
}

// fillAccount gives most objects an annotation to be checked against, which costs the most.
// Half are Secrets, whose values must all be known before any drift is shown.
func fillAccount(b *testing.B, server *testenv.Cluster) {
	b.Helper()
	configMaps, secrets := server.Typed.CoreV1().ConfigMaps("default"), server.Typed.CoreV1().Secrets("default")
	writers, ctx := errgroup.WithContext(b.Context())
	writers.SetLimit(32)
	for i := range *accountedObjects / 2 {
		writers.Go(func() error {
			meta := metav1.ObjectMeta{Name: fmt.Sprint("app-", i)}
			configMap := &corev1.ConfigMap{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta,
				Data: map[string]string{"value": strings.Repeat("x", 512)},
			}
			secret := &corev1.Secret{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: meta,
				Data: map[string][]byte{"value": fmt.Appendf(nil, "%d-%s", i, strings.Repeat("Y", 384))},
			}
			_, configMapErr := configMaps.Create(ctx, configMap, madeBy(b, i, configMap))
			_, secretErr := secrets.Create(ctx, secret, madeBy(b, i, secret))
			return errors.Join(configMapErr, secretErr)
		})
	}
	must(b, writers.Wait())
}

func BenchmarkAccount(b *testing.B) {
	server := newServer(b, "account")
	fillAccount(b, server)
	us := plugin(b, server.KubeconfigFile(), "diff", "--from", "all", "--hand-made")
	measure := func(work string, us command) cost {
		ours := race(b, longRounds, us)[0].withTraffic(b, us, testenv.NewProxy(b, server.Config()))
		record(work, "usercluster", ours)
		atMost(work+": MiB", mebibytes(ours.peak), 300)
		return ours
	}
	work := fmt.Sprintf("--from all --hand-made, %d objects", *accountedObjects)
	b.ReportMetric(float64(measure(work, us).wall), "ns/op")
	edit := []byte(`{"data": {"value": "edited"}}`)
	_, err := server.Typed.CoreV1().ConfigMaps("default").Patch(b.Context(), "app-2", types.MergePatchType, edit, metav1.PatchOptions{FieldManager: "kubectl-edit"})
	must(b, err)
	measure(work+", one drifted", us.exiting(1))
}

// madeBy gives one object in ten to a person and one to an operator. The rest get kubectl's annotation.
func madeBy(b *testing.B, i int, object metav1.Object) metav1.CreateOptions {
	b.Helper()
	switch i % 10 {
	case 0:
		return metav1.CreateOptions{FieldManager: "kubectl-create"}
	case 1:
		return metav1.CreateOptions{FieldManager: "an-operator"}
	}
	applied, err := json.Marshal(object)
	if err != nil {
		b.Error(err)
	}
	object.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)})
	return metav1.CreateOptions{FieldManager: "kubectl-client-side-apply"}
}
