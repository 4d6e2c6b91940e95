package argocd_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	manager  = "argocd-controller"
	addDebug = `[{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: DEBUG, value: "1"}}]`

	settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: info}}\n---\n"
	shop     = settings + `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "web:1", args: [serve], env: [{name: MODE, value: live}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
`
)

// A bed has Argo CD in its namespace, and the Application "shop".
type bed struct {
	*ft.Bed

	// target is the namespace, on the user cluster, that Argo CD deploys to.
	target, destination string
	resources           []string
}

func newBed(t *testing.T, user string) *bed {
	hub := testenv.Server(t, "hub")
	ft.Install(t, hub, ft.CRD{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}, ft.CRD{APIVersion: "argoproj.io/v1alpha1", Kind: "AppProject"})
	b := &bed{Bed: ft.New(t, hub, testenv.Server(t, user), "Application"), destination: "server: 'https://kubernetes.default.svc'"}
	b.target = b.User.Namespace(t)
	for _, kind := range []string{"ConfigMap", "Deployment", "Secret", "Service", "Role", "HorizontalPodAutoscaler"} {
		ft.RemoveAtEnd(t, b.User, kind, b.target)
	}
	b.Options.From, b.Options.ArgoCD.Namespace = []string{"argocd"}, b.Namespace
	return b
}

// sync deploys manifests client-side or server-side, and adds them to the Application.
func (b *bed) sync(serverSide bool, manifests string) {
	for _, object := range testenv.Objects(b.T, manifests) {
		kind := object.GroupVersionKind()
		object.SetNamespace(b.target)
		annotate(object, "argocd.argoproj.io/tracking-id", fmt.Sprintf("shop:%s/%s:%s/%s", kind.Group, kind.Kind, b.target, object.GetName()))
		if serverSide {
			b.User.ApplyObjects(b.T, manager, object)
		} else {
			applied, err := object.MarshalJSON()
			ft.Must(b.T, err)
			annotate(object, "kubectl.kubernetes.io/last-applied-configuration", string(applied))
			b.User.CreateObjects(b.T, manager, object)
		}
		b.list(kind.Group, kind.Version, kind.Kind, object.GetName())
	}
}

func annotate(object *unstructured.Unstructured, key, value string) {
	_ = unstructured.SetNestedField(object.Object, value, "metadata", "annotations", key)
}

// list adds an entry to the Application's status.
func (b *bed) list(group, version, kind, name string) {
	b.resources = append(b.resources, fmt.Sprintf("{group: %q, version: %s, kind: %s, namespace: %s, name: %s, status: Synced}", group, version, kind, b.target, name))
	b.Management.Apply(b.T, "argocd-application-controller", fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: %s}
spec: {destination: {%s}, syncPolicy: {automated: {selfHeal: true}}}
status:
  controllerNamespace: %[1]s
  reconciledAt: %[3]q
  resources: [%s]
  sync: {revision: one, comparedTo: {source: {path: shop}}}
  history: [{revision: one, source: {path: shop}}]`, b.Namespace, b.destination, timestamp(-time.Minute), strings.Join(b.resources, ", ")))
}

func timestamp(fromNow time.Duration) string {
	return time.Now().Add(fromNow).UTC().Format(time.RFC3339)
}

func (b *bed) ref(kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: b.target, Name: name}
}

func (b *bed) console(kind, name, patch string) {
	b.User.Patch(b.T, "Mozilla", b.ref(kind, name), patch)
}

// register makes the user cluster known to Argo CD as "edge", and returns its address.
func (b *bed) register() string {
	config := b.ToUser.Config()
	credentials, err := json.Marshal(map[string]any{
		"bearerToken":     config.BearerToken,
		"tlsClientConfig": map[string]any{"insecure": config.Insecure, "caData": config.CAData, "certData": config.CertData, "keyData": config.KeyData},
	})
	ft.Must(b.T, err)
	b.Load(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: edge, labels: {argocd.argoproj.io/secret-type: cluster}}, stringData: {name: edge, server: %q, config: %q}}",
		config.Host, credentials))
	return config.Host
}
