//go:build unix

package undo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// newRepaired has applied a ConfigMap, and then repaired somebody's fix to it.
func newRepaired(t *testing.T) *operator {
	t.Helper()
	o := newOperator(t, server(t, "b"))
	o.wants(configMap("app", "wanted") + configMap("other", "wanted"))
	o.run(0, "reconcile -f app.yaml")
	o.cluster.Patch(t, person, o.ref("ConfigMap", "app"), "data: {mode: fix}")
	o.run(0, "reconcile -f app.yaml -o json", `"repairID"`)
	return o
}

func TestHistory(t *testing.T) {
	t.Parallel()
	o := newRepaired(t)
	ids := strings.Fields(o.run(0, "history -o name"))
	if len(ids) != 2 {
		t.Fatalf("got the IDs %q", ids)
	}
	for line, texts := range map[string][]string{
		"history":                        {"ORIGIN", ids[0], "2 created", "1 updated", "ConfigMap " + o.namespace + "/app"},
		"history prod -o json":           {`"kind": "RepairList"`, `"outcome": "Done"`},
		"history -o yaml":                {"action: Update"},
		"history -o jsonpath={..origin}": {"reconcile reconcile"},
		"history staging":                {"No repairs found."},
		"history --context staging":      {"No repairs found."},
		"history last":                   {"Updated", ".data.mode", "fix", "wanted", person},
		"history last --object cm/other": {ids[0], "Created"},
		"history -o diff":                {"-  mode: fix", "+  mode: wanted"},
		"history " + ids[1] + " -o json": {`"live": "fix"`, `"repairID": "` + ids[1]},
		"history " + ids[0] + " -o name": {"configmap/other"},
		"__complete undo 2":              {ids[1]},
	} {
		o.run(0, line, texts...)
	}
	if narrowed := o.run(0, "history --object configmap/other -o name"); narrowed != ids[0]+"\n" {
		t.Errorf("got %q, want only the first repair", narrowed)
	}
	o.run(2, "history 20200101-000000-0000", "there is no repair 20200101-000000-0000")
	for _, path := range append(o.state("journal"), filepath.Dir(o.state("journal")[0])) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
}

func TestUndoAsksAndIsItselfUndone(t *testing.T) {
	t.Parallel()
	o := newRepaired(t)
	o.run(2, "undo", "Taking back repair", "1 not restored", "1 to update", "Give --yes")
	o.run(0, "undo --dry-run", "Nothing was changed")
	o.run(0, "undo --dry-run=server", "Nothing was changed")
	o.run(2, "undo nonsense --yes", "no repair in the journal")
	o.run(0, "diff -f app.yaml")
	o.run(0, "undo --yes", "Updated", "1 restored")
	o.run(1, "diff -f app.yaml", "fix", person)
	o.run(0, "history", "undo of")
	o.run(0, "undo --yes")
	o.run(0, "diff -f app.yaml")

	o.run(1, "undo --yes --object cm/other", "it is deleted only with --prune")
	o.run(0, "undo --yes --object cm/other --prune", "Deleted")
	if o.get("ConfigMap", "other") != "" || o.get("ConfigMap", "app") == "" {
		t.Error("want only the selected object deleted")
	}
}

func TestUndoGoesByAClustersIdentity(t *testing.T) {
	t.Parallel()
	o := newRepaired(t)
	other := server(t, "c")
	o.connect(map[string][]byte{"prod": other.Kubeconfig(), "renamed": o.cluster.Kubeconfig()})
	o.run(2, "undo --yes", "this is not the cluster that was repaired")
	o.run(0, "undo --yes --context renamed "+strings.Fields(o.run(0, "history -o name"))[1])
	wantText(t, o.get("ConfigMap", "app"), `"mode":"fix"`)
	// This goes through the context of the last undo, and not the current one.
	o.run(0, "undo --yes", "renamed")
	wantText(t, o.get("ConfigMap", "app"), `"mode":"wanted"`)
}

// A proxy has another address and another authority before the same objects, as a restored copy has.
func TestUndoOnACopyOfTheClusterNeedsTheWayNamed(t *testing.T) {
	t.Parallel()
	o := newRepaired(t)
	o.proxied()
	o.run(2, "undo --yes", "may be a restored copy")
	o.run(2, "undo --yes --context prod", "may be a restored copy")
	wantText(t, o.get("ConfigMap", "app"), `"mode":"wanted"`)
	o.run(0, "undo --yes --context prod "+strings.Fields(o.run(0, "history -o name"))[1])
	wantText(t, o.get("ConfigMap", "app"), `"mode":"fix"`)
}

