package drift_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// journaled records the subject's repairs from now on, and returns the journal's directory.
func (s *subject) journaled(keepSecrets bool) string {
	dir := s.t.TempDir()
	s.options.Journal = reconcilers.NewJournal(dir, keepSecrets)
	return dir
}

// undoing opens a fleet that takes back a repair; by default the last.
func (s *subject) undoing(id string, query reconcilers.Query) *reconcilers.Fleet {
	s.t.Helper()
	past, err := s.options.Journal.Find(id, query)
	if err != nil {
		s.t.Fatal(err)
	}
	options := reconcilers.Options{Journal: s.options.Journal, Undo: past, Prune: s.options.Prune, Recreate: s.options.Recreate}
	fleet, err := reconcilers.Open(s.t.Context(), []reconcilers.Context{{Name: "drift", Config: s.config}}, options)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(fleet.Close)
	return fleet
}

// tryUndo goes by a shown plan, as a person's undo does.
func (s *subject) tryUndo(id string) *report.Report {
	s.t.Helper()
	fleet := s.undoing(id, reconcilers.Query{})
	return fleet.Repair(s.t.Context(), reconcilers.RepairOptions{Shown: fleet.Check(s.t.Context(), nil)})
}

func (s *subject) undo() {
	s.t.Helper()
	s.wantDrift(s.tryUndo(""))
}

// portrait is all of an object that an undo must give back. A DaemonSet's annotation counts its changes.
func portrait(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	fields, annotations := body(object), object.GetAnnotations()
	delete(annotations, "deprecated.daemonset.template.generation")
	fields["labels"], fields["annotations"] = object.GetLabels(), fmt.Sprint(annotations)
	return fields
}

func (s *subject) wantAsBefore(before *unstructured.Unstructured) {
	s.t.Helper()
	if difference := cmp.Diff(portrait(before), portrait(s.get(before.GetKind(), before.GetName()))); difference != "" {
		s.t.Errorf("%s %s: -before +now:\n%s", before.GetKind(), before.GetName(), difference)
	}
}

// blame lists the drift of a report, with who is behind each change.
func blame(r *report.Report) (lines []string) {
	for _, object := range r.Clusters[0].Objects {
		lines = append(lines, fmt.Sprint(object.ObjectID, " ", object.State))
		for _, change := range object.Changes {
			lines = append(lines, fmt.Sprint(change.Path, asJSON(change.Live), asJSON(change.Desired), change.Manager))
		}
	}
	slices.Sort(lines)
	return lines
}

func (s *subject) wantSameDrift(before *report.Report) {
	s.t.Helper()
	if difference := cmp.Diff(blame(before), blame(s.diff())); difference != "" {
		s.t.Errorf("the drift -before the repair +after the undo:\n%s", difference)
	}
}

func filesIn(t *testing.T, dir string) (text string) {
	t.Helper()
	for _, file := range testenv.Glob(t, filepath.Join(dir, "*")) {
		text += testenv.ReadFile(t, file)
	}
	return text
}

func TestUndoGivesRandomDriftBack(t *testing.T) {
	t.Parallel()
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), t: t}
			g.kind = []string{"Deployment", "DaemonSet", "StatefulSet"}[g.IntN(3)]
			features := g.Perm(len(podFeatures))
			later, others := features[0], features[1:]
			older, wanted := g.workload(others), g.workload(others)
			s, model := newSubject(t, asJSON(older)), newSubject(t, "")
			if g.IntN(3) == 0 {
				s.create("kubectl-create", s.manifest)
			} else {
				s.tryRepair()
			}
			for i := range 4 {
				edit{Patch: g.feature(others[g.IntN(len(others))])}.send(s, wanted, []string{person, "k9s", controller}[i%3])
			}
			s.manifest = asJSON(wanted)
			drifted, drift := s.get(g.kind, "app"), s.diff()
			s.journaled(false)
			s.wantDrift(s.tryRepair())
			repaired := s.get(g.kind, "app")

			s.undo()
			s.wantAsBefore(drifted)
			s.wantSameDrift(drift)
			s.undo()
			s.wantAsBefore(repaired)
			s.wantDrift(s.diff())

			// A controller's change to another field is no obstacle, and stays.
			drifted.SetResourceVersion("")
			model.create("model", asJSON(drifted))
			kept := edit{Patch: g.feature(later)}
			kept.send(s, wanted, controller)
			kept.send(model, wanted, controller)
			s.undo()
			if difference := cmp.Diff(body(model.get(g.kind, "app")), body(s.get(g.kind, "app")), anyOrder); difference != "" {
				t.Errorf("-model +undone:\n%s", difference)
			}
		})
	}
}

