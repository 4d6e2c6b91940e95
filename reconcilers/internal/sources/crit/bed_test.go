package crit_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck/certtest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	clusterKind = "Cluster.cluster.x-k8s.io"
	critConfig  = "CritConfig"
	configCRD   = "critconfigs.bootstrap.cluster.x-k8s.io"
)

// An api is how one version of Cluster API spells what the tests write.
type api struct {
	version, poolGroup string
	// provisioned and initialized are states of a Cluster.
	provisioned, initialized string
	// reference is an object reference, given a group, a kind and a name.
	reference string
	// workload is the version whose management server is this one's workload cluster.
	workload string
}

var apis = map[string]api{
	"v1beta2": {
		"v1beta2", "cluster.x-k8s.io",
		"{initialization: {infrastructureProvisioned: true}}", "{initialization: {controlPlaneInitialized: true}}",
		"{apiGroup: %s, kind: %s, name: %s}", "v1beta1",
	},
	"v1beta1": {
		"v1beta1", "cluster.x-k8s.io",
		"{infrastructureReady: true}", `{conditions: [{type: ControlPlaneInitialized, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`,
		"{apiVersion: %s/v1alpha2, kind: %s, name: %s}", "v1alpha3",
	},
	"v1alpha3": {
		"v1alpha3", "exp.cluster.x-k8s.io",
		"{infrastructureReady: true}", "{controlPlaneInitialized: true}",
		"{apiVersion: %s/v1alpha2, kind: %s, name: %s}", "v1beta2",
	},
}

type bed struct {
	*ft.Bed
	api
}

// emptyBed shares one server for each version. Beds of different versions touch
// different objects, and may run in parallel.
func emptyBed(t *testing.T, version string) *bed {
	a := apis[version]
	management := testenv.Server(t, version)
	ft.Install(t, management,
		ft.CRD{APIVersion: "cluster.x-k8s.io/" + version, Kind: "Cluster"},
		ft.CRD{APIVersion: "cluster.x-k8s.io/" + version, Kind: "Machine"},
		ft.CRD{APIVersion: a.poolGroup + "/" + version, Kind: "MachinePool"},
		ft.CRD{APIVersion: "bootstrap.cluster.x-k8s.io/v1alpha2", Kind: critConfig})
	// It starts while the management server holds back the creation of new kinds.
	workload := testenv.Server(t, a.workload)
	ft.RemoveAtEnd(t, workload, "Secret", metav1.NamespaceSystem)
	b := &bed{ft.New(t, management, workload, clusterKind), a}
	b.labelCRD("v1beta1: v1alpha2")
	return b
}

// labelCRD leaves the CritConfig CRD with one contract label.
func (b *bed) labelCRD(label string) {
	b.Management.Patch(b.T, "kubectl-label", testenv.Ref{Kind: "CustomResourceDefinition", Name: configCRD},
		"[{op: add, path: /metadata/labels, value: {cluster.x-k8s.io/"+label+"}}]")
}

// newCluster has the Cluster "demo", which is ready for its first machine.
func newCluster(t *testing.T, version string) *bed {
	b := emptyBed(t, version)
	b.addCluster()
	return b
}