func TestUndoOfARecordThatMayLackWritesFails(t *testing.T) {
	t.Parallel()
	o := newRepaired(t)
	last := o.state("journal")[1]
	whole := testenv.ReadFile(t, last)
	for _, torn := range []string{"", whole[:20], whole[:strings.Index(whole, "\n")+20]} {
		must(t, os.WriteFile(last, []byte(torn), 0o600))
		o.run(2, "undo --yes --prune", "It may be the last repair")
	}
	wantText(t, o.get("ConfigMap", "other"), "wanted")
	// What can be read is still taken back.
	must(t, os.WriteFile(last, []byte(whole+"damaged\n"), 0o600))
	o.run(2, "undo --yes", "may not be taken back whole")
	wantText(t, o.get("ConfigMap", "app"), `"mode":"fix"`)
}

func TestKeyOfAMovedJournalIsNotBesideIt(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	o.wants("{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: wanted}}")
	o.run(0, "reconcile -f app.yaml")
	o.cluster.Patch(t, person, o.ref("Secret", "app"), "stringData: {password: rotated}")
	o.run(0, "reconcile -f app.yaml --journal moved")
	if info, err := os.Stat(filepath.Join(o.home, "state", "kubectl-usercluster", "journal.key")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got the key %v, %v", info, err)
	}
	o.run(0, "undo --yes --journal moved")
	wantText(t, o.get("Secret", "app"), "cm90YXRlZA==")
}

func TestJournalCanBeMovedOrOffOrUnwritable(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	change := func(value string) { o.wants(configMap("app", value) + configMap("other", value)) }
	change("one")
	o.run(0, "reconcile -f app.yaml --journal off")
	change("two")
	o.run(0, "reconcile -f app.yaml --journal moved")
	o.run(2, "undo --yes", "holds no repair")
	o.run(0, "undo --yes --journal moved")

	// No user, not even root, can make a directory within a file.
	must(t, os.WriteFile(filepath.Join(o.home, "state"), nil, 0o600))
	o.run(2, "reconcile -f app.yaml --rollback", "nothing was changed: --rollback needs the journal")
	o.run(2, "reconcile -f app.yaml --rollback --journal off", "--rollback needs the journal")
	o.run(2, "reconcile -f app.yaml --wait 30s", "write --wait=30s")
	wantText(t, o.get("ConfigMap", "app"), `"mode":"one"`)
	if output := o.run(0, "reconcile -f app.yaml"); strings.Count(output, "the journal cannot be written") != 1 {
		t.Errorf("want one warning in:\n%s", output)
	}
}

func TestConcurrentRunsEachKeepTheirRecord(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	const runs = 6
	var group errgroup.Group
	for i := range runs {
		cmd := o.command("reconcile -f -")
		cmd.Stdin = strings.NewReader(configMap(fmt.Sprint("app-", i), "wanted"))
		group.Go(cmd.Run)
	}
	must(t, group.Wait())
	if output := o.run(0, "history"); strings.Count(output, "1 created") != runs {
		t.Errorf("want %d records in:\n%s", runs, output)
	}
}

// The deployer of each object is another tool, which gets the repaired fields and must lose them again.
func TestUndoOfAGuestsRepair(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	testenv.Helm4.Run(t, o.cluster, "install", "web", testenv.Chart(t, map[string]string{"templates/app.yaml": configMap("charted", "wanted-value")}), "-n", o.namespace)
	o.wants(configMap("applied", "wanted-value"))
	assets, err := envtest.Assets(t.Context(), envtest.Options{})
	must(t, err)
	apply := o.command("apply -f app.yaml")
	apply.Path = filepath.Join(assets, "kubectl")
	apply.Args[0] = apply.Path
	must(t, apply.Run())

	// All but the version, which any write changes.
	portrait := func(name string) *unstructured.Unstructured {
		object := o.cluster.Get(t, o.ref("ConfigMap", name))
		entries := object.GetManagedFields()
		slices.SortFunc(entries, func(a, b metav1.ManagedFieldsEntry) int { return strings.Compare(a.Manager, b.Manager) })
		object.SetManagedFields(entries)
		object.SetResourceVersion("")
		return object
	}
	o.wants(configMap("applied", "newer-value"))
	for name, source := range map[string]string{"charted": "--from helm -n " + o.namespace, "applied": "-f app.yaml"} {
		o.cluster.Patch(t, person, o.ref("ConfigMap", name), "data: {added: fix}")
		before := portrait(name)
		o.run(0, "reconcile --yes "+source)
		o.run(0, "undo --yes")
		o.run(1, "diff "+source, ".data.added", person)
		if difference := cmp.Diff(before, portrait(name)); difference != "" {
			t.Errorf("%s: -before +now:\n%s", name, difference)
		}
	}
}