func TestUndoLeavesAnObjectWhoseRepairedFieldsHaveChanged(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("changed", "a: wanted, b: wanted")+configMap("gone", "a: wanted")+configMap("extended", "a: wanted"))
	s.create(person, strings.ReplaceAll(s.manifest, "wanted", "fix"))
	s.journaled(false)
	s.repair()
	s.patch("k9s", "ConfigMap", "changed", "data: {a: newer}")
	s.cluster.Delete(t, s.ref("ConfigMap", "gone"))
	s.patch(controller, "ConfigMap", "extended", "data: {other: kept}")

	undone := s.tryUndo("")
	s.wantDrift(undone, ".data.a", "Missing ConfigMap gone")
	wantText(t, undone, "has changed since the repair", `"manager":"k9s"`, "has been deleted since")
	wantText(t, s.get("ConfigMap", "changed"), `"data":{"a":"newer","b":"wanted"}`)
	wantText(t, s.get("ConfigMap", "extended"), `"data":{"a":"fix","other":"kept"}`)
	if s.get("ConfigMap", "gone") != nil {
		t.Error("what somebody deleted was put back")
	}
}

func TestUndoKeepsTheInventoryRight(t *testing.T) {
	t.Parallel()
	const service = "---\n{apiVersion: v1, kind: Service, metadata: {name: old}, spec: {ports: [{port: 80}]}}\n"
	const job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: old}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}\n"
	const account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}\n"
	first, second := configMap("app", "a: one")+deployment("")+service+job, configMap("app", "a: two")+deployment("")+account
	s := newSubject(t, first)
	s.applySet, s.options.Prune = "set", true
	s.journaled(false)
	installed := s.repair().RepairID
	before := []*unstructured.Unstructured{s.get("Secret", "set"), s.get("Service", "old"), s.get("ConfigMap", "app")}
	s.manifest = second
	drift := s.diff()
	upgraded := s.repair().RepairID

	s.options.Prune = false
	s.wantDrift(s.tryUndo(upgraded), "Unwanted ServiceAccount new")
	s.manifest = first
	s.wantDrift(s.diff(), "Unwanted ServiceAccount new")

	s.options.Prune = true
	s.wantDrift(s.tryUndo(upgraded))
	s.wantDrift(s.diff())
	for _, object := range before {
		s.wantAsBefore(object)
	}
	s.manifest = second
	s.wantSameDrift(drift)

	// What was put back is no longer what the first repair created, so it stays, and so does the inventory.
	wantText(t, s.tryUndo(installed), "another object than the one that the repair created")
	if s.get("ConfigMap", "app") != nil || s.get("Secret", "set") == nil {
		t.Error("want the ConfigMap deleted and the inventory kept")
	}
}

func TestUndoOfAnInstallationLeavesNothingAndCanBeUndone(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b")+deployment("")+"---\n"+secret("", "stringData: {password: hunter2hunter2}"))
	s.applySet, s.options.Prune = "set", true
	s.journaled(true)
	drift := s.diff()
	s.repair()
	s.undo()
	s.wantSameDrift(drift)
	s.undo()
	s.wantDrift(s.diff())
}

func TestUndoDeletesNothingThatIsInUseOrHoldsOthers(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "")
	group := s.namespace + ".example.com"
	s.manifest = fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s-new}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.%s}, spec: {group: %[2]s, scope: Namespaced,
  names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: %[2]s/v1, kind: Thing, metadata: {name: ours}}
