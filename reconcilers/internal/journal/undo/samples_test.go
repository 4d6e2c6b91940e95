package undo

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Every later release must show and take back these records.
func TestSamplesAreUndone(t *testing.T) {
	type object struct{ live, field, want string }
	for version, objects := range map[string]map[string]object{
		"v1": {
			"updated": {"{metadata: {uid: 0724cb6f-8dd8-4811-a053-c17a644d72c6}, data: {mode: wanted, other: kept}}", "data", `{"mode":"fix","other":"kept"}`},
			"pruned":  {"", "data", `{"mode":"old"}`},
		},
		"v2": {
			"db": {"{metadata: {uid: 1b0c6a52-6f0e-4d0b-9d3c-5a7e8f214c90}, data: {password: d2FudGVk, user: YXBw}}", "data", `{"password":"cm90YXRlZA==","user":"YXBw"}`},
			"web": {
				"{metadata: {uid: 7d1f3e84-2c55-4b6a-8e09-c3b4a1d2e5f6}, spec: {replicas: 5, template: {spec: {containers: [" +
					"{name: web, image: 'web:1', env: [{name: ADDED}, {name: MODE, value: a}, {name: DB_PASSWORD, value: wanted}]}]}}}}",
				"spec", `{"replicas":5,"template":{"spec":{"containers":[{"env":[{"name":"ADDED"},{"name":"MODE","value":"a"},` +
					`{"name":"DB_PASSWORD","value":"rotated"}],"image":"web:2","name":"web"}]}}}`,
			},
			"pruned": {"", "data", `{"mode":"old"}`},
		},
	} {
		store := &journal.Store{Dir: filepath.Join("..", "testdata", version)}
		ids, _ := store.IDs()
		record, err := store.Read(ids[0], true)
		if err != nil || record.Problem() != "" {
			t.Fatal(record, err)
		}
		for name, object := range objects {
			writes := record.Narrowed(func(w *journal.Write) bool { return w.Name == name }).Writes
			var live *plan.Live
			if object.live != "" {
				var body plan.Body
				if err := yaml.Unmarshal([]byte(object.live), &body); err != nil {
					t.Fatal(err)
				}
				live = plan.NewLive(body)
			}
			h := &history{Write: writes[0], writes: writes, schema: kinds.Schema(writes[0].Kind.APIVersion, writes[0].Kind.Name)}
			got := h.judge(live)
			if text, _ := json.Marshal(got.want[object.field]); string(text) != object.want || got.refusal != "" || len(got.Unrepairable) > 0 {
				t.Errorf("%s, %s: got %s and %+v, want %s", version, name, text, got, object.want)
			}
		}
	}
}

func TestSampleOfVersion2IsShown(t *testing.T) {
	store := &journal.Store{Dir: filepath.Join("..", "testdata", "v2")}
	ids, _ := store.IDs()
	record, err := store.Read(ids[0], true)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range record.Rows()[0].Objects {
		got = append(got, fmt.Sprint(row.Action, " ", row.ObjectID))
		for _, change := range row.Changes {
			got = append(got, fmt.Sprintf("%s %v>%v %s", change.Path, change.Live, change.Desired, change.Manager))
		}
	}
	want := []string{
		"Update Secret shop/db", ".data.password *** (before)>*** (after) kubectl-edit",
		"Update Deployment shop/web", ".spec.template.spec.containers[name=web].env[name=DB_PASSWORD].value *** (before)>*** (after) ",
		".spec.template.spec.containers[name=web].image web:2>web:1 ", "Delete ConfigMap shop/pruned",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
