package compatibility_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

const (
	installed = "testdata/scenario/installed.yaml"
	upgraded  = "testdata/scenario/upgraded.yaml"
)

// A scene is the namespace in which a release has left objects.
type scene struct {
	*testenv.Cluster
	namespace string
}

// newScene has the same name each time, since the ID of an ApplySet and the terms of replicas hold it.
func newScene(t *testing.T, r release, purpose string) scene {
	s := scene{testenv.Server(t, "pinned"), purpose + "-" + strings.ReplaceAll(string(r), ".", "-")}
	s.Apply(t, "test", "{apiVersion: v1, kind: Namespace, metadata: {name: "+s.namespace+"}}")
	return s
}

func (s scene) plugin(t *testing.T, args ...string) *exec.Cmd {
	return plugin(t, append(args, "--kubeconfig", s.KubeconfigFile(), "--namespace", s.namespace)...)
}

func (s scene) ref(kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: s.namespace, Name: name}
}

func (s scene) list(t *testing.T, kind, selector string) []unstructured.Unstructured {
	list, err := s.Resource(t, kind, s.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	must(t, err)
	return list.Items
}

// dump returns the objects of some kinds as the server has them, with their field managers.
func (s scene) dump(t *testing.T, kinds ...string) string {
	var documents []string
	for _, kind := range kinds {
		for _, object := range s.list(t, kind, "") {
			for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation"} {
				unstructured.RemoveNestedField(object.Object, "metadata", field)
			}
			delete(object.Object, "status")
			text, err := yaml.Marshal(object.Object)
			must(t, err)
			documents = append(documents, string(text))
		}
	}
	return strings.Join(documents, "---\n")
}

// restore undoes dump. Whoever creates an object owns its fields, so the managers are put back afterwards.
func (s scene) restore(t *testing.T, dump string) []*unstructured.Unstructured {
	objects := testenv.Objects(t, dump)
	for _, object := range objects {
		managers, err := json.Marshal(object.GetManagedFields())
		must(t, err)
		s.CreateObjects(t, "restorer", object.DeepCopy())
		s.Patch(t, "restorer", s.ref(object.GetKind(), object.GetName()), `{"metadata": {"managedFields": `+string(managers)+`}}`)
	}
	return objects
}

// upgrade is what a user does after the release has installed the manifests.
// The new ones drop a field and an object, which only what the release stored
// can show to have been ours.
func (s scene) upgrade(t *testing.T, printed func(file, output string)) {
	run := func(file string, code int, args ...string) {
		printed(file, output(t, code, s.plugin(t, append(args, "--applyset", "shop", "-o", "json")...)))
	}
	run("in-sync.json", 0, "reconcile", "--prune", "-f", installed)
	s.Patch(t, "kubectl-edit", s.ref("Deployment", "shop"), "spec: {replicas: 0}")
	s.Patch(t, "kubectl-edit", s.ref("Secret", "login"), "stringData: {password: changed}")
	run("drifted.json", 1, "diff", "-f", upgraded)
	run("repaired.json", 0, "reconcile", "--prune", "-f", upgraded)
	run("rendered.json", 0, "render", "--object", "ConfigMap", "-f", upgraded)
}

func TestReportsOnWhatTheReleaseInstalled(t *testing.T) {
	const file = "applyset.yaml"
	eachRelease(t, func(t *testing.T, r release) {
		s := newScene(t, r, "applyset")
		output(t, 0, s.plugin(t, "reconcile", "--applyset", "shop", "-f", installed))
		r.write(t, file, s.dump(t, "Secret", "ConfigMap", "ServiceAccount", "Deployment"))
		s.upgrade(t, func(file, output string) { r.write(t, "reports/"+file, output) })
	}, func(t *testing.T, r release) {
		s := newScene(t, r, "applyset")
		s.restore(t, r.read(t, file))
		s.upgrade(t, func(file, output string) { r.wantNothingLost(t, "reports/"+file, output) })
		data, _, _ := unstructured.NestedStringMap(s.Get(t, s.ref("ConfigMap", "settings")).Object, "data")
		if got := fmt.Sprint(data); got != "map[mode:strict]" || s.Get(t, s.ref("ServiceAccount", "retired")) != nil {
			t.Errorf("want the dropped field and ServiceAccount gone; the data is %s", got)
		}
	})
}

func (r release) wantNothingLost(t *testing.T, file, output string) {
	t.Helper()
	var released, current any
	must(t, json.Unmarshal([]byte(r.read(t, file)), &released))
	must(t, json.Unmarshal([]byte(output), &current))
	if faults := lost("", released, current); len(faults) > 0 {
		t.Errorf("%s:\n%s\nin:\n%s", file, strings.Join(faults, "\n"), output)
	}
}

// freeText are the fields whose words may change, or that hold the time of a run.
var freeText = []string{"message", "reason", "effect", "time", "repairID"}

// lost lists what released JSON has and current JSON has not. Objects may have gained fields.
func lost(path string, released, current any) []string {
	var faults []string
	switch released := released.(type) {
	case map[string]any:
		fields, _ := current.(map[string]any)
		for name, value := range released {
			if _, isText := fields[name].(string); !isText || !slices.Contains(freeText, name) {
				faults = append(faults, lost(path+"."+name, value, fields[name])...)
			}
		}
	case []any:
		items, isList := current.([]any)
		if !isList || len(items) != len(released) {
			return []string{fmt.Sprintf("%s: got %v, want a list of %d", path, current, len(released))}
		}
		for i, item := range released {
			faults = append(faults, lost(fmt.Sprintf("%s[%d]", path, i), item, items[i])...)
		}
	default:
		if current != released {
			return []string{fmt.Sprintf("%s: got %#v, want %#v", path, current, released)}
		}
	}
	return faults
}

func TestLostJSONIsFound(t *testing.T) {
	const released = `{"a": [1], "b": {"c": "x"}, "message": "old words"}`
	for current, want := range map[string]int{
		`{"a": [1], "b": {"c": "x", "d": 1}, "message": "new words"}`: 0,
		`{"a": ["1"], "b": {"c": "y"}, "message": ""}`:                2,
		`{"a": null, "b": {}}`:                                        3,
	} {
		var before, after any
		must(t, json.Unmarshal([]byte(released), &before))
		must(t, json.Unmarshal([]byte(current), &after))
		if got := lost("", before, after); len(got) != want {
			t.Errorf("%s: got %q, want %d faults", current, got, want)
		}
	}
}
