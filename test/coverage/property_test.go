package coverage_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
 spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

const application = `apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {mode: wanted}
---
{apiVersion: v1, kind: Secret, metadata: {name: app}, data: {key: d2FudGVk}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
---
{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {selector: {app: app}, ports: [{name: http, port: 80}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: Group, name: ops}]}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: app}, spec: {size: 1, parts: [{name: a}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}},
 template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: "app:1", args: [--serve], env: [{name: MODE, value: wanted}]}]}}}}
`

// changes are JSON patches for each kind, in which NUMBER is drawn at random.
var changes = map[string][]string{
	"ConfigMap":      {"{op: add, path: /data/mode, value: vNUMBER}", "{op: add, path: /data/kNUMBER, value: ''}", "{op: add, path: /binaryData, value: {kNUMBER: AAAA}}"},
	"Secret":         {"{op: add, path: /data/key, value: AAAA}", "{op: add, path: /stringData, value: {kNUMBER: added}}"},
	"ServiceAccount": {"{op: add, path: /imagePullSecrets, value: [{name: rNUMBER}]}", "{op: add, path: /automountServiceAccountToken, value: true}"},
	"Service": {
		"{op: add, path: /spec/ports/-, value: {name: more, port: 10NUMBER}}", "{op: add, path: /spec/ports/0/targetPort, value: 10NUMBER}",
		"{op: add, path: /spec/selector/kNUMBER, value: x}", "{op: add, path: /spec/externalIPs, value: [192.0.2.NUMBER]}",
	},
	"RoleBinding": {"{op: add, path: /subjects/-, value: {kind: User, name: uNUMBER}}", "{op: add, path: /subjects/0/name, value: gNUMBER}"},
	"Widget":      {"{op: add, path: /spec/size, value: NUMBER}", "{op: add, path: /spec/kNUMBER, value: {deep: [1]}}", "{op: add, path: /spec/parts/0/color, value: red}"},
	"Deployment": {
		"{op: add, path: /spec/replicas, value: NUMBER}", "{op: add, path: /spec/replicas, value: 0}", "{op: add, path: /spec/paused, value: true}",
		"{op: add, path: /spec/template/spec/containers/0/image, value: 'app:NUMBER'}",
		"{op: add, path: /spec/template/spec/containers/0/args/-, value: --NUMBER}",
		"{op: add, path: /spec/template/spec/containers/0/env/0/value, value: vNUMBER}",
		"{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: VNUMBER}}",
		"{op: add, path: /spec/template/spec/containers/0/securityContext, value: {privileged: true}}",
		"{op: add, path: /spec/template/spec/containers/-, value: {name: cNUMBER, image: shell}}",
		"{op: add, path: /spec/template/metadata/annotations, value: {kNUMBER: x}}",
	},
}

// fill has each kind of deployer install the application in a namespace of its name, and returns the namespaces.
func fill(t *testing.T, server *testenv.Cluster) (namespaces []string) {
	t.Helper()
	server.Create(t, "an-operator", widgets)
	testenv.Eventually(t, func() error {
		_, err := server.Typed.Discovery().ServerResourcesForGroupVersion("example.com/v1")
		return err
	})
	deploy := func(namespace string, install func()) {
		server.Create(t, "terraform", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace))
		install()
		namespaces = append(namespaces, namespace)
	}
	objectsIn := func(namespace string) []*unstructured.Unstructured {
		objects := testenv.Objects(t, application)
		for _, object := range objects {
			object.SetNamespace(namespace)
		}
		return objects
	}
	chart := testenv.Chart(t, map[string]string{"templates/all.yaml": application})
	for _, helm := range testenv.Helms() {
		deploy(string(helm), func() { helm.Run(t, server, "install", "app", chart, "-n", string(helm)) })
	}
	deploy("applied", func() { kubectl(t, server, application, "apply", "-n", "applied", "-f", "-") })
	deploy("served", func() { kubectl(t, server, application, "apply", "--server-side", "-n", "served", "-f", "-") })
	for _, manager := range []string{"argocd-controller", "kubeadm", "an-operator"} {
		deploy(manager, func() { server.CreateObjects(t, manager, objectsIn(manager)...) })
	}
	for _, manager := range []string{"kustomize-controller", "terraform", "pipeline"} {
		deploy(manager, func() { server.ApplyObjects(t, manager, objectsIn(manager)...) })
	}
	return namespaces
}

