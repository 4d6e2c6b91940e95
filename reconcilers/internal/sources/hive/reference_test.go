package hive_test

import (
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type recording struct {
	ClusterDeployment  string
	Outcome, Target    string
	Drift, TargetDrift []string
	// Condition and SyncSet are objects, or the words "unchanged" and "absent".
	Condition, SyncSet any
	TargetObjects      []any
}

func TestRecordedCases(t *testing.T) {
	ft.Cases(t, "hive", func(t *testing.T, dir string) {
		b := emptyBed(t)
		inputs := testenv.Objects(t, testenv.ReadFile(t, filepath.Join(dir, "input.yaml")))
		for _, object := range inputs {
			b.redirect(object)
		}
		b.LoadObjects(inputs...)
		if target, err := os.ReadFile(filepath.Join(dir, "target.yaml")); err == nil {
			b.User.Apply(t, "hive7-clustersync", string(target))
		}
		var expected struct{ Clusters []recording }
		ft.Must(t, yaml.Unmarshal([]byte(testenv.ReadFile(t, filepath.Join(dir, "expected.yaml"))), &expected))
		for _, want := range expected.Clusters {
			t.Log(want.ClusterDeployment)
			b.replay(want)
		}
	})
}

// redirect keeps the recorded host names, and has them lead to the test's target.
func (b *bed) redirect(object *unstructured.Unstructured) {
	set := func(value string, path ...string) {
		ft.Must(b.T, unstructured.SetNestedField(object.Object, value, path...))
	}
	here := func(address string) string { return b.address(parseURL(b.T, address).Hostname()) }
	if text := ft.Data(object, "kubeconfig"); text != "" {
		config, err := clientcmd.Load([]byte(text))
		ft.Must(b.T, err)
		server := config.Clusters[config.Contexts[config.CurrentContext].Cluster].Server
		set(base64.StdEncoding.EncodeToString([]byte(b.kubeconfig(here(server)))), "data", "kubeconfig")
	}
	if object.GetKind() == deployment {
		set(loopback, "spec", "controlPlaneConfig", "apiServerIPOverride")
		if override, ok := ft.Field(object, "spec.controlPlaneConfig.apiURLOverride").(string); ok {
			set(here(override), "spec", "controlPlaneConfig", "apiURLOverride")
		}
	}
}

func (b *bed) replay(want recording) {
	t := b.T
	var name string
	b.Namespace, name, _ = strings.Cut(want.ClusterDeployment, "/")
	b.Options.Names = []string{want.ClusterDeployment}
	conditions := b.conditions(name)

	drift := map[report.Server][]string{}
	for _, object := range b.Check().Clusters[0].Objects {
		if object.Subresource = ""; object.State.Drifted() {
			drift[object.Server] = append(drift[object.Server], object.String())
		}
	}
	ft.Equal(t, "drift on the hub", ft.Sorted(want.Drift), ft.Sorted(drift[report.ServerManagement]))
	ft.Equal(t, "drift on the target", ft.Sorted(want.TargetDrift), ft.Sorted(drift[report.ServerUser]))

	repaired := b.Repair()
	ft.Equal(t, "whether it fails", want.Outcome == "Error", repaired.Summary.Errors > 0)
	ft.Equal(t, "whether the target is contacted", want.Target == "Checked", len(b.ToUser.Requests()) > 0)
	ft.Equal(t, "the number of writes", len(want.Drift)+len(want.TargetDrift), len(b.Writes()))
	ft.Equal(t, "the drift of a second check", nil, ft.Drift(b.Check()))
	b.Repair()
	ft.Equal(t, "the writes of a second repair", nil, b.Writes())

	if condition, changed := want.Condition.(map[string]any); changed {
		conditions[condition["type"]] = condition
	}
	ft.Equal(t, "conditions", conditions, b.conditions(name))
	if syncSet, stated := want.SyncSet.(map[string]any); stated {
		b.expectObject(b.Management, syncSet)
	} else if slices.ContainsFunc(repaired.Clusters[0].Objects, func(o report.Object) bool { return o.Kind == "SyncSet" }) {
		t.Errorf("a SyncSet is wanted, and should be left %v", want.SyncSet)
	}
	for _, object := range want.TargetObjects {
		b.expectObject(b.User, object.(map[string]any))
	}
}

// conditions returns them by type, without their times.
func (b *bed) conditions(name string) map[any]any {
	byType := map[any]any{}
	list, _ := ft.Field(b.Get(deployment, name), "status.conditions").([]any)
	for _, item := range list {
		condition := item.(map[string]any)
		maps.DeleteFunc(condition, func(key string, _ any) bool { return strings.HasSuffix(key, "Time") })
		byType[condition["type"]] = condition
	}
	return byType
}

// expectObject compares metadata as a subset, and the rest in full.
func (b *bed) expectObject(server *testenv.Cluster, fields map[string]any) {
	want := &unstructured.Unstructured{Object: fields}
	b.MapOwners(want)
	got := server.Get(b.T, testenv.Ref{Kind: want.GetKind(), Namespace: want.GetNamespace(), Name: want.GetName()})
	what := want.GetKind() + " " + want.GetName() + " "
	for _, path := range []string{"spec", "type", "data", "metadata.ownerReferences"} {
		ft.Equal(b.T, what+path, withoutEmpty(ft.Field(want, path)), withoutEmpty(ft.Field(got, path)))
	}
	for _, path := range []string{"metadata.labels", "metadata.annotations"} {
		wanted, _ := ft.Field(want, path).(map[string]any)
		stored, _ := ft.Field(got, path).(map[string]any)
		maps.DeleteFunc(stored, func(key string, _ any) bool { return wanted[key] == nil })
		ft.Equal(b.T, what+path, wanted, stored)
	}
}

func withoutEmpty(value any) any {
	switch value := value.(type) {
	case []any:
		if len(value) == 0 {
			return nil
		}
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool { return withoutEmpty(field) == nil })
		if len(value) == 0 {
			return nil
		}
	}
	return value
}
