package owners

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// entryAt is an entry of managedFields, written some seconds after the object was created.
func entryAt(manager, operation string, seconds int, fields string) string {
	return fmt.Sprintf("{manager: %s, operation: %s, time: '2026-01-01T00:00:%02dZ', fieldsV1: {%s}}", manager, operation, seconds, fields)
}

func TestWhatCountsAsAnEdit(t *testing.T) {
	const (
		data         = "data: {a: '1', b: '2'}"
		whole, ofB   = "'f:data': {.: {}, 'f:a': {}}", "'f:data': {'f:b': {}}"
		taints       = "'f:spec': {'f:taints': {}}"
		notReady     = "{key: node.kubernetes.io/not-ready}"
		podSecurity  = "pod-security.kubernetes.io/enforce"
		bothLabelled = "'f:metadata': {'f:labels': {'f:team': {}, 'f:" + podSecurity + "': {}}}"
	)
	operator := entryAt("operator", "Update", 0, whole)
	for name, c := range map[string]struct {
		kind         plan.Kind
		labels, body string
		entries      []string
		want         []string
	}{
		"an added key":             {body: data, entries: []string{operator, entryAt("kubectl-edit", "Update", 9, ofB)}, want: []string{".data.b"}},
		"a console, at once":       {body: data, entries: []string{operator, entryAt("Mozilla", "Update", 0, ofB)}, want: []string{".data.b"}},
		"a key that both own":      {body: data, entries: []string{entryAt("pipeline", "Apply", 20, ofB), entryAt("kubectl-edit", "Update", 9, ofB)}},
		"a console that made it":   {body: data, entries: []string{entryAt("Mozilla", "Update", 0, whole), entryAt("operator", "Update", 9, ofB)}},
		"kubectl create":           {body: data, entries: []string{entryAt("kubectl-create", "Update", 0, whole), entryAt("helm", "Update", 9, ofB)}},
		"applied over an operator": {body: data, entries: []string{operator, entryAt("kubectl", "Apply", 9, ofB)}},
		"applied before Flux":      {body: data, entries: []string{entryAt("kubectl", "Apply", 0, ofB), entryAt("kustomize-controller", "Apply", 9, whole)}},
		"applied after Flux": {
			body: data, entries: []string{entryAt("kustomize-controller", "Apply", 0, whole), entryAt("kubectl", "Apply", 9, ofB)}, want: []string{".data.b"},
		},
		"a key of stringData, changed": {
			kind: plan.Secret, body: data, want: []string{".data.b"},
			entries: []string{entryAt("argocd-controller", "Apply", 0, "'f:stringData': {'f:a': {}, 'f:b': {}}"), entryAt("kubectl-edit", "Update", 9, ofB)},
		},
		"a key of stringData, changed and applied again": {
			kind: plan.Secret, body: data,
			entries: []string{entryAt("argocd-controller", "Apply", 20, "'f:stringData': {'f:a': {}, 'f:b': {}}"), entryAt("kubectl-edit", "Update", 9, ofB)},
		},
		"applied over Helm": {body: data, entries: []string{entryAt("helm", "Update", 0, whole), entryAt("kubectl", "Apply", 9, ofB)}, want: []string{".data.b"}},
		"a chart's CRD, upgraded by kubectl": {
			kind: plan.CustomResourceDefinition, body: "spec: {versions: [{name: v2}]}",
			entries: []string{entryAt("helm", "Update", 0, "'f:spec': {'f:group': {}}"), entryAt("kubectl", "Apply", 9, "'f:spec': {'f:versions': {}}")},
		},
		"Pod Security off": {
			labels: "team: a, " + podSecurity + ": privileged", entries: []string{entryAt("kubectl-label", "Update", 9, bothLabelled)},
			want: []string{`.metadata.labels["` + podSecurity + `"]`},
		},
		"Pod Security on": {labels: "team: a, " + podSecurity + ": restricted", entries: []string{entryAt("kubectl-label", "Update", 9, bothLabelled)}},
		"a taint removed": {kind: plan.Node, body: "spec: {taints: [" + notReady + "]}", entries: []string{entryAt("kubectl-taint", "Update", 9, taints)}},
		"a taint added": {
			kind: plan.Node, body: "spec: {taints: [" + notReady + ", {key: gpu}]}", entries: []string{entryAt("kubectl-taint", "Update", 9, taints)},
			want: []string{".spec.taints"},
		},
	} {
		var body plan.Body
		if err := yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {creationTimestamp: '2026-01-01T00:00:00Z', labels: {%s}}, %s}", c.labels, c.body), &body); err != nil {
			t.Fatal(name, err)
		}
		entries, err := yaml.YAMLToJSON([]byte("[" + strings.Join(c.entries, ", ") + "]"))
		if err != nil {
			t.Fatal(name, err)
		}
		record := Read(cmp.Or(c.kind, plan.ConfigMap), entries)
		var got []string
		for _, edit := range (Auditor{}).Edits(record, plan.NewLive(body)) {
			got = append(got, edit.Path.String())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if len(c.want) > 0 && !(Auditor{}).MayHaveEdits(record, plan.NewLive(plan.Body{"metadata": body["metadata"]})) {
			t.Errorf("%s: the metadata rules the edit out", name)
		}
	}
}
