package footprint

import (
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const manager = "kubectl-usercluster-manifests"

// versionOne is the footprint of manifest as users' objects hold it. It must stay readable.
const versionOne = "v1:BQUE4YJ2IJTeYoyiYTsvYM-6ag4Ju1kZc0bGjBYih836Br_Jq4cyExpWxmxVfZno5Ql5IubL57sq815h8DZllaBo"

const manifest = `
metadata: {name: app, labels: {team: a}}
spec:
  selector: {app: app}
  externalIPs: [192.0.2.1]
  loadBalancerIP: ""
  ports: [{port: 80, targetPort: 8080}]
`

func parse(t *testing.T, text string) (body plan.Body) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func pastOf(manager string, kind plan.Kind, stored string) *Past {
	live := plan.NewLive(plan.Body{"metadata": plan.Body{"annotations": plan.Body{kinds.Footprint: stored}}})
	return &Past{Manager: manager, Kind: kind, Live: live, Applied: func() plan.Body { return nil }}
}

func TestVersionOneIsWrittenAndRead(t *testing.T) {
	if got := Of(manager, plan.Service, parse(t, manifest)); got != versionOne {
		t.Errorf("got %s, want %s", got, versionOne)
	}
	port := func(protocol string) fieldpath.Path {
		return fieldpath.Fields("spec", "ports").With(fieldpath.Item(3, plan.Body{"port": int64(80), "protocol": protocol}, []string{"port", "protocol"}))
	}
	for _, test := range []struct {
		path fieldpath.Path
		want bool
	}{
		{fieldpath.Fields("metadata", "labels", "team"), true},
		{fieldpath.Fields("spec", "selector", "app"), true},
		{fieldpath.Fields("spec", "externalIPs"), true},
		{port("TCP").With(fieldpath.Field("targetPort")), true},
		{port("UDP"), false},
		{fieldpath.Fields("spec", "loadBalancerIP"), false},
		{fieldpath.Fields("metadata", "labels", "other"), false},
	} {
		if got := pastOf(manager, plan.Service, versionOne).Had(test.path); got != test.want {
			t.Errorf("%s: got %t, want %t", test.path, got, test.want)
		}
		for _, other := range []*Past{pastOf(manager+"-set", plan.Service, versionOne), pastOf(manager, plan.Service, "v2:"+versionOne[3:])} {
			if other.Had(test.path) {
				t.Errorf("%s is known to another manager, or from a later version", test.path)
			}
		}
	}
}

func TestFootprintSaysNothingOfValues(t *testing.T) {
	secret := func(value string) string { return Of(manager, plan.Secret, parse(t, "data: {password: "+value+"}")) }
	if a, b := secret("YQ=="), secret("Yg=="); a != b {
		t.Errorf("two values give %s and %s", a, b)
	}
}

func TestAPositionIdentifiesNoItem(t *testing.T) {
	gadget := plan.Kind{APIVersion: "example.com/v1", Name: "Gadget"}
	past := pastOf(manager, gadget, Of(manager, gadget, parse(t, "ports: [{port: 1}, {name: web, port: 2}]")))
	item := func(fields plan.Body) fieldpath.Path {
		return fieldpath.Fields("ports").With(fieldpath.Item(0, fields, []string{"port"}))
	}
	if past.Had(item(plan.Body{"port": int64(9)})) || !past.Had(item(plan.Body{"name": "web"})) {
		t.Error("an item is known by its position, or not by its name")
	}
}

func TestFootprintIsBounded(t *testing.T) {
	data := plan.Body{}
	for i := range 10 * maxPaths {
		data[strconv.Itoa(i)] = "a"
	}
	if size := len(kinds.Footprint + Of(manager, plan.ConfigMap, plan.Body{"data": data})); size != MaxSize {
		t.Errorf("got %d bytes, want %d", size, MaxSize)
	}
}
