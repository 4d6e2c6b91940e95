package syncsets_test

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

const app = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: TARGET, labels: {old: "1"}}, spec: {
  selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1", args: [one, two]}]}}}}`

func TestPatches(t *testing.T) {
	const pod = "/spec/template/spec"
	b := newBed(t)
	for name, test := range map[string]struct{ patchType, text, path, want string }{
		"merge":           {"merge", `{"spec": {"replicas": 3}}`, "spec.replicas", "3"},
		"merge-removal":   {"merge", "metadata:\n  labels:\n    old: null", "metadata.labels", "null"},
		"strategic":       {"strategic", "spec: {template: {spec: {containers: [{name: side, image: b, resources: {limits: {cpu: 0.5}}}]}}}", "metadata.generation", "2"},
		"default-type":    {"", "spec: {template: {spec: {containers: [{name: app, image: 'app:2'}]}}}", "metadata.generation", "2"},
		"json-replace":    {"json", "[{op: replace, path: /spec/minReadySeconds, value: 5}]", "spec.minReadySeconds", "5"},
		"json-remove":     {"json", "[{op: remove, path: /metadata/labels/old}, {op: remove, path: /metadata/annotations/a~1b}]", "metadata.labels", "null"},
		"json-append":     {"json", "[{op: add, path: " + pod + "/containers/0/args/-, value: three}]", "metadata.generation", "2"},
		"json-new-struct": {"json", "[{op: add, path: " + pod + "/containers/-, value: {name: side, image: b}}]", "metadata.generation", "2"},
	} {
		b.create("installer", app)
		b.add(name, patches(patchOf("Deployment", "app", test.patchType, test.text)))
		b.expect("Deployment app", "")
		b.Settle()
		ft.Equal(t, name, ft.YAML(t, test.want), b.field("Deployment", "app", test.path))
		b.expectField("Deployment", "app", "spec.template.metadata.labels", "{app: a}")
		if b.expect("", ""); len(b.ToUser.Requests()) != 1 {
			t.Errorf("%s: what is in sync costs %v", name, b.ToUser.Requests())
		}
		b.remove(name)
		b.User.Delete(t, b.on("Deployment", "app"))
	}
}

func TestPatchesThatCannotBeKept(t *testing.T) {
	const args = "/spec/template/spec/containers/0/args/"
	b := newBed(t)
	b.add("a", patches(patchOf("Deployment", "app", "merge", "spec: {replicas: 2}")))
	ft.Mentions(t, ft.Errors(b.Repair()), "does not exist")
	ft.Equal(t, "writes for an absent object", nil, b.Writes())

	b.create("installer", app)
	set := func(text string) {
		b.change("a", patches(patchOf("Deployment", "app", "json", text)))
		b.record("a", "result: Success")
	}
	for _, operation := range []string{"op: add, value: zero, path: " + args + "0", "op: remove, path: " + args + "0", "op: remove, path: " + args + "1"} {
		set("[{op: replace, path: /spec/replicas, value: 2}, {" + operation + "}]")
		b.expect("", "PatchNotIdempotent")
		b.Repair()
		ft.Equal(t, "writes after "+operation, nil, b.Writes())
	}
	set("[{op: add, path: /spec/absent/below, value: 2}]")
	ft.Mentions(t, ft.Errors(b.Check()), "patches[0] of SyncSet "+b.Namespace+"/a: operation 1 (add /spec/absent/below) does not apply")
}

func TestAPatchWithoutANamespaceGoesToDefault(t *testing.T) {
	b := newBed(t)
	b.create("installer", "{apiVersion: v1, kind: ConfigMap, metadata: {name: TARGET, namespace: default}}")
	b.add("a", "patches: [{apiVersion: v1, kind: ConfigMap, name: TARGET, patch: 'data: {a: b}'}]")
	b.Settle()
	patched := b.User.Get(t, testenv.Ref{Kind: "ConfigMap", Namespace: "default", Name: b.target})
	ft.Equal(t, "data and labels", []any{"b", nil}, []any{ft.Field(patched, "data.a"), ft.Field(patched, "metadata.labels")})
}

func TestSeveralStepsOnOneObject(t *testing.T) {
	b := newBed(t)
	resource := func(behavior, data string) string {
		return "applyBehavior: " + behavior + ", " + resources(configMap("x", data))
	}
	patch := patches(patchOf("ConfigMap", "x", "json", "[{op: replace, path: /data/a, value: patched}]"))
	for name, test := range map[string]struct{ first, second, data, warnings string }{
		"the same twice":            {resource("Apply", "a: one"), resource("Apply", "a: one"), "{a: one}", ""},
		"Apply replaces":            {resource("Apply", "a: one, b: one"), resource("Apply", "a: two"), "{a: two}", "SetsOverlap"},
		"CreateOrUpdate replaces":   {resource("Apply", "a: one, b: one"), resource("CreateOrUpdate", "a: two"), "{a: two}", "SetsOverlap"},
		"CreateOrUpdate merges":     {resource("CreateOrUpdate", "a: one"), resource("CreateOrUpdate", "b: two"), "{a: one, b: two}", ""},
		"CreateOnly does nothing":   {resource("Apply", "a: one"), resource("CreateOnly", "a: two"), "{a: one}", ""},
		"CreateOnly comes first":    {resource("CreateOnly", "a: one, b: one"), resource("Apply", "a: two"), "{a: two, b: one}", ""},
		"a set patches its own":     {resource("Apply", "a: one") + ", " + patch, resources(), "{a: patched}", ""},
		"a set patches another's":   {resource("Apply", "a: one"), patch, "{a: patched}", "SetsOverlap"},
		"a patch precedes":          {patch, resource("Apply", "b: two"), "{a: patched, b: two}", ""},
		"a resource undoes a patch": {patch, resource("Apply", "a: two"), "{a: two}", "SetsOverlap"},
	} {
		t.Log(name)
		// A SyncSet comes before any SelectorSyncSet, whatever their names.
		b.add("z", test.first)
		b.add("all-a", test.second)
		b.Settle()
		b.expectField("ConfigMap", "x", "data", test.data)
		b.expect("", test.warnings)
		b.edit("ConfigMap", "x", "data: {a: edited}")
		b.expect("ConfigMap x", test.warnings)
		b.Settle()
		b.expectField("ConfigMap", "x", "data", test.data)
		b.remove("z")
		b.remove("all-a")
		b.User.Delete(t, b.on("ConfigMap", "x"))
	}
}

func TestAPatchedResourceKeepsWhatOthersAdd(t *testing.T) {
	b := newBed(t)
	b.add("a", resources(app)+", "+patches(patchOf("Deployment", "app", "json",
		"[{op: add, path: /spec/template/spec/containers/0/args/0, value: zero}, {op: add, path: /spec/template/spec/containers/-, value: {name: side, image: b}}]")))
	b.Settle()
	b.edit("Deployment", "app", "spec: {replicas: 7}")
	b.expect("", "")
	b.edit("Deployment", "app", "[{op: replace, path: /spec/template/spec/containers/0/image, value: edited}]")
	b.expect("Deployment app", "")
	b.Settle()
	b.expectField("Deployment", "app", "spec.replicas", "7")
	containers := b.field("Deployment", "app", "spec.template.spec.containers").([]any)
	ft.Equal(t, "containers and arguments", []any{2, []any{"zero", "one", "two"}}, []any{len(containers), ft.Field(containers[0], "args")})
}

func TestTheCertificateSetIsLeftAlone(t *testing.T) {
	b := newBed(t)
	b.addSource(b.Namespace)
	b.create("installer", `
{apiVersion: config.openshift.io/v1, kind: APIServer, metadata: {name: cluster}, spec: {}}
---
{apiVersion: operator.openshift.io/v1, kind: KubeAPIServer, metadata: {name: cluster}, spec: {managementState: Managed}}`)
	restart := patchOf("KubeAPIServer", "cluster", "merge", "spec: {forceRedeploymentReason: stale}")
	b.add("demo-cp-certs", mapping("", "certificate")+", "+patches(restart))
	ft.Equal(t, "drift without the label", []string{"KubeAPIServer cluster", "Secret certificate"}, ft.Drift(b.Check()))

	b.Patch(syncSet, "demo-cp-certs", "metadata: {labels: {hive.openshift.io/syncset-type: controlplanecerts}}")
	b.add("other", mapping("", "certificate")+", "+patches(restart, patchOf("APIServer", "cluster", "merge",
		"spec: {audit: {profile: None}, servingCerts: {namedCertificates: [{names: [example.com]}]}}")))
	r := b.Check()
	ft.Mentions(t, ft.Skips(r), "is left to the reconciler hive-certificates")
	ft.Equal(t, "drift", []string{"APIServer cluster"}, ft.Drift(r))
	ft.Equal(t, "overlaps", 3, strings.Count(strings.Join(ft.Warnings(r), " "), "SetsOverlap"))
	b.Settle()
	b.expectField("APIServer", "cluster", "spec", "{audit: {profile: None}}")
}

func TestWhatARepairWritesGoesToHiveAndNothingElseDoes(t *testing.T) {
	b := newBed(t)
	b.User.Apply(t, "kubectl", b.fill(configMap("patched", "own: value")))
	b.add("a", resources(configMap("created", "mode: wanted"))+", "+patches(patchOf("ConfigMap", "patched", "merge", "data: {added: value}")))
	b.Settle()
	owners := map[string][]string{}
	for _, name := range []string{"created", "patched"} {
		for _, entry := range b.User.Get(t, b.on("ConfigMap", name)).GetManagedFields() {
			for field := range ft.Field(ft.YAML(t, entry.FieldsV1.String()), "f:data").(map[string]any) {
				owners[field] = append(owners[field], entry.Manager)
			}
		}
	}
	delete(owners, ".")
	ft.Equal(t, "owners", map[string][]string{"f:mode": {hive}, "f:own": {"kubectl"}, "f:added": {"hive7-clustersync"}}, owners)
}

func TestACustomResourceOfASetsOwnDefinition(t *testing.T) {
	b := newBed(t)
	b.add("a", resources("{apiVersion: sets.example.com/v1, kind: Dial, metadata: {name: a, namespace: TARGET}, spec: {steps: [{at: 1, since: null}], unset: null}}"))
	b.add("b", resources(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dials.sets.example.com}, spec: {
  group: sets.example.com, scope: Namespaced, names: {kind: Dial, plural: dials},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`))
	b.Settle()
	// Hive's next merge patch removes a null from a map. One within a list goes only when the list is patched.
	b.User.Patch(t, hive, b.on("Dial", "a"), "spec: {unset: null}")
	b.expectField("Dial", "a", "spec", "{steps: [{at: 1, since: null}]}")
	b.expect("", "")

	b.add("c", `patches: [{apiVersion: sets.example.com/v1, kind: Dial, name: a, namespace: TARGET, patchType: json, patch: "[{op: add, path: /spec/steps/-, value: {at: 2}}]"}]`)
	b.expect("Dial a", "SetsOverlap")
	b.Settle()
	b.expectField("Dial", "a", "spec", "{steps: [{at: 1, since: null}, {at: 2}]}")
	b.User.Patch(t, hive, b.on("Dial", "a"), "spec: {steps: [{at: 1}, {at: 2}]}")
	b.expect("", "SetsOverlap")
	b.remove("c")
	b.User.Patch(t, hive, b.on("Dial", "a"), "spec: {steps: [{at: 1}]}")
	b.expect("", "")
}
