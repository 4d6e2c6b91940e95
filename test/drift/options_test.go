package drift_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhoseAdditionsCount(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b"))
	s.repair()
	s.patch("portal-ui", "ConfigMap", "app", "data: {portal: x}")
	s.patch(controller, "ConfigMap", "app", "{data: {operator: x}, metadata: {labels: {kept: x}}}")
	s.wantDrift(s.diff())

	s.options.Foreign = true
	wantText(t, s.diff().Clusters[0].Objects[0].Foreign, ".data.portal", "portal-ui", ".data.operator", controller)
	s.options.InteractiveManagers = []string{"portal"}
	s.wantDrift(s.diff(), ".data.portal")
	s.options.Strict = true
	s.wantDrift(s.diff(), ".data.operator", ".data.portal")
	s.repair()
	wantText(t, s.get("ConfigMap", "app"), `"data":{"a":"b"}`, `"kept":"x"`)
}

func TestStrictSparesWhatTheServerSets(t *testing.T) {
	t.Parallel()
	manifest := deployment("") + "---\n{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {type: NodePort, ports: [{port: 80}]}}\n"
	s := newSubject(t, manifest)
	s.create("helm", manifest)
	s.options.Strict = true
	s.wantDrift(s.diff())
}

func TestIgnore(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment("env: [{name: A, value: a}]")+configMap("one", "a: b")+configMap("two", "a: b"))
	s.options.Ignore = []string{"Deployment:.spec.template.spec.containers[*].image", "deployment/app:.spec.replicas", "ConfigMap/one:.data"}
	s.repair()
	wantText(t, body(s.get("ConfigMap", "one")), `"a":"b"`)

	s.patch(person, "Deployment", "app", "spec: {replicas: 5, template: {spec: {containers: [{name: app, image: 'app:2'}]}}}")
	s.patch(person, "ConfigMap", "one", "data: {a: null, c: d}")
	s.patch(person, "ConfigMap", "two", "data: {c: d}")
	s.wantDrift(s.diff(), ".spec.template.spec.containers[name=app].env[name=A]", ".data.c")
	s.repair()
	wantText(t, body(s.get("Deployment", "app")), `"replicas":5`, "app:2", `"name":"A"`)
	wantText(t, body(s.get("ConfigMap", "one")), `"data":{"c":"d"}`)
}

func TestIgnoredFieldOutlivesItsParentsRemoval(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment(""))
	s.repair()
	s.patch(person, "Deployment", "app", "spec: {template: {spec: {nodeSelector: {theirs: a, stray: b}}}}")
	s.options.Ignore = []string{"Deployment:.spec.template.spec.nodeSelector.theirs"}
	s.repair()
	wantText(t, body(s.get("Deployment", "app")), `"nodeSelector":{"theirs":"a"}`)
}

func TestIgnoreWithinListsThatChangeWhole(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: app}, spec: {steps: [{run: a}, {run: b}]}}")
	s.cluster.LoadCRDs(t, "testdata/gadgets.yaml")
	s.repair()
	s.patch(person, "Gadget", "app", "spec: {steps: [{run: a, timeout: 1}, {run: theirs}, {run: changed, timeout: 2}, {run: stray}]}")
	s.options.Ignore = []string{"Gadget:.spec.steps[*].timeout", "Gadget:.spec.steps[run=theirs]"}
	s.repair()
	wantText(t, body(s.get("Gadget", "app")), `[{"run":"a","timeout":1},{"run":"theirs","timeout":60},{"run":"b","timeout":2}]`)
}

func TestIgnoreThatCanMatchNothingWritesNothing(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "ca.crt: wanted")+deployment(""))
	s.repair()
	s.patch(person, "ConfigMap", "app", "data: {ca.crt: theirs}")
	s.patch(person, "Deployment", "app", "spec: {replicas: 5}")
	proxy := s.proxied()
	for rule, reason := range map[string]string{
		"cm:.data.ca.crt":            "leads into a single value",
		"cm:/data/ca.crt":            "there is no field",
		"cm:{.data.ca}":              "there is no field",
		"deploy:.spec[0]":            ".spec is not a list",
		"deploy:.metadata.labels[*]": ".labels is not a list",
		"deploy:.spec.template.spec.containers.*.image":  ".containers is a list",
		"deploy:.spec.template.spec.containers[nam=app]": "have no field",
		"deploy:.replicas": "there is no field",
		"deploy:.spec.template.spec.containers.app.image":      ".containers is a list",
		"deploy:.spec.template.spec.containers[0].args[1].key": "leads into a single value",
	} {
		kind, _, _ := strings.Cut(rule, ":")
		s.options.Objects, s.options.Ignore = []string{kind}, []string{rule}
		wantText(t, s.tryRepair(), "--ignore "+rule+" can match nothing", reason)
	}
	wantNoWrites(t, proxy)
}

func TestIgnoreTakesASecretsKeyAsTheManifestSpellsIt(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: initial}}")
	s.options.Ignore = []string{"Secret/app:.stringData.password"}
	s.repair()
	s.patch(person, "Secret", "app", "stringData: {password: rotated}")
	s.wantDrift(s.diff())
	wantNoText(t, s.diff(), "IgnoreUnused")

	s.options.Ignore = []string{"Secret/other:.stringData.password"}
	wantText(t, s.diff(), "IgnoreUnused")
}

func TestObjectThatIsBeingDeletedIsDrift(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, finalizers: [example.com/hold]}}")
	s.repair()
	if err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Delete(t.Context(), "app", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	s.wantDrift(s.diff(), ".metadata.deletionTimestamp")
	s.wantDrift(s.tryRepair(), ".metadata.deletionTimestamp")
	s.patch(controller, "ConfigMap", "app", "metadata: {finalizers: null}")
	s.wantDrift(s.diff(), "Missing ConfigMap app")
}
