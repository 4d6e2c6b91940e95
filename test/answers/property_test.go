package answers_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

var (
	moreManifests = flag.String("manifests", "", "a glob of further files to keep random edits in")
	rounds        = flag.Int("rounds", 20, "how many edits to keep in each file")
	seed          = flag.Uint64("seed", 1, "the seed of the edits")
)

// After any edit and keep, nothing has drifted, the text differs only at that
// field, and kubectl apply of the file changes no value.
func TestKeepOfRandomEdits(t *testing.T) {
	t.Parallel()
	t.Run("ours", func(t *testing.T) {
		keepRandomEdits(t, shop(t))
		keepRandomEdits(t, testenv.ReadFile(t, filepath.Join(testenv.Root(), "deploy", "base", "deployment.yaml")))
	})
	t.Run("KKP", func(t *testing.T) {
		keepRandomEdits(t, testenv.ReadFile(t, testenv.Shared(t, "reference/kkp-resources/default/objects.yaml")))
	})
	paths, _ := filepath.Glob(*moreManifests)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { keepRandomEdits(t, testenv.ReadFile(t, path)) })
	}
}

// harmless keeps the documents that stay within a namespace, and takes that namespace out of them.
func harmless(t *testing.T, text string) string {
	t.Helper()
	kinds := []string{"Deployment", "DaemonSet", "StatefulSet", "CronJob", "Service", "ConfigMap", "Role", "NetworkPolicy", "PodDisruptionBudget"}
	var kept []string
	seen := map[string]bool{}
	for _, document := range regexp.MustCompile(`(?m)^---.*\n`).Split(text, -1) {
		for _, o := range testenv.Objects(t, document) {
			address, _, _ := unstructured.NestedString(o.Object, "spec", "clusterIP")
			if id := o.GetKind() + "/" + o.GetName(); slices.Contains(kinds, o.GetKind()) && !seen[id] && (address == "" || address == "None") {
				kept, seen[id] = append(kept, regexp.MustCompile(`(?m)^  namespace: .*\n`).ReplaceAllString(document, "")), true
			}
		}
	}
	return strings.Join(kept, "---\n")
}

func keepRandomEdits(t *testing.T, text string) {
	t.Helper()
	c := newCheckout(t, map[string]string{"all.yaml": harmless(t, text)})
	c.kubectl("apply", "-f", "all.yaml")
	random := rand.New(rand.NewPCG(*seed, uint64(len(text))))
	for kept, tries := 0, 0; kept < *rounds; tries++ {
		if tries > 20**rounds {
			t.Fatalf("only %d edits were kept", kept)
		}
		before := c.read("all.yaml")
		manifests := testenv.Objects(t, before)
		o := manifests[random.IntN(len(manifests))]
		e := randomEdit(random, "", o.Object)
		if e.Op == "" || !c.keepsEdit(o, e) {
			continue
		}
		if kept++; !e.explains(t, before, c.read("all.yaml")) {
			t.Fatalf("%+v in %s %s has changed other text:\n%s", e, o.GetKind(), o.GetName(), cmp.Diff(before, c.read("all.yaml")))
		}
	}
	before := c.liveValues()
	c.kubectl("apply", "-f", "all.yaml")
	if difference := cmp.Diff(before, c.liveValues()); difference != "" {
		t.Errorf("kubectl apply has changed values:\n%s", difference)
	}
}

// keepsEdit makes an edit and keeps it. It reports false if the server refuses it, or if it is no drift or a secret.
func (c *checkout) keepsEdit(o *unstructured.Unstructured, e edit) bool {
	t, ctx := c.t, c.t.Context()
	open := func() *reconcilers.Fleet {
		fleet, err := reconcilers.Open(ctx, []reconcilers.Context{{Name: "prod", Config: c.Config(), Namespace: c.namespaces[prod]}},
			reconcilers.Options{Manifests: &reconcilers.Manifests{Files: []string{filepath.Join(c.dir, "all.yaml")}}})
		must(t, err)
		return fleet
	}
	client := c.Resource(t, o.GetKind(), c.namespaces[prod])
	original := c.Get(t, c.ref(prod, o.GetKind(), o.GetName()))
	patch, err := json.Marshal([]edit{e})
	must(t, err)
	edited, err := client.Patch(ctx, o.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: person, FieldValidation: "Strict"})
	if err != nil {
		return false
	}
	fleet := open()
	defer fleet.Close()
	kept, err := fleet.PlanKeep(ctx, reconcilers.Pick{Objects: []string{o.GetKind() + "/" + o.GetName()}})
	if err != nil {
		t.Fatalf("%+v: %v", e, err)
	}
	if len(kept.Files) == 0 || len(kept.Left) > 0 {
		original.SetResourceVersion(edited.GetResourceVersion())
		_, err := client.Update(ctx, original, metav1.UpdateOptions{FieldManager: "kubectl-client-side-apply"})
		must(t, err)
		return false
	}
	must(t, kept.Write())
	again := open()
	defer again.Close()
	if r := again.Check(ctx, nil); r.Summary.InSync != r.Summary.Objects || r.Summary.Errors > 0 {
		t.Fatalf("after %+v and keep: %+v\n%s", e, r.Summary, kept.Diff)
	}
	return true
}

