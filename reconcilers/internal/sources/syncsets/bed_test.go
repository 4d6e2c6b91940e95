package syncsets_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	deployment  = "ClusterDeployment"
	syncSet     = "SyncSet"
	selectorSet = "SelectorSyncSet"
	clusterSync = "ClusterSync"
	hive        = "hive6-clustersync"
	password    = "correct-horse-battery-staple"
)

// A bed has the cluster "demo". One server is its hub and, through another
// proxy, its target. In all texts, TARGET stands for a namespace of the target.
type bed struct {
	*ft.Bed

	target string
	// entries is the status of the ClusterSync, by field and name.
	entries map[string]map[string]string
}

func newBed(t *testing.T) *bed {
	server := testenv.Server(t, "hub")
	const upstream = "hive/crds/hive"
	ft.Install(t, server, append([]ft.CRD{
		{APIVersion: "hive.openshift.io/v1", Kind: deployment, Upstream: upstream},
		{APIVersion: "hive.openshift.io/v1", Kind: syncSet, Upstream: upstream},
		{APIVersion: "hive.openshift.io/v1", Kind: selectorSet, Upstream: upstream},
		{APIVersion: "hiveinternal.openshift.io/v1alpha1", Kind: clusterSync, Upstream: upstream},
	}, ft.OpenShiftCRDs...)...)
	b := &bed{Bed: ft.New(t, server, server, deployment, selectorSet, "APIServer", "KubeAPIServer"), target: server.Namespace(t)}
	b.entries = map[string]map[string]string{"syncSets": {}, "selectorSyncSets": {}}
	b.UseRoles("hive", "usercluster-hive-read")
	b.Options.From = []string{"syncsets"}
	b.Load(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: admin}, stringData: {kubeconfig: %q}}", b.ToUser.Kubeconfig()))
	b.addCluster("demo")
	t.Cleanup(func() { ft.Equal(t, "writes to the hub", nil, b.ToManagement.Writes()) })
	return b
}

func (b *bed) addCluster(name string) {
	b.Load(`
apiVersion: hive.openshift.io/v1
kind: ClusterDeployment
metadata: {name: ` + name + `, labels: {region: eu}}
spec:
  clusterName: demo
  baseDomain: example.com
  platform: {none: {}}
  installed: true
  clusterMetadata: {clusterID: a, infraID: b, adminKubeconfigSecretRef: {name: admin}}
---
{apiVersion: hiveinternal.openshift.io/v1alpha1, kind: ClusterSync, metadata: {name: ` + name + `}}`)
}

func (b *bed) fill(text string) string {
	return strings.NewReplacer("TARGET", b.target, "HUB", b.Namespace).Replace(text)
}

// addPending adds a set, given the fields of its spec. A name that starts with "all-" makes it a SelectorSyncSet.
func (b *bed) addPending(name, spec string) {
	b.T.Helper()
	if kindOf(name) == syncSet {
		spec += ", clusterDeploymentRefs: [{name: demo}]"
	}
	b.Load(b.fill("{apiVersion: hive.openshift.io/v1, kind: " + kindOf(name) + ", metadata: {name: " + name + "}, spec: {" + spec + "}}"))
}

func kindOf(name string) string {
	if strings.HasPrefix(name, "all-") {
		return selectorSet
	}
	return syncSet
}

// add adds a set that the ClusterSync shows as delivered.
func (b *bed) add(name, spec string) {
	b.T.Helper()
	b.addPending(name, spec)
	b.record(name, "result: Success")
}

// record writes the entry for a set as it is now, or for one that is gone.
func (b *bed) record(name, fields string) {
	b.T.Helper()
	generation := int64(1)
	if set := b.Get(kindOf(name), name); set != nil {
		generation = set.GetGeneration()
	}
	list := map[string]string{syncSet: "syncSets", selectorSet: "selectorSyncSets"}[kindOf(name)]
	b.entries[list][name] = fmt.Sprintf(`{name: %s, observedGeneration: %d, lastTransitionTime: "2026-01-01T00:00:00Z", %s},`, name, generation, fields)
	var entries strings.Builder
	for _, entry := range b.entries[list] {
		entries.WriteString(entry)
	}
	b.Patch(clusterSync, "demo", b.fill("status: {"+list+": ["+entries.String()+"]}"), "status")
}

func (b *bed) change(name, spec string) { b.Patch(kindOf(name), name, b.fill("spec: {"+spec+"}")) }

func (b *bed) remove(name string) { b.Management.Delete(b.T, b.Ref(kindOf(name), name)) }

func configMap(name, data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: TARGET}, data: {" + data + "}}"
}

func resources(objects ...string) string { return "resources: [" + strings.Join(objects, ", ") + "]" }

func patchOf(kind, name, patchType, text string) string {
	apiVersion := map[string]string{"Deployment": "apps/v1", "APIServer": "config.openshift.io/v1", "KubeAPIServer": "operator.openshift.io/v1"}[kind]
	if apiVersion == "" {
		apiVersion = "v1"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, namespace: TARGET, patchType: %q, patch: %q}", apiVersion, kind, name, patchType, text)
}

func patches(all ...string) string { return "patches: [" + strings.Join(all, ", ") + "]" }

func (b *bed) on(kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: b.target, Name: name}
}

func (b *bed) create(manager, documents string) { b.User.Create(b.T, manager, b.fill(documents)) }

func (b *bed) edit(kind, name, patch string) {
	b.User.Patch(b.T, "kubectl-edit", b.on(kind, name), patch)
}

// field is nil if the object is absent.
func (b *bed) field(kind, name, path string) any {
	return ft.Field(b.User.Get(b.T, b.on(kind, name)), path)
}

func (b *bed) expectField(kind, name, path, want string) {
	b.T.Helper()
	ft.Equal(b.T, path+" of "+name, ft.YAML(b.T, want), b.field(kind, name, path))
}

// expect checks, and wants no error, these objects drifted and these warnings. Each list has commas.
func (b *bed) expect(drift, warnings string) *report.Report {
	b.T.Helper()
	r := b.Check()
	ft.Equal(b.T, "errors", nil, ft.Errors(r))
	ft.Equal(b.T, "drift", drift, strings.Join(ft.Drift(r), ", "))
	ft.Equal(b.T, "warnings", warnings, strings.Join(ft.Warnings(r), ", "))
	return r
}
