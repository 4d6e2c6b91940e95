package judge_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func body(t *testing.T, text string) (fields plan.Body) {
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

// writers maps a manager, and perhaps its subresource, to the fields that it owns.
type writers map[string]string

// caseOf describes an object of a manifest, which is absent if live is empty.
func caseOf(t *testing.T, kind plan.Kind, desired, live string, owners writers) judge.Case {
	t.Helper()
	c := judge.Case{Object: &plan.Object{Ref: kind.On(plan.User, "shop", "web"), Policy: plan.Manifest}, Given: body(t, desired), Manager: "kubectl-usercluster-test"}
	if live == "" {
		return c
	}
	c.Live = plan.NewLive(body(t, live))
	c.Live.SetAPIVersion(kind.APIVersion)
	c.Live.SetKind(kind.Name)
	c.Live.SetNamespace("shop")
	c.Live.SetName("web")
	var entries []plan.Body
	for writer, fields := range owners {
		manager, subresource, _ := strings.Cut(writer, "/")
		entries = append(entries, plan.Body{
			"manager": manager, "subresource": subresource, "operation": "Update", "apiVersion": kind.APIVersion, "fieldsV1": body(t, fields),
		})
	}
	c.Live.ManagedFields, _ = json.Marshal(entries)
	return c
}

func verdict(d judge.Decision) string {
	switch d.Need {
	case judge.NeedAutoscaler:
		return "needs the autoscaler"
	case judge.NeedCustomSchema:
		return "needs the schema"
	case judge.NeedRevisions:
		return "needs earlier revisions"
	case judge.NeedUnedited:
		return "needs the object without its edits"
	}
	words := []string{string(d.State), string(d.Action), string(d.Reason.Code)}
	for _, change := range d.Changes {
		words = append(words, change.Path.String())
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestDecide(t *testing.T) {
	const mode, more = "data: {mode: a}", "data: {mode: a, debug: b}"
	addedBy := func(manager string) writers {
		return writers{"helm": "f:data: {.: {}, f:mode: {}}", manager: "f:data: {f:debug: {}}"}
	}
	absent := func(c *judge.Case) { c.Intent = plan.Absent }
	for name, test := range map[string]struct {
		live   string
		owners writers
		judge  judge.Judge
		adapt  func(*judge.Case)
		want   string
	}{
		"equal":                       {live: mode, want: "InSync"},
		"absent":                      {want: "Missing Create"},
		"another value":               {live: "data: {mode: b}", want: "Modified Update .data.mode"},
		"a person's addition":         {live: more, owners: addedBy("kubectl-edit"), want: "Modified Update .data.debug"},
		"a controller's addition":     {live: more, owners: addedBy("operator"), want: "InSync"},
		"the same, strictly":          {live: more, owners: addedBy("operator"), judge: judge.Judge{AllAdditions: true}, want: "Modified Update .data.debug"},
		"an addition to an overlay":   {live: more, owners: addedBy("kubectl-edit"), adapt: func(c *judge.Case) { c.Policy = plan.Overlay }, want: "InSync"},
		"made once, and edited since": {live: "data: {mode: b}", adapt: func(c *judge.Case) { c.Intent = plan.Create }, want: "InSync"},
		"unwanted":                    {live: mode, adapt: absent, want: "Unwanted needs-prune"},
		"unwanted, with --prune":      {live: mode, adapt: absent, judge: judge.Judge{Prune: true}, want: "Unwanted Delete"},
		"unwanted and gone":           {adapt: absent, want: "InSync not-applicable"},
		"being deleted":               {live: mode + "\nmetadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", want: "Modified unrepairable"},
	} {
		c := caseOf(t, plan.ConfigMap, mode, test.live, test.owners)
		if test.adapt != nil {
			test.adapt(&c)
		}
		if got := verdict(test.judge.Decide(c)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTheJudgeAsksOnlyForWhatItLacks(t *testing.T) {
	widget := plan.Kind{APIVersion: "example.com/v1", Name: "Widget", Resource: "widgets", Namespaced: true}
	scaledBy := func(manager string) writers {
		return writers{"helm": "f:spec: {f:minReadySeconds: {}}", manager: "f:spec: {f:replicas: {}}"}
	}
	const two, forty = "spec: {minReadySeconds: 1, replicas: 2}", "spec: {minReadySeconds: 1, replicas: 40}"
	for name, test := range map[string]struct {
		kind       plan.Kind
		live       string
		owners     writers
		autoscaler *judge.Autoscaler
		schema     *schema.Node
		want       string
	}{
		"a workload in sync":             {kind: plan.Deployment, live: two, want: "InSync"},
		"scaled by a person":             {kind: plan.Deployment, live: forty, owners: scaledBy("kubectl/scale"), want: "Modified Update .spec.replicas"},
		"scaled by a controller":         {kind: plan.Deployment, live: forty, owners: scaledBy("kube-controller-manager/scale"), want: "needs the autoscaler"},
		"which is an autoscaler":         {kind: plan.Deployment, live: forty, owners: scaledBy("kube-controller-manager/scale"), autoscaler: &judge.Autoscaler{Exists: true}, want: "InSync"},
		"which is none":                  {kind: plan.Deployment, live: forty, owners: scaledBy("kube-controller-manager/scale"), autoscaler: &judge.Autoscaler{}, want: "Modified Update .spec.replicas"},
		"a custom resource in sync":      {kind: widget, live: two, want: "InSync"},
		"a custom resource that differs": {kind: widget, live: forty, want: "needs the schema"},
		"the same, with its schema":      {kind: widget, live: forty, schema: schema.Generic(), want: "Modified Update .spec.replicas"},
	} {
		c := caseOf(t, test.kind, two, test.live, test.owners)
		c.Autoscaler, c.CustomSchema = test.autoscaler, test.schema
		if got := verdict(judge.Judge{}.Decide(c)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestRecreation(t *testing.T) {
	for name, test := range map[string]struct {
		live     string
		policy   plan.Policy
		recreate bool
		want     string
	}{
		"without --recreate":    {"type: a", plan.Manifest, false, "Modified needs-recreate .type"},
		"with it":               {"type: a", plan.Manifest, true, "Modified Recreate .type"},
		"forbidden by policy":   {"type: a", plan.Irreplaceable, true, "Modified never-recreated .type"},
		"with a controller key": {"{type: a, data: {generated: eA==}}", plan.Manifest, true, "Modified never-recreated .type"},
	} {
		c, j := caseOf(t, plan.Secret, "type: b", test.live, writers{"helm": "f:type: {}", "operator": "f:data: {f:generated: {}}"}), judge.Judge{Recreate: test.recreate}
		c.Policy = test.policy
		if got := verdict(j.Recreation(j.Decide(c), "type")); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestContradiction(t *testing.T) {
	for second, want := range map[string][2]any{
		"data: {a: x}": {"", true},
		"data: {b: x}": {"", false},
		"data: {a: z}": {".data.a", false},
	} {
		compared := func(desired string) judge.Decision {
			return judge.Judge{}.Compare(caseOf(t, plan.ConfigMap, desired, "data: {a: old}", nil))
		}
		field, redundant := judge.Contradiction(compared("data: {a: x}"), compared(second))
		if got := [2]any{field.String(), redundant}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", second, got, want)
		}
	}
}
