package objects

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestDecodeAcceptsWhatDeployersStore(t *testing.T) {
	decoded, err := Decode("release", []byte(`---
# Source: empty.yaml
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: flow}, data: {a: x}, data: {b: "***"}, status: {}}
---
{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "name": "item"}}]}
---
kind: Secret
stringData: {password: hunter2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: text}
data:
  b: |
    no final line break`))
	var got []string
	for _, o := range decoded {
		got = append(got, fmt.Sprintf("%d %s %v %v", o.Line, o.Name, o.Body["data"], o.Body["status"]))
	}
	want := []string{"4 flow map[b:***] <nil>", "6 item <nil> <nil>", "11 text map[b:no final line break\n] <nil>"}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
	if text := fmt.Sprint(err); !strings.Contains(text, "release:8: Secret: apiVersion is missing") || strings.Contains(text, "hunter2") {
		t.Errorf("got the error %v", err)
	}
}

func TestFromValuesLeavesItsInputAlone(t *testing.T) {
	metadata := plan.Body{"name": "a", "namespace": "web"}
	decoded, err := FromValues("set", plan.Body{"kind": "List", "items": []any{plan.Body{"apiVersion": "v1", "kind": "Pod", "metadata": metadata}}})
	if err != nil || len(decoded) != 1 || decoded[0].Namespace != "web" || len(metadata) != 2 {
		t.Errorf("got %v and %v, and the metadata is now %v", decoded, err, metadata)
	}
}

// bareServer serves the built-in kinds alone.
type bareServer struct{ plan.View }

func (bareServer) Kind(context.Context, string, string) (plan.Kind, error) {
	return plan.Kind{}, plan.ErrNoAPI
}

func (bareServer) Versions(context.Context, string) ([]string, error) { return nil, nil }

func TestStagesOfPlacedObjects(t *testing.T) {
	decoded, err := Decode("release", []byte(`kind: List
items:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: first}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: web}, data: {k: last}}
- {apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: needless}}
`))
	if err != nil {
		t.Fatal(err)
	}
	placed, err := Place(t.Context(), bareServer{}, decoded, "web")
	if err != nil {
		t.Fatal(err)
	}
	latest, repeats := Latest(placed)
	var got []string
	for i, stage := range Stages(latest, func(p Placed) plan.Object { return p.Wanted(plan.Record) }) {
		for _, o := range stage.Objects {
			body, err := o.Want(nil, plan.Minter{})
			got = append(got, fmt.Sprintln(i, o.Ref, body["data"], err))
		}
	}
	want := []string{
		"0 Namespace a <nil> <nil>\n",
		"1 ConfigMap web/a map[k:last] <nil>\n",
		"2 Widget web/a <nil> unknown kind: the cluster does not serve Widget in example.com/v1\n",
	}
	if difference := cmp.Diff(want, got); difference != "" || len(repeats) != 1 {
		t.Errorf("%d repeats %s", len(repeats), difference)
	}
}
