//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/crds"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// A syncedCluster has a workload that Argo CD has deployed, an Application for each namespace, and one hand edit.
type syncedCluster struct {
	*testenv.Cluster
	// manifests are the workload's, and next is a commit that changes one file of them.
	manifests, next  string
	snapshot, report string
}

func newSyncedCluster(b *testing.B, objects int) syncedCluster {
	b.Helper()
	c := syncedCluster{
		Cluster: newServer(b, fmt.Sprint("synced-", objects)), manifests: writeWorkload(b, "team", objects), next: writeWorkload(b, "team", objects),
		snapshot: filepath.Join(b.TempDir(), "saved.json.gz"), report: filepath.Join(b.TempDir(), "report.json"),
	}
	changed := filepath.Join(c.next, "team-1.yaml")
	must(b, os.WriteFile(changed, []byte(strings.ReplaceAll(testenv.ReadFile(b, changed), "LOG_LEVEL: info", "LOG_LEVEL: warn")), 0o600))
	definitions, err := crds.Manifests("argoproj.io/v1alpha1", "Application")
	must(b, err)
	must(b, c.InstallCRDs(b.Context(), definitions...))
	c.Create(b, "installer", "{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}\n---\n"+
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {timeout.reconciliation: 24h}}")
	var syncs errgroup.Group
	syncs.SetLimit(8)
	for n := range objects / objectsPerNamespace {
		name := fmt.Sprint("team-", n)
		synced := asArgoCDSyncs(b, name, testenv.Objects(b, testenv.ReadFile(b, filepath.Join(c.manifests, name+".yaml"))))
		syncs.Go(func() error {
			c.CreateObjects(b, "argocd-controller", synced...)
			return nil
		})
	}
	must(b, syncs.Wait())
	plugin(b, c.KubeconfigFile(), "diff", "--from", "argocd").run(b)
	plugin(b, c.KubeconfigFile(), "snapshot", "--to", c.snapshot).run(b)
	c.Patch(b, "kubectl-edit", testenv.Ref{Kind: "ConfigMap", Namespace: "team-0", Name: "app-0"}, "{data: {LOG_LEVEL: debug}}")
	plugin(b, c.KubeconfigFile(), "diff", "-f", c.manifests, "--report", "json="+c.report).exiting(1).run(b)
	return c
}

// asArgoCDSyncs marks objects as a client-side sync does, and adds their Application.
func asArgoCDSyncs(b *testing.B, name string, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	b.Helper()
	var resources []string
	for _, object := range objects {
		kind := object.GroupVersionKind()
		annotations := map[string]string{"argocd.argoproj.io/tracking-id": fmt.Sprintf("%s:%s/%s:%[1]s/%[4]s", name, kind.Group, kind.Kind, object.GetName())}
		object.SetAnnotations(annotations)
		applied, err := object.MarshalJSON()
		must(b, err)
		annotations[corev1.LastAppliedConfigAnnotation] = string(applied)
		object.SetAnnotations(annotations)
		resources = append(resources, fmt.Sprintf("{group: %q, version: %s, kind: %s, namespace: %q, name: %s, status: Synced}",
			kind.Group, kind.Version, kind.Kind, object.GetNamespace(), object.GetName()))
	}
	return append(objects, testenv.Objects(b, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec: {destination: {name: in-cluster, namespace: %[1]s}, syncPolicy: {automated: {selfHeal: true}}}
status: {reconciledAt: %q, resources: [%s], sync: {status: Synced, revision: main}, history: [{revision: main}]}
`, name, time.Now().UTC().Format(time.RFC3339), strings.Join(resources, ", ")))...)
}

// A namedCommand is one line of BenchmarkCommands.
type namedCommand struct {
	name string
	command
}

func (c syncedCluster) commands(b *testing.B, kubeconfig string) []namedCommand {
	b.Helper()
	diff := func(args ...string) command {
		return plugin(b, kubeconfig, append([]string{"diff"}, args...)...).exiting(1)
	}
	// keep and accept change a file, which is put back before each run.
	afterScript := func(script string, args ...string) command {
		return command{args: append([]string{"sh", "-c", script + ` && exec "$0" "$@"`, testenv.Plugin(b)}, args...), kubeconfig: kubeconfig}
	}
	const edited = "configmap/team-0/app-0"
	kept, config := b.TempDir(), filepath.Join(b.TempDir(), "config.yaml")
	must(b, os.CopyFS(kept, os.DirFS(c.manifests)))
	return []namedCommand{
		{"diff", diff()},
		{"diff --from argocd", diff("--from", "argocd")},
		{"diff -o html", diff("-f", c.manifests, "-o", "html")},
		{"diff --baseline", diff("-f", c.manifests, "--baseline", c.report)},
		{"diff --base", diff("-f", c.next, "--base", c.manifests)},
		{"diff --since FILE", diff("--since", c.snapshot)},
		{"diff --since 1h", diff("--since", "1h")},
		{"compare", plugin(b, kubeconfig, "compare", c.snapshot, "--all-contexts").exiting(1)},
		{"keep", afterScript(fmt.Sprintf("cp %q %q", filepath.Join(c.manifests, "team-0.yaml"), kept), "keep", edited, "-f", kept, "--yes")},
		{"accept", afterScript(fmt.Sprintf("rm -f %q", config), "accept", edited, "-f", c.manifests, "--for", "1d", "--reason", "a test", "--config", config)},
	}
}

// BenchmarkCommands times the commands that have no peer of their own. Each is set beside
// kubectl's diff of the same objects, and beside itself on ten times as many.
func BenchmarkCommands(b *testing.B) {
	small := newSyncedCluster(b, 1000)
	hold := func(b *testing.B, place, kubeconfig string) {
		b.Helper()
		peers := kubectl(kubeconfig, "diff", "--server-side", "--force-conflicts", "-f", small.manifests).exiting(1).run(b)
		for _, c := range small.commands(b, kubeconfig) {
			work := c.name + ", 1,000 objects" + place
			atLeast(work+": times as fast as kubectl diff", report(b, work, race(b, longRounds, c.command)[0], peers), 10)
		}
	}
	b.Run("Near", func(b *testing.B) { hold(b, "", small.KubeconfigFile()) })
	b.Run("Distant", func(b *testing.B) { hold(b, ", 50 ms away", distant(b, small.Cluster)) })
	b.Run("TenTimesAsMany", func(b *testing.B) {
		large := newSyncedCluster(b, 10_000)
		few := small.commands(b, small.KubeconfigFile())
		for i, many := range large.commands(b, large.KubeconfigFile()) {
			compareCPU(b, [2]string{"1,000 objects", many.name + ", 10,000 objects"}, 11, few[i].command, many.command)
		}
	})
}
