package drift_test

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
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

func TestRecreateRefusals(t *testing.T) {
	t.Parallel()
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	const binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app}, roleRef: {kind: Role, name: old}}"
	otherSelector := strings.ReplaceAll(deployment(""), "app: app", "app: other")
	for name, test := range map[string]struct {
		live, wanted string
		// verbs are the user's; by default all.
		verbs string
	}{
		"holds data":             {live: claim, wanted: strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1)},
		"invalid but mutable":    {live: deployment(""), wanted: deployment("ports: [{containerPort: 99999}]")},
		"invalid and immutable":  {live: otherSelector, wanted: deployment("ports: [{containerPort: 99999}]")},
		"may not create":         {live: otherSelector, wanted: deployment(""), verbs: "get,list,patch,update,delete"},
		"may not grant the role": {live: binding, wanted: strings.Replace(binding, "Role, name: old", "ClusterRole, name: cluster-admin", 1), verbs: "get,list,create,patch,update,delete"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, test.wanted)
			s.create(person, test.live)
			if test.verbs != "" {
				s.config = s.cluster.UserIn(t, s.namespace, testenv.Rule(test.verbs, "*", "*")).Config()
			}
			kind := testenv.Objects(t, test.live)[0].GetKind()
			before := s.get(kind, "app")
			s.options.Recreate = true
			if got := s.tryRepair(); got.Summary.InSync > 0 || got.Clusters[0].Objects[0].Message == "" {
				t.Errorf("want a refusal with its reason, got %s", asJSON(got))
			}
			if after := s.get(kind, "app"); after == nil || after.GetResourceVersion() != before.GetResourceVersion() {
				t.Errorf("the object was touched: %s", asJSON(after))
			}
		})
	}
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
