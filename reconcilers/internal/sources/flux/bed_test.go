package flux_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// shop is what most tests deploy. In all manifests, NS stands for the bed's namespace.
const shop = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "web:1", args: [serve], env: [{name: MODE, value: live}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS}, spec: {selector: {app: web}, ports: [{port: 80, protocol: TCP}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NS}, data: {level: info}}
`

// A bed has Flux's objects and what they deploy in one namespace.
type bed struct {
	*ft.Bed

	artifacts *fluxdemo.Server
	downloads atomic.Int32
	// variables are substituted in what the bed applies.
	variables []string
}

func newBed(t *testing.T) *bed {
	return bedOn(t, testenv.ServerWith(t, envtest.ClusterOptions{Name: "flux", LoopbackWebhooks: true}))
}

func bedOn(t *testing.T, server *testenv.Cluster) *bed {
	ft.Install(t, server, ft.CRD{APIVersion: fluxdemo.KustomizeAPI, Kind: "Kustomization"}, ft.CRD{APIVersion: fluxdemo.SourceAPI, Kind: "GitRepository"})
	b := &bed{Bed: ft.New(t, server, server, "Kustomization")}
	b.artifacts = &fluxdemo.Server{Namespace: b.Namespace}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.downloads.Add(1)
		b.artifacts.ServeHTTP(w, r)
	}))
	t.Cleanup(mirror.Close)
	b.Options.From, b.Options.Flux.Artifacts = []string{"flux"}, mirror.URL
	return b
}

func (b *bed) objects(manifests string) []*unstructured.Unstructured {
	return testenv.Objects(b.T, strings.NewReplacer(append(b.variables, "NS", b.Namespace)...).Replace(manifests))
}

// publish makes a new revision of a Kustomization's source.
func (b *bed) publish(name, revision, manifests string) {
	files := map[string]string{"app.yaml": strings.ReplaceAll(manifests, "NS", b.Namespace)}
	b.Management.Apply(b.T, "source-controller", b.artifacts.Publish(b.Namespace, name, revision, files))
}

// record publishes manifests, and writes a Kustomization whose status says that they are applied.
func (b *bed) record(name, revision, spec, manifests string) []*unstructured.Unstructured {
	b.publish(name, revision, manifests)
	kustomization := b.objects(fmt.Sprintf(`{apiVersion: %s, kind: Kustomization, metadata: {name: %s, namespace: NS},
  spec: {interval: 10m, sourceRef: {kind: GitRepository, name: %[2]s}, %s}}`, fluxdemo.KustomizeAPI, name, spec))[0]
	built := b.objects(manifests)
	fluxdemo.Reconcile(kustomization, revision, built)
	b.Management.ApplyObjects(b.T, "flux", kustomization)
	return built
}

// deploy does all that Flux does with the manifests.
func (b *bed) deploy(name, revision, spec, manifests string) {
	b.Management.ApplyObjects(b.T, fluxdemo.Manager, b.record(name, revision, spec, manifests)...)
}

// console edits as a web console does, whose additions Flux never notices.
func (b *bed) console(kind, name, patch string) {
	b.Management.Patch(b.T, "Mozilla", b.Ref(kind, name), patch)
}
