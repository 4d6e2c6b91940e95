package schema_test

import (
	"fmt"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

func decode(t *testing.T, text string) (fields map[string]any) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &fields)
	}
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestEqual(t *testing.T) {
	for _, test := range []struct {
		kind, a, b string
		want       bool
	}{
		{"ResourceQuota", "spec: {hard: {cpu: 500m}}", "spec: {hard: {cpu: 0.5}}", true},
		{"ResourceQuota", "spec: {hard: {memory: 1Gi}}", "spec: {hard: {memory: 1024Mi}}", true},
		{"ResourceQuota", "spec: {hard: {memory: 1Gi}}", "spec: {hard: {memory: 1G}}", false},
		{"ConfigMap", "data: {memory: 1Gi}", "data: {memory: 1024Mi}", false},
		{"ConfigMap", "data: {a: b}", "data: {a: b, c: d}", false},
		{"Secret", "data: {a: YWJjZA==}", `data: {a: "YWJj\nZA=="}`, true},
		{"Pod", "metadata: {creationTimestamp: '2026-01-01T01:00:00+01:00'}", "metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}", true},
		{"Pod", "spec: {containers: [{args: [a, b]}]}", "spec: {containers: [{args: [b, a]}]}", false},
		{"Service", "spec: {ports: [{targetPort: 80}]}", "spec: {ports: [{targetPort: '80'}]}", false},
	} {
		if got := schema.Equal(kinds.Schema("v1", test.kind), decode(t, test.a), decode(t, test.b)); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestIsRespelling(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"1h0m0s", "60m"}: true, {"1Gi", "1024Mi"}: true, {"1h", "61m"}: false, {"1.10", "1.1"}: false,
	} {
		if got := schema.IsRespelling(pair[0], pair[1]); got != want {
			t.Errorf("%q: got %t", pair, got)
		}
	}
}

const widgets = `
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, default: 3}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {type: object, properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
`

func TestFromCRD(t *testing.T) {
	widget := schema.FromCRD(decode(t, widgets), "v1")
	spec := widget.Field("spec")
	object := decode(t, "spec: {sise: 1, extra: {anything: 1}, ports: [{port: 80, label: web}]}")
	for what, test := range map[string]struct{ got, want any }{
		"a default":               {spec.Default("size"), int64(3)},
		"the keys of a list":      {fmt.Sprint(spec.Field("ports").Keys()), "[port protocol]"},
		"a key that is left out":  {spec.Field("ports").KeyOf(map[string]any{"port": int64(80)}, "protocol"), "TCP"},
		"a set":                   {spec.Field("tags").IsSet(), true},
		"a keyed list is no set":  {spec.Field("ports").IsSet(), false},
		"an atomic map":           {spec.Field("selector").IsAtomic(), true},
		"unknown fields":          {fmt.Sprint(widget.Unknown(object)), "[.spec.ports[0].label .spec.sise]"},
		"a path that may be set":  {widget.Reach(fieldpath.Fields("spec", "extra", "anything")) == nil, true},
		"a path that never is":    {widget.Reach(fieldpath.Fields("spec", "sise")) == nil, false},
		"a version that it lacks": {schema.FromCRD(decode(t, widgets), "v2") == schema.Generic(), true},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %v, want %v", what, test.got, test.want)
		}
	}
}