func (c *checkout) liveValues() (values []map[string]any) {
	for _, o := range testenv.Objects(c.t, c.read("all.yaml")) {
		live := c.Get(c.t, c.ref(prod, o.GetKind(), o.GetName()))
		annotations := live.GetAnnotations()
		delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
		live.Object["metadata"] = fmt.Sprint(live.GetLabels(), annotations)
		values = append(values, live.Object)
	}
	return values
}

// An edit is one operation of a JSON patch, and the value that it does away with.
type edit struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
	old   any
}

// randomEdit changes, removes or adds one value somewhere below a path. Its Op is empty if it has found nothing to do.
func randomEdit(random *rand.Rand, path string, value any) edit {
	action := random.IntN(8)
	isTop := strings.Count(path, "/") < 2
	if action == 0 && !isTop {
		return edit{Op: "remove", Path: path, old: value}
	}
	switch value := value.(type) {
	case map[string]any:
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(value)), func(key string) bool { return isTop && (key == "kind" || key == "apiVersion" || key == "name") })
		if action == 1 && (strings.HasSuffix(path, "/labels") || path == "/data") {
			return edit{Op: "add", Path: fmt.Sprint(path, "/key", random.IntN(1000)), Value: []string{"yes", "1.10", "v"}[random.IntN(3)]}
		}
		if len(keys) > 0 {
			key := keys[random.IntN(len(keys))]
			// Most fields are deep in a Pod's template, so that is where most edits should go.
			for _, deeper := range []string{"spec", "template", "containers"} {
				if value[deeper] != nil && random.IntN(3) > 0 {
					key = deeper
				}
			}
			return randomEdit(random, path+"/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(key), value[key])
		}
	case []any:
		if len(value) == 0 {
			break
		}
		i := random.IntN(len(value))
		if action > 2 {
			return randomEdit(random, fmt.Sprint(path, "/", i), value[i])
		}
		added := edit{Op: "add", Path: fmt.Sprint(path, "/", random.IntN(len(value)+1)), Value: fmt.Sprint("new", random.IntN(1000))}
		if item, ok := value[i].(map[string]any); ok {
			if item = maps.Clone(item); item["name"] != nil {
				item["name"] = added.Value
			}
			added.Value = item
		}
		return added
	case string:
		return edit{Op: "replace", Path: path, Value: value + []string{"1", "x", ": #", "\n"}[random.IntN(4)], old: value}
	case int64:
		return edit{Op: "replace", Path: path, Value: value + 1, old: value}
	case bool:
		return edit{Op: "replace", Path: path, Value: !value, old: value}
	}
	return edit{}
}

// explains reports whether two texts differ in no more lines than the values of the edit take.
func (e edit) explains(t *testing.T, before, after string) bool {
	t.Helper()
	size := func(value any) int {
		text, err := yaml.Marshal(map[string]any{"key": value})
		must(t, err)
		return strings.Count(string(text), "\n")
	}
	old, now := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	removed, added := 0, 0
	for _, hunk := range lcs.DiffLines(old, now) {
		added += hunk.ReplEnd - hunk.ReplStart
		for _, line := range old[hunk.Start:hunk.End] {
			if text := strings.TrimSpace(line); e.Op != "remove" || text != "" && text[0] != '#' {
				removed++
			}
		}
	}
	// The last entry takes its key with it, and where a field is removed the server may put a default.
	if e.Op == "remove" {
		return removed <= size(e.old)+1 && added <= size(e.old)
	}
	if strings.HasSuffix(e.Path, "/image") || strings.HasSuffix(e.Path, "/port") {
		// The server derives imagePullPolicy from the image, and targetPort and nodePort from the port. One may have to be spelt out.
		added--
	}
	return removed <= size(e.old) && added <= size(e.Value)
}
