package kinds

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func parse(t *testing.T, text string) plan.Body {
	t.Helper()
	var value plan.Body
	if err := yaml.Unmarshal([]byte("value: "+text), &value); err != nil {
		t.Fatal(err)
	}
	return plan.MapAt(value, "value")
}

// at descends from a core kind by field names, and through lists.
func at(kind, path string) *schema.Node {
	node := Schema("v1", kind)
	for name := range strings.FieldsSeq(path) {
		if node = node.Field(name); node.Item().IsStruct() {
			node = node.Item()
		}
	}
	return node
}

func TestEqual(t *testing.T) {
	resources, secret := at("Pod", "spec containers resources"), Schema("v1", "Secret")
	for _, test := range []struct {
		node *schema.Node
		a, b string
		want bool
	}{
		{resources, "{limits: {cpu: 0.5, memory: 1024Mi}}", "{limits: {cpu: 500m, memory: 1Gi}}", true},
		{resources, "{limits: {cpu: 0.0001}}", "{limits: {cpu: 1m}}", true},
		{resources, "{limits: {memory: 1G}}", "{limits: {memory: 1Gi}}", false},
		{resources, "{limits: {cpu: much}}", "{limits: {cpu: more}}", false},
		{secret, `{data: {a: "b25l\ndHdv"}}`, "{data: {a: b25ldHdv}}", true},
		{secret, "{stringData: {a: 1000m}}", "{stringData: {a: '1'}}", false},
		{nil, "{a: 80}", "{a: '80'}", false},
		{nil, "{a: [1, 2]}", "{a: [2, 1]}", false},
		{nil, "{a: {}}", "{a: []}", false},
		{nil, "{a: false}", "{b: false}", false},
	} {
		a, b := parse(t, test.a), parse(t, test.b)
		if schema.Equal(test.node, a, b) != test.want || schema.Equal(test.node, b, a) != test.want {
			t.Errorf("%s equals %s: want %t", test.a, test.b, test.want)
		}
	}
}

func TestImpliesAll(t *testing.T) {
	container := at("Pod", "spec containers")
	custom := schema.FromCRD(parse(t, `{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {
  always: {default: {}, properties: {retries: {default: 3}}}, optional: {properties: {retries: {default: 3}}}}}}}]}}`), "v1")
	for _, test := range []struct {
		node   *schema.Node
		fields string
		want   bool
	}{
		{container, "{resources: {}, tty: false, args: [], terminationMessagePolicy: File}", true},
		{container, "{securityContext: {privileged: false}}", false},
		{at("Pod", "spec volumes"), "{emptyDir: {}}", false},
		{at("Service", "spec"), "{clusterIP: 10.0.0.1, type: ClusterIP}", true},
		{at("Service", "spec"), "{clusterIP: None}", false},
		{custom, "{always: {retries: 3}}", true},
		{custom, "{always: {retries: 4}}", false},
		{custom, "{optional: {retries: 3}}", false},
	} {
		if got := test.node.ImpliesAll(parse(t, test.fields)); got != test.want {
			t.Errorf("%s: got %t, want %t", test.fields, got, test.want)
		}
	}
}

func TestDefaultPullPolicy(t *testing.T) {
	for image, want := range map[string]string{
		"app": "Always", "app:latest": "Always", "registry:5000/app": "Always", "app:latest@sha256:0": "Always",
		"app:1": "IfNotPresent", "app@sha256:0": "IfNotPresent",
	} {
		if !at("Pod", "spec containers").IsDefault("imagePullPolicy", want, plan.Body{"image": image}) {
			t.Errorf("%s: want %s as the default", image, want)
		}
	}
}

func TestCompleteLeavesItsInputAlone(t *testing.T) {
	const given = "{spec: {hostNetwork: true, containers: [{ports: [{containerPort: 80}], resources: {limits: {cpu: 2, memory: 1}, requests: {cpu: 1}}}]}}"
	const want = "{spec: {hostNetwork: true, containers: [{ports: [{containerPort: 80, hostPort: 80}], resources: {limits: {cpu: 2, memory: 1}, requests: {cpu: 1, memory: 1}}}]}}"
	pod := parse(t, given)
	if got := Schema("v1", "Pod").Complete(pod); !schema.Equal(nil, got, parse(t, want)) || !schema.Equal(nil, pod, parse(t, given)) {
		t.Errorf("got %v from %v", got, pod)
	}
}

func TestUnknown(t *testing.T) {
	pod := parse(t, "{kind: Pod, metadata: {labels: {any: a}, lables: {}}, spec: {containers: [{name: a}, {names: b}]}}")
	if got, want := fmt.Sprint(Schema("v1", "Pod").Unknown(pod)), "[.metadata.lables .spec.containers[1].names]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A hint for a field that no type has is a typo, and would show as false drift.
func TestEveryDefaultNamesAField(t *testing.T) {
	fields := sets.New[string]()
	var visit func(goType reflect.Type)
	visit = func(goType reflect.Type) {
		switch goType.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(goType.Elem())
		case reflect.Struct:
			if !fields.Has(goType.String() + goType.PkgPath()) {
				fields.Insert(goType.String() + goType.PkgPath())
				for field := range goType.Fields() {
					name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
					fields.Insert(goType.Name() + "." + name)
					visit(field.Type)
				}
			}
		default:
		}
	}
	visit(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())
	for _, goType := range scheme.Scheme.AllKnownTypes() {
		visit(goType)
	}
	for _, f := range families {
		for _, name := range slices.Concat(slices.Collect(maps.Keys(f.types.Defaults)), slices.Collect(maps.Keys(f.types.DerivedDefaults))) {
			if !fields.Has(name) {
				t.Errorf("no type has the field %s", name)
			}
		}
	}
}

func TestSensitiveLabels(t *testing.T) {
	for label, want := range map[string]bool{
		"rbac.authorization.k8s.io/aggregate-to-edit=true": true, "pod-security.kubernetes.io/enforce=baseline": true,
		"nginx.ingress.kubernetes.io/server-snippet=x": true, "corp.example/tier=1": true,
		"pod-security.kubernetes.io/enforce=restricted": false, "team=a": false, "example.com/istio-injection=x": false,
	} {
		key, value, _ := strings.Cut(label, "=")
		if got := IsSensitive(key, value, []string{"corp.example/*"}); got != want {
			t.Errorf("%s: got %t, want %t", label, got, want)
		}
	}
}