`, s.namespace, group)
	s.journaled(false)
	s.repair()
	s.create(person, "{apiVersion: "+group+"/v1, kind: Thing, metadata: {name: theirs}}")
	s.options.Prune = true
	undone := s.tryUndo("")
	s.wantDrift(undone, "Unwanted CustomResourceDefinition things."+group, "Unwanted Namespace "+s.namespace+"-new")
	wantText(t, undone, "would delete Thing "+s.namespace+"/theirs", "it was created by the repair but stays")
	if s.cluster.Get(t, testenv.Ref{Kind: "Namespace", Name: s.namespace + "-new"}).GetDeletionTimestamp() != nil {
		t.Error("the Namespace is being deleted")
	}

	s.manifest, s.options.Prune = configMap("settings", "a: b")+deployment("envFrom: [{configMapRef: {name: settings}}]"), false
	s.create(person, deployment(""))
	s.repair()
	s.patch(person, "Deployment", "app", `[{op: add, path: /spec/template/spec/containers/0/envFrom/0/prefix, value: X}]`)
	s.options.Prune = true
	wantText(t, s.undoing("", reconcilers.Query{}).Repair(t.Context(), reconcilers.RepairOptions{}), "it waits for Deployment")
	if s.get("ConfigMap", "settings") == nil {
		t.Error("a ConfigMap was deleted that the Deployment still needs")
	}
}

func TestUndoOfARecreation(t *testing.T) {
	t.Parallel()
	const job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: 'app:%d'}]}}}}\n"
	s := newSubject(t, configMap("app", "a: wanted")+"immutable: true\n"+fmt.Sprintf(job, 2))
	s.create(person, configMap("app", "a: other")+"immutable: true\n"+fmt.Sprintf(job, 1))
	s.journaled(false)
	s.options.Recreate = true
	before := s.get("ConfigMap", "app")
	s.repair()
	s.options.Recreate = false
	wantText(t, s.tryUndo(""), "--recreate deletes the object")
	s.options.Recreate = true
	s.undo()
	s.wantAsBefore(before)
	wantText(t, s.get("Job", "app"), "app:1")
}

func TestJournalHoldsNoSecretAndUndoWritesNoMask(t *testing.T) {
	t.Parallel()
	const values = `
{apiVersion: v1, kind: Secret, metadata: {name: app, labels: {tier: %[1]s}}, stringData: {password: %[1]s-S3cret-value, user: unchanged-S3cret}}
---
{apiVersion: v1, kind: Secret, metadata: {name: relabelled, labels: {tier: %[1]s}}, stringData: {password: constant-S3cret}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {url: 'postgres://app:%[1]s-S3cret-url@db/x', mode: %[1]s, copy: constant-S3cret, stars: '***%[1]s'}}
`
	const pruned = "---\n{apiVersion: v1, kind: Secret, metadata: {name: pruned}, stringData: {key: pruned-S3cret}}\n"
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint("keeping secrets: ", keep), func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, fmt.Sprintf(values, "old")+pruned+deployment("args: [--password=constant-S3cret, --mode=old]"))
			s.applySet, s.options.Prune, s.options.ShowSecrets = "set", true, true
			s.repair()
			before := []*unstructured.Unstructured{
				s.get("Secret", "relabelled"), s.get("Deployment", "app"), s.get("Secret", "app"), s.get("Secret", "pruned"), s.get("ConfigMap", "app"),
			}
			dir := s.journaled(keep)
			s.manifest = fmt.Sprintf(values, "new") + deployment("args: [--password=constant-S3cret, --mode=new]")
			id := s.repair().RepairID
			undone := s.tryUndo("")
			past, err := s.options.Journal.Find(id, reconcilers.Query{})
			if err != nil {
				t.Fatal(err)
			}
			shown, err := past.Report(false)
			if err != nil {
				t.Fatal(err)
			}
			wantText(t, shown, `"live":"*** (before)","desired":"*** (after)"`)
			// These are the spellings of S3cret in base64.
			leaks := []string{"S3cret", "UzNjcmV0", "MzY3Jld", "TM2NyZX", "MzY3JldA"}
			wantNoText(t, []any{undone, shown}, leaks...)
			if keep {
				s.wantDrift(undone)
				for _, object := range before {
					s.wantAsBefore(object)
				}
				return
			}
			wantNoText(t, filesIn(t, dir), leaks...)
			s.wantDrift(undone, "Missing Secret pruned")
			wantText(t, undone, "keeps no secret values of a deleted object and so lacks .data.key")
			for _, object := range slices.Delete(before, 3, 4) {
				s.wantAsBefore(object)
				wantNoText(t, filesIn(t, dir), string(object.GetUID()))
			}
		})
	}
}

func TestUndoWorksForAUserOfOneNamespace(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: wanted"))
	s.create(person, configMap("app", "a: fix"))
	s.config = s.cluster.UserIn(t, s.namespace, testenv.Rule("*", "", "configmaps")).Config()
	s.journaled(false)
	s.repair()
	// Without kube-system, only its address identifies a cluster.
	elsewhere := s.as(testenv.NewProxy(t, s.config).Config())
	wantText(t, elsewhere.tryUndo(""), "may not be the cluster that was repaired")
	s.undo()
	wantText(t, s.get("ConfigMap", "app"), `"a":"fix"`)
}

func TestOnlyWritesReachTheJournal(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: wanted"))
	dir, proxy := s.journaled(false), s.proxied()
	s.diff()
	s.open().Repair(t.Context(), reconcilers.RepairOptions{DryRun: true})
	if files, _ := os.ReadDir(dir); len(files) > 0 || strings.Contains(fmt.Sprint(proxy.Requests()), "kube-system") {
		t.Errorf("a check and a dry run left the files %v, after the requests %v", files, proxy.Requests())
	}

	fleet := s.open()
	if _, err := fleet.RepairShown(t.Context(), "drift", fleet.Check(t.Context(), nil).Clusters[0].Objects); err != nil {
		t.Fatal(err)
	}
	s.patch(person, "ConfigMap", "app", "data: {a: fix}")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if err := fleet.Watch(ctx, reconcilers.WatchOptions{Repair: true, Ready: stop}, func(report.Update) {}); err != nil {
		t.Fatal(err)
	}
	undo, err := fleet.PlanUndo(t.Context(), "drift")
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, undo.Plan, `"live":"wanted","desired":"fix"`)
	wantText(t, undo.CarryOut(t.Context()), `"repaired":true`)
	repairs, err := s.options.Journal.List(reconcilers.Query{})
	if err != nil || len(repairs) != 3 || repairs[0].Origin != "inspect" || repairs[1].Origin != "watch" || repairs[2].Undoes != repairs[1].ID {
		t.Errorf("got %s, %v", asJSON(repairs), err)
	}
}