func (b *bed) addCluster() {
	b.Load(fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/%s
kind: Cluster
metadata: {name: demo}
spec:
  controlPlaneEndpoint: {host: api.demo.example.com, port: 6443}
  clusterNetwork: {services: {cidrBlocks: [10.96.0.0/12]}}
status: %s`, b.version, b.provisioned))
}

// runningCluster also has its CAs, a kubeconfig and a control plane.
func runningCluster(t *testing.T, version string) *bed {
	b := newCluster(t, version)
	b.addKeys()
	b.addKubeconfig()
	b.initialize()
	return b
}

func (b *bed) initialize() { b.Patch(clusterKind, "demo", "status: "+b.initialized, "status") }

func (b *bed) addKeys() {
	ca := certtest.Issue(b.T, certtest.Request{Name: "kubernetes", CA: true})
	for _, name := range []string{"demo-ca", "demo-etcd", "demo-proxy", "demo-auth-proxy"} {
		b.Load(ft.Secret(name, ca.Cert, ca.Key))
	}
	b.Load(ft.Secret("demo-sa", ca.PublicKey, ca.Key))
}

func (b *bed) addKubeconfig() {
	b.Load(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: demo-kubeconfig}, stringData: {value: %q}}", b.ToUser.Kubeconfig()))
}

func (b *bed) addControlPlane(names ...string) {
	for _, name := range names {
		b.addMachine(name, `cluster.x-k8s.io/control-plane: ""`, "ControlPlaneConfiguration")
	}
}

func (b *bed) addWorker(name string) { b.addMachine(name, "", "WorkerConfiguration") }

func (b *bed) addMachine(name, labels, kind string) {
	b.addOwnerAndConfig("cluster.x-k8s.io", "Machine", name, labels, b.machineSpec(name), kind)
}

func (b *bed) machineSpec(name string) string {
	return fmt.Sprintf("{clusterName: demo, version: v1.18.5, bootstrap: {configRef: %s}, infrastructureRef: %s}",
		fmt.Sprintf(b.reference, "bootstrap.cluster.x-k8s.io", critConfig, name), fmt.Sprintf(b.reference, "example.com", "Host", name))
}

func (b *bed) addOwnerAndConfig(group, ownerKind, name, labels, spec, kind string) {
	b.Load(fmt.Sprintf(`
apiVersion: %[1]s/%[2]s
kind: %[3]s
metadata: {name: %[4]s, uid: %[4]s, labels: {%[5]s}}
spec: %[6]s
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: CritConfig
metadata:
  name: %[4]s
  ownerReferences: [{apiVersion: %[1]s/v1alpha3, kind: %[3]s, name: %[4]s, uid: %[4]s}]
spec: {config: "apiVersion: crit.sh/v1alpha2\nkind: %[7]s\n"}
`, group, b.version, ownerKind, name, labels, spec, kind))
}

func (b *bed) document(name string) string {
	text, _ := ft.Field(b.Get(critConfig, name), "spec.config").(string)
	return text
}

func (b *bed) extendDocument(name, lines string) {
	b.Patch(critConfig, name, fmt.Sprintf("spec: {config: %q}", b.document(name)+lines))
}

func (b *bed) delete(kind, name string) { b.Management.Delete(b.T, b.Ref(kind, name)) }

// files returns what a node's bootstrap data writes, by path.
func (b *bed) files(name string) map[string]string {
	files := map[string]string{}
	list, _ := ft.Field(ft.YAML(b.T, ft.Data(b.Get("Secret", name), "value")), "write_files").([]any)
	for _, file := range list {
		content := ft.Field(file, "content").(string)
		if ft.Field(file, "encoding") == "base64" {
			decoded, err := base64.StdEncoding.DecodeString(content)
			ft.Must(b.T, err)
			content = string(decoded)
		}
		files[ft.Field(file, "path").(string)] = content
	}
	return files
}

// setting reads the document that a node boots with.
func (b *bed) setting(name, path string) string {
	text, _ := ft.Field(ft.YAML(b.T, b.files(name)["/var/lib/crit/config.yaml"]), path).(string)
	return text
}

func secrets(t *testing.T, server *testenv.Cluster, namespace string) map[string]*unstructured.Unstructured {
	list, err := server.Resource(t, "Secret", namespace).List(t.Context(), metav1.ListOptions{})
	ft.Must(t, err)
	byName := map[string]*unstructured.Unstructured{}
	for i := range list.Items {
		byName[list.Items[i].GetName()] = &list.Items[i]
	}
	return byName
}

// tokens lists those that the workload cluster accepts.
func (b *bed) tokens() []string {
	var tokens []string
	for _, secret := range secrets(b.T, b.User, metav1.NamespaceSystem) {
		tokens = append(tokens, ft.Data(secret, "token-id")+"."+ft.Data(secret, "token-secret"))
	}
	return ft.Sorted(tokens)
}

func tokenRef(token string) testenv.Ref {
	id, _, _ := strings.Cut(token, ".")
	return testenv.Ref{Kind: "Secret", Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + id}
}
