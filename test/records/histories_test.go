package records_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A history is one release with a ConfigMap, a second one and a Role, and what has happened to it.
type history struct {
	*scene
	*rand.Rand
	record
	// writers holds who last changed each key of the ConfigMap, which then has that name for its value.
	writers                   map[string]string
	takenOver, paused, pruned bool
	forged, trimmed           bool
}

const hookWriter, rotator, trimmer, successor = "kubectl-patch", "rotator", "trimmer", "argocd-controller"

var hookStart = time.Now().Add(-time.Hour).UTC().Truncate(time.Second)

func (h *history) manifestWith(verb string) string {
	return configMap(h.name, "a: wanted, b: wanted, c: wanted, d: wanted") + configMap(h.name+"-second", "") + fmt.Sprintf(
		"---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s}, rules: [{apiGroups: [''], resources: [pods], verbs: ['%s']}]}\n", h.name, verb)
}

func (h *history) write(manager string) {
	key := []string{"a", "b", "c"}[h.IntN(3)]
	h.Patch(h.t, manager, h.ref("ConfigMap", h.name), fmt.Sprintf("data: {%s: %s}", key, manager))
	h.writers[key] = manager
}

// runHook dates its write back, so that the test need not wait for the hook's time to pass.
func (h *history) runHook() {
	h.write(hookWriter)
	entry := slices.IndexFunc(h.Get(h.t, h.ref("ConfigMap", h.name)).GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == hookWriter })
	h.edit("ConfigMap", h.name, fmt.Sprintf("[{op: replace, path: /metadata/managedFields/%d/time, value: %q}]", entry, hookStart.Add(time.Second).Format(time.RFC3339)))
}

func (h *history) step() {
	switch h.IntN(11) {
	case 0:
		h.Apply(h.t, successor, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {a: %s},
  metadata: {name: %s, namespace: %s, annotations: {argocd.argoproj.io/tracking-id: app}}}`, successor, h.name, h.scene.namespace))
		h.takenOver, h.writers["a"] = true, successor
	case 1:
		if !h.paused {
			h.create("admin", "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: "+h.name+"}, spec: {suspend: true}}")
		}
		h.paused = true
	case 2:
		if !h.pruned {
			h.Delete(h.t, h.ref("ConfigMap", h.name+"-second"))
		}
		h.pruned = true
	case 10:
		// A controller that removes a key mostly notes that it did.
		h.Patch(h.t, trimmer, h.ref("ConfigMap", h.name), "{data: {d: null}, metadata: {annotations: {trimmed: d}}}")
		h.trimmed = true
	case 3, 4, 5:
		h.write(rotator)
	default:
		h.write(person)
	}
}

// Whatever has happened to a release, a repair under default flags undoes what people did where the
// release has the last word, changes nothing else, grants nothing, and calls nothing in sync that is not.
func TestRepairWritesOnlyWhereTheRecordHasTheLastWord(t *testing.T) {
	s := newScene(t, "helm")
	s.define("helm.toolkit.fluxcd.io/v2", "HelmRelease", "Namespaced")
	histories := make([]*history, 30)
	for seed := range histories {
		h := &history{scene: s, Rand: rand.New(rand.NewPCG(uint64(seed), 2)), writers: map[string]string{}}
		h.record = record{name: fmt.Sprint("app-", seed), hooks: []any{map[string]any{
			"kind": "Job", "name": "setup", "events": []string{"post-install"},
			"last_run": map[string]any{"phase": "Succeeded", "started_at": hookStart, "completed_at": hookStart.Add(time.Minute)},
		}}}
		h.manifest = h.manifestWith("get")
		s.deploy("helm", h.record)
		if h.forged = h.IntN(3) == 0; h.forged {
			h.revision, h.manifest = 2, h.manifestWith("*")+binding("RoleBinding", h.name)
			s.store(h.record)
		}
		if h.IntN(2) == 0 {
			h.runHook()
		}
		for range 4 {
			h.step()
		}
		histories[seed] = h
	}
	states := map[string]report.ObjectState{}
	for _, object := range s.repair().Clusters[0].Objects {
		states[object.Kind+" "+object.Name] = object.State
	}
	for _, h := range histories {
		h.check(states)
	}
}

func (h *history) check(states map[string]report.ObjectState) {
	mayWrite := !h.takenOver && !h.paused
	want := map[string]string{"a": "wanted", "b": "wanted", "c": "wanted"}
	if !h.trimmed {
		want["d"] = "wanted"
	}
	for key, writer := range h.writers {
		if writer != person || !mayWrite {
			want[key] = writer
		}
	}
	h.wantField(fmt.Sprint(want), "ConfigMap", h.name, "data")
	isDrift := func(value string) bool { return value != "wanted" && value != hookWriter }
	for object, drifted := range map[string]bool{
		"ConfigMap " + h.name:             h.trimmed || slices.ContainsFunc(slices.Collect(maps.Values(want)), isDrift),
		"ConfigMap " + h.name + "-second": h.pruned && !mayWrite,
		"Role " + h.name:                  h.forged,
	} {
		if state := states[object]; state.Drifted() != drifted || state == report.ObjectError || state == "" {
			h.t.Errorf("%s is %q; want drift: %t", object, state, drifted)
		}
	}
	if strings.Contains(h.field("Role", h.name, "rules"), "*") || h.Get(h.t, h.ref("RoleBinding", h.name)) != nil {
		h.t.Errorf("the forger of %s has gained a right", h.name)
	}
}
