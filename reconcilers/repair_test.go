package reconcilers_test

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const frozen = "{apiVersion: v1, kind: Secret, metadata: {name: frozen}, immutable: true, stringData: {key: wanted}}\n"

func TestARepairDoesNotOutgrowItsConfirmedPlan(t *testing.T) {
	server := testenv.Server(t, "main")
	shown, quiet := server.Namespace(t), server.Namespace(t)
	fleet := open(t, frozen+objects("Secret", 2, ""), reconcilers.Options{Recreate: true},
		reconcilers.Context{Name: "quiet", Config: server.Config(), Namespace: quiet},
		reconcilers.Context{Name: "shown", Config: server.Config(), Namespace: shown})
	fleet.Repair(t.Context(), reconcilers.RepairOptions{})
	secret := func(namespace, name string) testenv.Ref {
		return testenv.Ref{Kind: "Secret", Namespace: namespace, Name: name}
	}
	server.Delete(t, secret(shown, "app-0"))
	plan := fleet.Check(t.Context(), nil)

	// While the person reads the plan:
	server.Delete(t, secret(quiet, "app-0"))
	server.Delete(t, secret(shown, "frozen"))
	server.Create(t, "kubectl-create", strings.NewReplacer("wanted", "other", "name: frozen", "name: frozen, namespace: "+shown).Replace(frozen))
	uid := server.Get(t, secret(shown, "frozen")).GetUID()

	summary := fleet.Repair(t.Context(), reconcilers.RepairOptions{Shown: plan}).Summary
	if summary.Repaired != 1 || summary.Drifted != 1 || server.Get(t, secret(shown, "app-0")) == nil {
		t.Errorf("got %+v", summary)
	}
	if server.Get(t, secret(quiet, "app-0")) != nil {
		t.Error("a cluster that was not in the plan was written to")
	}
	if server.Get(t, secret(shown, "frozen")).GetUID() != uid {
		t.Error("an object was re-created unasked")
	}
	if again := fleet.Repair(t.Context(), reconcilers.RepairOptions{Shown: fleet.Check(t.Context(), nil)}).Summary; again.Repaired != 2 {
		t.Errorf("once it is shown: %+v", again)
	}
}

func TestWhatIsWrittenIsWhatWasShown(t *testing.T) {
	server := testenv.Server(t, "main")
	namespace := server.Namespace(t)
	fleet := open(t, objects("Secret", 3, namespace), reconcilers.Options{}, at(server.Config()))
	fleet.Repair(t.Context(), reconcilers.RepairOptions{})
	edit := func(name, patch string) {
		server.Patch(t, "kubectl-edit", testenv.Ref{Kind: "Secret", Namespace: namespace, Name: name}, patch)
	}
	for _, name := range []string{"app-0", "app-1", "app-2"} {
		edit(name, "stringData: {added: hunter2}")
	}
	shown := fleet.Check(t.Context(), nil).Clusters[0].Objects
	// Masked, this looks the same as what was shown.
	edit("app-1", "stringData: {added: hunter3}")

	results, err := fleet.RepairShown(t.Context(), "main", shown[:2])
	if err != nil {
		t.Fatal(err)
	}
	if !results[0].Repaired || results[1].State != report.ObjectModified || results[1].Revision == shown[1].Revision {
		t.Errorf("got %+v", results)
	}
	untouched, err := fleet.Inspect(t.Context(), "main", shown[2].ObjectID)
	if err != nil {
		t.Fatal(err)
	}
	if untouched.State != report.ObjectModified || !strings.Contains(untouched.Bodies.Live, "added: '***") || strings.Contains(untouched.Bodies.Desired, "added") {
		t.Errorf("got %+v with %+v", untouched, untouched.Bodies)
	}
}

func TestInspectingAPrunedObjectIsNoError(t *testing.T) {
	server := testenv.Server(t, "main")
	namespace := server.Namespace(t)
	set := func(count int) *reconcilers.Fleet {
		options := reconcilers.Options{Prune: true, Manifests: &reconcilers.Manifests{ApplySet: "set", Namespace: namespace}}
		return open(t, objects("ConfigMap", count, namespace), options, at(server.Config()))
	}
	set(2).Repair(t.Context(), reconcilers.RepairOptions{})
	fleet, dropped := set(1), report.ObjectID{Server: report.ServerUser, APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: "app-1"}
	for _, want := range []report.ObjectState{report.ObjectUnwanted, report.ObjectInSync} {
		if got, err := fleet.Inspect(t.Context(), "main", dropped); err != nil || got.State != want {
			t.Errorf("got %+v and %v, want %s", got, err, want)
		}
		fleet.Repair(t.Context(), reconcilers.RepairOptions{})
	}
}
