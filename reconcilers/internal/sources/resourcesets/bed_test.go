package resourcesets_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	clusterKind = "Cluster.cluster.x-k8s.io"
	setKind     = "ClusterResourceSet"
	bindingKind = "ClusterResourceSetBinding"
	once        = "ApplyOnce"
	reconcile   = "Reconcile"
	password    = "correct-horse-battery-staple"
)

// TestResourceSets runs its cases while the server has one version of the API after the other.
func TestResourceSets(t *testing.T) {
	server := testenv.Server(t, "management")
	ft.Install(t, server, ft.CRD{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"})
	t.Run("no such group", func(t *testing.T) {
		ft.Mentions(t, ft.Skips(newBed(t, server, "").expect("", "")), "no ClusterResourceSet selects")
	})
	for version, upstream := range map[string]string{"v1beta2": "v1.14.0", "v1beta1": "v1.14.0", "v1alpha3": "v0.3.25"} {
		cases := map[string]func(*bed){"ApplyOnce": (*bed).testApplyOnce}
		if version != "v1alpha3" {
			cases["Reconcile"] = (*bed).testReconcile
		}
		if version == "v1beta2" {
			maps.Copy(cases, map[string]func(*bed){
				"selection": (*bed).testSelection, "formats": (*bed).testFormats, "faults": (*bed).testFaults, "overlaps": (*bed).testOverlaps,
				"secrets": (*bed).testSecrets, "watch": (*bed).testWatch, "hash": (*bed).testHash, "old kinds": (*bed).testOldKinds,
			})
		}
		t.Run(version, func(t *testing.T) {
			apiVersion, dir := "addons.cluster.x-k8s.io/"+version, "crit/crds/cluster-api-"+upstream
			ft.InstallForTest(t, server, ft.CRD{APIVersion: apiVersion, Kind: setKind, Upstream: dir}, ft.CRD{APIVersion: apiVersion, Kind: bindingKind, Upstream: dir})
			for name, run := range cases {
				t.Run(name, func(t *testing.T) { run(newBed(t, server, apiVersion)) })
			}
		})
	}
}

// A bed has the cluster "demo". One server manages it and, through another
// proxy, is it. In all texts, TARGET stands for a namespace of the workload cluster.
type bed struct {
	*ft.Bed

	apiVersion, target string
	// values holds each source's values, joined; entries, the binding's by set and source.
	values  map[string]string
	entries map[string]map[string]string
}

func newBed(t *testing.T, server *testenv.Cluster, apiVersion string) *bed {
	b := &bed{
		Bed: ft.New(t, server, server, clusterKind), apiVersion: apiVersion, target: server.Namespace(t),
		values: map[string]string{}, entries: map[string]map[string]string{},
	}
	b.UseRoles("cluster-api", "usercluster-cluster-api-read")
	b.Options.From, b.Options.Prune = []string{"resource-sets"}, true
	b.Load(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: demo-kubeconfig}, stringData: {value: %q}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: demo, labels: {cni: calico}}, spec: {paused: false},
 status: {initialization: {controlPlaneInitialized: true}}}`, b.ToUser.Kubeconfig()))
	t.Cleanup(func() { ft.Equal(t, "writes to the management cluster", nil, b.ToManagement.Writes()) })
	return b
}

func configMap(name, data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: TARGET}, data: {" + data + "}}\n"
}

func kindOf(source string) string {
	if strings.HasPrefix(source, "secret") {
		return "Secret"
	}
	return "ConfigMap"
}

// setSource writes values under the keys a, b and so on. A name that starts with "secret" makes it a Secret.
func (b *bed) setSource(name string, values ...string) {
	fields := "data"
	if kindOf(name) == "Secret" {
		fields = "type: addons.cluster.x-k8s.io/resource-set, stringData"
	}
	fields, b.values[name] = fields+": {", ""
	for i, value := range values {
		value = strings.ReplaceAll(value, "TARGET", b.target)
		fields, b.values[name] = fields+fmt.Sprintf("%c: %q,", 'a'+i, value), b.values[name]+value
	}
	b.Management.Apply(b.T, "author", fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: %s}, %s}}", kindOf(name), name, b.Namespace, fields))
}

// apply spells out the API version, since the test's client remembers the first that it has seen.
func (b *bed) apply(kind, name, metadata, spec string) {
	b.T.Helper()
	b.Management.Apply(b.T, "author", fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s, %s}, spec: {%s}}",
		b.apiVersion, kind, name, b.Namespace, metadata, spec))
}

func setSpec(strategy string, sources ...string) string {
	refs := make([]string, len(sources))
	for i, source := range sources {
		refs[i] = "{kind: " + kindOf(source) + ", name: " + source + "}"
	}
	spec := "clusterSelector: {matchLabels: {cni: calico}}, resources: [" + strings.Join(refs, ",") + "]"
	if strategy == "" {
		return spec
	}
	return spec + ", strategy: " + strategy
}

// add adds a set whose sources the binding shows as applied.
func (b *bed) add(name, strategy string, sources ...string) {
	b.T.Helper()
	b.apply(setKind, name, "", setSpec(strategy, sources...))
	for _, source := range sources {
		b.record(name, source, true)
	}
}

// record writes the entry for a source as it is now.
func (b *bed) record(set, source string, applied bool) {
	b.T.Helper()
	if b.entries[set] == nil {
		b.entries[set] = map[string]string{}
	}
	b.entries[set][source] = fmt.Sprintf(`{kind: %s, name: %s, applied: %t, hash: "sha256:%x"}`, kindOf(source), source, applied, sha256.Sum256([]byte(b.values[source])))
	var bindings []string
	for name, entries := range b.entries {
		bindings = append(bindings, "{clusterResourceSetName: "+name+", resources: ["+strings.Join(slices.Collect(maps.Values(entries)), ",")+"]}")
	}
	spec := "bindings: [" + strings.Join(bindings, ",") + "]"
	if !strings.HasSuffix(b.apiVersion, "v1alpha3") {
		spec += ", clusterName: demo"
	}
	b.apply(bindingKind, "demo", "", spec)
}

func (b *bed) remove(kind, name string) {
	ft.Must(b.T, b.Management.ResourceIn(b.T, b.apiVersion, kind, b.Namespace).Delete(b.T.Context(), name, metav1.DeleteOptions{}))
}

func (b *bed) on(name string) testenv.Ref {
	return testenv.Ref{Kind: "ConfigMap", Namespace: b.target, Name: name}
}

func (b *bed) mode(name string) any { return ft.Field(b.User.Get(b.T, b.on(name)), "data.mode") }

func (b *bed) forbidBindings() {
	b.ToManagement.Intercept(testenv.Refuse(403).When(func(r testenv.Request) bool { return strings.Contains(r.Path, "bindings") }))
}

// expect checks, and wants no error, these ConfigMaps drifted and these warnings. Each list has spaces.
func (b *bed) expect(drift, warnings string) *report.Report {
	b.T.Helper()
	r := b.Check()
	ft.Equal(b.T, "errors", nil, ft.Errors(r))
	ft.Equal(b.T, "drift", drift, drifted(r))
	ft.Equal(b.T, "warnings", warnings, strings.Join(ft.Warnings(r), " "))
	return r
}

func drifted(r *report.Report) string {
	return strings.ReplaceAll(strings.Join(ft.Drift(r), " "), "ConfigMap ", "")
}
