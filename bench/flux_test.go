//go:build unix

package bench

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/crds"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// portForwardRequests are those for the Service, its Pods and the tunnel, which the counting proxy cannot carry.
const portForwardRequests = 3

// BenchmarkFlux has as many Kustomizations as BenchmarkHelm has releases, of the same objects, on one artifact.
func BenchmarkFlux(b *testing.B) {
	server := testenv.NewServer(b, envtest.ClusterOptions{Name: "flux", LoopbackWebhooks: true})
	for apiVersion, kind := range map[string]string{fluxdemo.KustomizeAPI: "Kustomization", fluxdemo.SourceAPI: "GitRepository"} {
		manifests, err := crds.Manifests(apiVersion, kind)
		must(b, err)
		must(b, server.InstallCRDs(b.Context(), manifests...))
	}
	artifacts := &fluxdemo.Server{Namespace: server.Namespace(b)}
	defer artifacts.Stop()
	must(b, artifacts.Start(b.Context(), server.Config()))

	files, checkout := map[string]string{}, b.TempDir()
	var script strings.Builder
	for i := range releases {
		namespace, name := releaseAt(i)
		var manifests strings.Builder
		for j, part := range append(mix, mix[0]) {
			object := fmt.Sprint(name, "-", j/len(mix))
			fmt.Fprintf(&manifests, "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %s%s",
				part.apiVersion, part.kind, object, namespace, strings.ReplaceAll(part.body, "NAME", object))
		}
		must(b, os.Mkdir(filepath.Join(checkout, name), 0o700))
		for file, text := range map[string]string{name + "/app.yaml": manifests.String(), name + "/kustomization.yaml": "resources: [app.yaml]"} {
			files[file] = text
			must(b, os.WriteFile(filepath.Join(checkout, file), []byte(text), 0o600))
		}
		built, kustomization := testenv.Objects(b, manifests.String()), testenv.Objects(b, fmt.Sprintf(`
{apiVersion: %s, kind: Kustomization, metadata: {name: %s, namespace: %s},
 spec: {interval: 1h, path: %[2]s, sourceRef: {kind: GitRepository, name: apps}}}`, fluxdemo.KustomizeAPI, name, artifacts.Namespace))[0]
		fluxdemo.Reconcile(kustomization, "main", built)
		server.Apply(b, "flux", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
		server.ApplyObjects(b, fluxdemo.Manager, append(built, kustomization)...)
		if i < sampledReleases {
			// Exit code 1 is no failure: Flux's labels are not in the files.
			fmt.Fprintf(&script, "kubectl --cache-dir %q diff --server-side --force-conflicts -k %q; [ $? -le 1 ] || exit 2\n",
				filepath.Join(scratch, "cache"), filepath.Join(checkout, name))
		}
	}
	server.Apply(b, "source-controller", artifacts.Publish(artifacts.Namespace, "apps", "main", files))

	peer := command{args: []string{"sh", "-c", script.String()}, kubeconfig: server.KubeconfigFile()}
	peers := race(b, longRounds, peer)[0].withTraffic(b, peer, testenv.NewProxy(b, server.Config()))
	const scale = releases / sampledReleases
	peers.wall, peers.cpu, peers.requests, peers.bytes = peers.wall*scale, peers.cpu*scale, peers.requests*scale, peers.bytes*scale

	mirror := httptest.NewServer(artifacts)
	defer mirror.Close()
	us := plugin(b, server.KubeconfigFile(), "diff", "--from", "flux")
	mirrored := plugin(b, server.KubeconfigFile(), "diff", "--from", "flux", "--flux-artifacts", mirror.URL)
	ours := race(b, shortRounds, us)[0].withTraffic(b, mirrored, testenv.NewProxy(b, server.Config()))
	ours.requests += portForwardRequests
	atLeast("100 Kustomizations: times as fast", report(b, "diff, 100 Kustomizations", ours, peers), 20)
	atMost("100 Kustomizations: requests", float64(ours.requests), 60)

	// An audit cannot see a removed key, so this shows that the objects were compared.
	namespace, name := releaseAt(releases - 1)
	server.Patch(b, "kubectl-edit", testenv.Ref{Kind: "ConfigMap", Namespace: namespace, Name: name + "-0"}, "{data: {LOG_LEVEL: null}}")
	us.exiting(1).run(b)
}
