package listing_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	hostedCluster = "HostedCluster"
	controlPlane  = "TenantControlPlane"
	shoot         = "Shoot"
	capiCluster   = "Cluster.cluster.x-k8s.io"
)

// A bed wants one ConfigMap on every cluster of some systems.
type bed struct {
	*ft.Bed

	settings testenv.Ref
	file     string
}

func newBed(t *testing.T, systems ...string) *bed {
	management := testenv.Server(t, "management")
	ft.Install(t, management,
		ft.CRD{APIVersion: "hypershift.openshift.io/v1beta1", Kind: hostedCluster},
		ft.CRD{APIVersion: "kamaji.clastix.io/v1alpha1", Kind: controlPlane},
		ft.CRD{APIVersion: "core.gardener.cloud/v1beta1", Kind: shoot},
		ft.CRD{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"})
	b := &bed{Bed: ft.New(t, management, testenv.Server(t, "user"), hostedCluster, controlPlane, shoot, capiCluster)}
	b.settings, b.file = testenv.Ref{Kind: "ConfigMap", Namespace: b.User.Namespace(t), Name: "settings"}, filepath.Join(t.TempDir(), "app.yaml")
	b.want(configMap(b.settings.Namespace))
	b.Options = reconcilers.Options{Systems: systems, All: true, Manifests: &reconcilers.Manifests{Files: []string{b.file}}}
	if slices.Contains(systems, "argocd") {
		b.Options.ArgoCD.Namespace = b.Namespace
	}
	return b
}

func configMap(namespace string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: " + namespace + "}, data: {mode: wanted}}\n"
}

func (b *bed) want(manifests string) { ft.Must(b.T, os.WriteFile(b.file, []byte(manifests), 0o600)) }

func (b *bed) addKubeconfig(name, key string, to *testenv.Proxy) {
	b.Load(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s: %q}}", name, key, to.Kubeconfig()))
}

// expect checks the only cluster, which is given as "version phase". Without a
// reason to skip it, it must lack the ConfigMap; with one, it must get no request.
func (b *bed) expect(described, skip string) *report.Report {
	b.T.Helper()
	b.ToUser.Reset()
	r := b.Open().Check(b.T.Context(), nil)
	ft.Equal(b.T, "errors", nil, ft.Errors(r))
	if len(r.Clusters) != 1 {
		b.T.Fatalf("the clusters are %v", r.Clusters)
	}
	ft.Equal(b.T, "the cluster", described, strings.TrimSpace(r.Clusters[0].Version+" "+r.Clusters[0].Phase))
	if skip == "" {
		ft.Equal(b.T, "drift", []string{"ConfigMap settings"}, ft.Drift(r))
	} else {
		ft.Mentions(b.T, ft.Skips(r), skip)
		ft.Equal(b.T, "requests to the cluster", 0, len(b.ToUser.Requests()))
	}
	return r
}

func (b *bed) expectDeleting(kind, version string) {
	b.T.Helper()
	b.Patch(kind, "demo", "metadata: {finalizers: [example.com/keep]}")
	b.Management.Delete(b.T, b.Ref(kind, "demo"))
	b.expect(strings.TrimSpace(version+" Deleting"), "being deleted")
}

func (b *bed) awaitSettings() {
	b.T.Helper()
	b.Await("the ConfigMap", func() bool { return b.User.Get(b.T, b.settings) != nil })
}

func TestSystemsThatCannotApplyAreRefused(t *testing.T) {
	b := newBed(t)
	for command, complaint := range map[string]string{
		"clusters --systems rancher":                                 `there is no system "rancher"; there are kkp, hive, capi, argocd`,
		"clusters --systems=":                                        "--systems is empty",
		"clusters --argocd-namespace gitops":                         "needs --systems argocd",
		"clusters --systems argocd --argocd-namespace=":              "--argocd-namespace is empty",
		"clusters --systems argocd --argocd-namespace=*":             "is not the name of one namespace",
		"clusters --systems argocd --argocd-namespace=argcod":        "cluster Secrets in namespace argcod",
		"diff --systems kamaji --only hive-certificates":             "applies to none of --systems kamaji",
		"reconcile --systems argocd --yes -f " + b.file:              "add --all",
		"__complete clusters --systems kkp,hive,capi,argocd,kamaji,": "kamaji,hypershift\nkkp,hive,capi,argocd,kamaji,gardener\n",
	} {
		stdout, stderr := b.Run(strings.Fields(command)...)
		ft.Mentions(t, []string{stdout + stderr}, complaint)
	}
	ft.Equal(t, "writes", nil, b.Writes())
}
