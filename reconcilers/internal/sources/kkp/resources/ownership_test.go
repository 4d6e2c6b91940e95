package resources_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type ownership struct{ Kept, Reverted []string }

// editedValues has a value for each field in ownership.yaml that is no extra
// key. A list gains its item.
var editedValues = map[string]any{
	"imagePullSecrets":           []any{plan.Body{"name": "extra"}},
	"initContainers":             []any{plan.Body{"name": "extra", "image": "extra"}},
	"tolerations":                []any{plan.Body{"key": "extra", "operator": "Exists"}},
	"volumes":                    []any{plan.Body{"name": "extra", "emptyDir": plan.Body{}}},
	"supplementalGroups":         []any{int64(7)},
	"affinity":                   plan.Body{"podAffinity": plan.Body{"requiredDuringSchedulingIgnoredDuringExecution": []any{plan.Body{"topologyKey": "extra"}}}},
	"internalTrafficPolicy":      "Local",
	"priorityClassName":          "extra",
	"unhealthyPodEvictionPolicy": "AlwaysAllow",
	"workingDir":                 "/extra",
	"maxSurge":                   int64(7),
	"maxUnavailable":             int64(7),
	"minReadySeconds":            int64(7),
	"port":                       int64(7),
	"replicas":                   int64(7),
	"timeoutSeconds":             int64(7),
}

// locate returns the map that holds a field of ownership.yaml, and its key there.
func locate(o *object, field string) (parent plan.Body, key string) {
	steps := strings.Split(strings.NewReplacer("[extra key]", ".extra", "[0]", ".0").Replace(field), ".")
	var at any = o.Object
	for _, step := range steps[:len(steps)-1] {
		if index, err := strconv.Atoi(step); err == nil {
			at = at.([]any)[index]
			continue
		}
		fields := at.(plan.Body)
		if fields[step] == nil {
			fields[step] = plan.Body{}
		}
		at = fields[step]
	}
	return at.(plan.Body), steps[len(steps)-1]
}

func valueAt(o *object, field string) any {
	parent, key := locate(o.DeepCopy(), field)
	return parent[key]
}

func editField(t *testing.T, o *object, field string) {
	parent, key := locate(o, field)
	value, known := editedValues[key]
	switch items, isList := value.([]any); {
	case key == "extra":
		parent[key] = "ZXh0cmE0" // a label's value, and base64
	case !known:
		t.Fatalf("there is no edit for %s", field)
	case isList:
		present, _ := parent[key].([]any)
		parent[key] = append(present, items...)
	default:
		parent[key] = value
	}
}

func TestScenarioOwnership(t *testing.T) {
	var rules map[string]ownership
	decodeRecorded(t, "ownership.yaml", &rules)
	// Between them, these have every object. One that several have is edited in the first.
	for _, scenario := range []string{"everything", "openvpn", "nutanix", "vmwareclouddirector", "kubevirt-accelerator"} {
		recorded, due := recording(t, scenario, scenario+"/objects.yaml"), map[string]ownership{}
		for _, name := range recordedNames(recorded) {
			if rule, ok := rules[name]; ok {
				due[name] = rule
				delete(rules, name)
			}
		}
		t.Run(scenario, func(t *testing.T) {
			w := newRecordedWorld(t, scenario, "")
			w.install(t, recorded)
			w.installAccess(t)
			w.wantOwnership(t, due)
		})
	}
	for name := range rules {
		t.Errorf("%s is in none of the scenarios", name)
	}
}

func (w *world) wantOwnership(t *testing.T, rules map[string]ownership) {
	before, edited := map[string]*object{}, map[string]*object{}
	for name, rule := range rules {
		before[name] = w.user.Get(t, ref(name))
		edited[name] = w.editAll(t, before[name].DeepCopy(), slices.Concat(rule.Kept, rule.Reverted))
	}
	drift := w.check(t)
	w.converge(t)
	for name, rule := range rules {
		wantReported(t, rowOf(t, drift, name), rule.Reverted)
		after := w.user.Get(t, ref(name))
		wantFieldsOf(t, before[name], after, rule.Reverted)
		wantFieldsOf(t, edited[name], after, rule.Kept)
	}
}

func (w *world) editAll(t *testing.T, o *object, fields []string) *object {
	for _, field := range fields {
		editField(t, o, field)
	}
	// The server may have written a status since the object was read.
	o.SetResourceVersion("")
	o.SetManagedFields(nil)
	patch, err := o.MarshalJSON()
	must(t, err)
	w.user.Patch(t, person, ref(nameOf(o)), string(patch))
	return w.user.Get(t, ref(nameOf(o)))
}

func wantFieldsOf(t *testing.T, want, got *object, fields []string) {
	t.Helper()
	for _, field := range fields {
		if !reflect.DeepEqual(valueAt(got, field), valueAt(want, field)) {
			t.Errorf("%s: after the repair %s is %v, want %v", nameOf(got), field, valueAt(got, field), valueAt(want, field))
		}
	}
}

// wantReported wants a change by the person for each field, and no other.
func wantReported(t *testing.T, row report.Object, fields []string) {
	t.Helper()
	// Reports name a list's items where ownership.yaml counts them.
	bare := func(path string) string { return strings.TrimPrefix(listItem.ReplaceAllString(path, ""), ".") }
	concerns := func(change report.Change, field string) bool {
		return strings.HasPrefix(bare(change.Path), bare(field))
	}
	for _, field := range fields {
		if !slices.ContainsFunc(row.Changes, func(c report.Change) bool { return concerns(c, field) && c.Manager == person }) {
			t.Errorf("%s: no change by %s to %s among %s", row.ObjectID, person, field, pathsOf(row.Changes))
		}
	}
	for _, change := range row.Changes {
		if !slices.ContainsFunc(fields, func(field string) bool { return concerns(change, field) }) {
			t.Errorf("%s: %s is reported, which KKP leaves", row.ObjectID, change.Path)
		}
	}
}

var listItem = regexp.MustCompile(`\[[^]]*\]`)

func pathsOf(changes []report.Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = fmt.Sprintf("%s (%s)", change.Path, change.Manager)
	}
	return paths
}