// countObjects counts what a server stores, less the Events.
func countObjects(t *testing.T, server *testenv.Cluster) (count int) {
	t.Helper()
	groups, err := server.Typed.Discovery().ServerPreferredResources()
	if err != nil {
		t.Fatal(err)
	}
	client := metadata.NewForConfigOrDie(server.Config())
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "create"}}, groups) {
		version, _ := schema.ParseGroupVersion(group.GroupVersion)
		for _, resource := range group.APIResources {
			list, err := client.Resource(version.WithResource(resource.Name)).List(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if resource.Kind != "Event" {
				count += len(list.Items)
			}
		}
	}
	return count
}

// restore puts an object back as it was, with the owners that it had.
func restore(t *testing.T, server *testenv.Cluster, original *unstructured.Unstructured) {
	t.Helper()
	original.SetResourceVersion("")
	if len(original.GetManagedFields()) == 0 {
		original.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	}
	client := server.Resource(t, original.GetKind(), original.GetNamespace())
	// The first update takes the fields that it changes, and the second gives them back.
	for range 2 {
		live, err := client.Get(t.Context(), original.GetName(), metav1.GetOptions{})
		if err == nil {
			original.SetResourceVersion(live.GetResourceVersion())
			_, err = client.Update(t.Context(), original, metav1.UpdateOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnyEditOfAnyDeployedObjectIsNamed(t *testing.T) {
	server := testenv.Server(t, "deployers")
	namespaces := fill(t, server)
	fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "deployers", Config: server.Config()}}, reconcilers.Options{OrAll: true})
	if err != nil {
		t.Fatal(err)
	}
	defer fleet.Close()
	findings := func() (found []string) {
		r := fleet.Check(t.Context(), nil)
		for _, object := range r.Clusters[0].Objects {
			if object.State != report.ObjectInSync {
				found = append(found, object.String())
			}
		}
		return found
	}

	expect(t, server.KubeconfigFile(), "diff --fail-on drift,warning,skipped", 0, "Sources: 14 from helm (helm3/app, helm4/app)", "7 from last-applied")
	if c, held := fleet.Check(t.Context(), nil).Coverage, countObjects(t, server); c.Compared != 21 || c.Compared+c.Audited+c.Unchecked != held {
		t.Errorf("the coverage is %+v, and the server holds %d objects", c, held)
	}

	property.Check(t, func(r *rapid.T) {
		ref := testenv.Ref{
			Kind:      rapid.SampledFrom(slices.Sorted(maps.Keys(changes))).Draw(r, "kind"),
			Namespace: rapid.SampledFrom(namespaces).Draw(r, "deployer"), Name: "app",
		}
		tool := rapid.SampledFrom([]string{"kubectl-edit", "kubectl-patch", "kubectl-replace", "k9s", "Mozilla"}).Draw(r, "tool")
		change := rapid.SampledFrom(changes[ref.Kind]).Draw(r, "change")
		change = strings.ReplaceAll(change, "NUMBER", fmt.Sprint(rapid.IntRange(2, 99).Draw(r, "number")))
		defer restore(t, server, server.Get(t, ref))
		server.Patch(t, tool, ref, "["+change+"]")
		if found, want := findings(), ref.Kind+" "+ref.Namespace+"/app"; !slices.Equal(found, []string{want}) {
			r.Fatalf("found %q, want %s", found, want)
		}
	})
}
