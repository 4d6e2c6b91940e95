package drift_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// These tests are about telling an object's deployer from the others who have written to it.

// applyAs sends a server-side apply as a controller does. kubectl would also take over what `kubectl apply` owns.
func (s *subject) applyAs(manager, manifest string) {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		s.t.Fatal(err)
	}
	edit{Apply: object.Object}.send(s, object, manager)
}

func TestHelmTakesOnWhatWePutBeside(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "")
	role := func(verb string) string {
		return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}, "+
			"rules: [{apiGroups: [''], resources: [pods], verbs: [%s]}]}\n", s.namespace, verb)
	}
	helm := deployers["helm 4"]
	elsewhere := s.cluster.Namespace(t)
	alone := func(value string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: alone, namespace: %s}, data: {a: %s}}\n", elsewhere, value)
	}
	helm(s, configMap("untouched", "a: b")+role("get")+alone("b"))
	s.cluster.Delete(t, s.ref("ClusterRole", s.namespace))
	s.cluster.Delete(t, testenv.Ref{Kind: "ConfigMap", Namespace: elsewhere, Name: "alone"})
	s.manifest = configMap("untouched", "a: b") + configMap("new", "a: b") + role("get") + alone("b")
	s.repair()
	s.wantDrift(s.diff())

	helm(s, configMap("new", "a: c")+role("list")+alone("c"))
	wantText(t, s.get("ConfigMap", "new"), `"data":{"a":"c"}`)
	wantText(t, s.get("ClusterRole", s.namespace), `"verbs":["list"]`)
}

func TestHelmsOwnLabelIsNoDriftFromTheChart(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {app.kubernetes.io/managed-by: Tiller}}, data: {a: b}}\n")
	deployers["helm 4"](s, s.manifest)
	s.wantDrift(s.diff())
	s.patch(person, "ConfigMap", "app", "metadata: {labels: {app.kubernetes.io/managed-by: me}}")
	s.wantDrift(s.diff(), `.metadata.labels["app.kubernetes.io/managed-by"]`)
}

func TestDeployerIsFoundAfterOthersOverwroteAllOfIt(t *testing.T) {
	t.Parallel()
	objects := func(data string) string { return configMap("by-operator", data) + configMap("by-person", data) }
	s := newSubject(t, objects("a: b, c: d"))
	pipeline := kubectlDeployer("--server-side", "--field-manager=pipeline")
	pipeline(s, s.manifest)
	s.patch(controller, "ConfigMap", "by-operator", "data: {a: x, c: x}")
	kubectlDeployer()(s, configMap("by-person", "a: x, c: x"))
	s.repair()
	pipeline(s, objects("a: z"))
	wantText(t, s.get("ConfigMap", "by-operator"), `"data":{"a":"z"}`)
	wantText(t, s.get("ConfigMap", "by-person"), `"data":{"a":"z"}`)
}

// Its next apply would remove whatever we handed to it.
func TestControllerThatAppliesIsNoDeployer(t *testing.T) {
	t.Parallel()
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: app%s}, data: {a: %[2]s, b: %[2]s, c: %[2]s}}"
	const template = "{apiVersion: v1, kind: PodTemplate, metadata: {name: app%s}, template: {spec: {containers: [{name: a, %[2]s}, {name: b, %[2]s}]}}}"
	for kind, test := range map[string]struct{ form, wanted, theirs string }{
		"Secret":      {secret, `""`, "YQ=="},
		"PodTemplate": {template, "image: app", "env: [{name: INJECTED}]"},
	} {
		s := newSubject(t, fmt.Sprintf(test.form, ", labels: {team: blue}", test.wanted))
		s.create("kubectl-create", s.manifest)
		theirs := fmt.Sprintf(test.form, "", test.theirs)
		s.applyAs(controller, theirs)
		s.patch(person, kind, "app", "metadata: {labels: null}")
		s.repair()
		s.applyAs(controller, theirs)
		wantText(t, s.get(kind, "app").GetLabels(), "blue")
	}
}

func TestLastAppliedOfAnotherDeployerShowsWhatWasDropped(t *testing.T) {
	t.Parallel()
	for manager, dropped := range map[string][]string{
		"pipeline":          {".data.old", ".metadata.labels.mark"},
		"argocd-controller": {".data.old"},
	} {
		s := newSubject(t, configMap("app", "a: b"))
		kubectlDeployer("--field-manager="+manager)(s, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {mark: a, hive.openshift.io/managed: a}}, data: {a: b, old: c}}")
		s.wantDrift(s.diff(), dropped...)
	}
}

func TestDroppedItemGoesThoughAControllerAddedToIt(t *testing.T) {
	t.Parallel()
	server(t).LoadCRDs(t, "testdata/gadgets.yaml")
	gadget := func(ports string) string {
		return "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: app}, spec: {ports: [" + ports + "]}}"
	}
	s := newSubject(t, gadget("{port: 80}, {port: 443}"))
	s.repair()
	s.applyAs(controller, gadget("{port: 443, weight: 2}, {port: 15000}"))
	s.manifest = gadget("{port: 80}")
	s.wantDrift(s.diff(), ".spec.ports[port=443,protocol=TCP]")
}

func TestOnlyKEDATakesAWorkloadToZero(t *testing.T) {
	t.Parallel()
	for scaler, test := range map[string]struct{ manifest, scaled, want string }{
		"keda":    {strings.Replace(deployment(""), "spec:\n", "spec:\n  replicas: 6\n", 1), "0", `"replicas":0,`},
		"kubectl": {deployment(""), "5", `"replicas":5,`},
	} {
		s := newSubject(t, test.manifest)
		s.repair()
		s.create("keda", strings.Replace(autoscalerOf("app", 1), "{name: app}", "{name: app, labels: {scaledobject.keda.sh/name: app}}", 1))
		s.cluster.Patch(t, scaler, s.ref("Deployment", "app"), "spec: {replicas: "+test.scaled+"}", "scale")
		s.repair()
		wantText(t, s.get("Deployment", "app"), test.want)
	}
}
