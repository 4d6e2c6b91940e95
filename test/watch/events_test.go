package watch_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestEditsAndDeletionsAreRepaired(t *testing.T) {
	s := newScene(t, userServer(t))
	registry := prometheus.NewRegistry()
	w := start(t, s.through(s.Config()), s.options, reconcilers.WatchOptions{Repair: true, Metrics: registry}).awaitReady(t)

	s.edit(t, "edited")
	repaired := w.await(t, report.EventRepaired, "settings", 2).Object
	if len(repaired.Changes) != 1 || repaired.Changes[0].Path != ".data.mode" || repaired.Changes[0].Manager != "kubectl-edit" {
		t.Errorf("the repair is told as %+v", repaired.Changes)
	}
	s.Delete(t, s.settings)
	w.await(t, report.EventRepaired, "settings", 3)
	s.awaitMode(t, "wanted")

	const want = `
# HELP usercluster_repairs_total Objects repaired.
# TYPE usercluster_repairs_total counter
usercluster_repairs_total{cluster="home",reconciler="manifests"} 3
# HELP usercluster_drifted_objects Objects that are missing, modified, unwanted or edited.
# TYPE usercluster_drifted_objects gauge
usercluster_drifted_objects{cluster="home",reconciler="manifests"} 0
# HELP usercluster_cluster_state 1 for the state that the cluster is in.
# TYPE usercluster_cluster_state gauge
usercluster_cluster_state{cluster="home",state="InSync"} 1
`
	names := []string{"usercluster_repairs_total", "usercluster_drifted_objects", "usercluster_cluster_state"}
	if err := testutil.GatherAndCompare(registry, strings.NewReader(want), names...); err != nil {
		t.Error(err)
	}
}

func TestWithoutRepairDriftIsOnlyTold(t *testing.T) {
	s := newScene(t, userServer(t))
	proxy := testenv.NewProxy(t, s.Config())
	w := start(t, s.through(proxy.Config()), s.options, reconcilers.WatchOptions{}).awaitReady(t)
	if missing := w.await(t, report.EventDrifted, "settings", 1); missing.Object.State != report.ObjectMissing {
		t.Errorf("the first event has state %s", missing.Object.State)
	}

	s.Create(t, "kubectl-create", strings.Replace(configMap("settings", "other"), "name:", "namespace: "+s.settings.Namespace+", name:", 1))
	if modified := w.await(t, report.EventDrifted, "settings", 2); modified.Object.State != report.ObjectModified {
		t.Errorf("the second event has state %s", modified.Object.State)
	}
	s.edit(t, "wanted")
	w.await(t, report.EventResolved, "settings", 1)
	w.awaitState(t, home, report.ClusterInSync)
	if drifts, writes := w.find(report.EventDrifted, ""), proxy.Writes(); len(drifts) != 2 || len(writes) > 0 {
		t.Errorf("writes %v, events:\n%s", writes, &w.journal)
	}
}

func TestAChangeCostsOnlyRequestsForItsObject(t *testing.T) {
	s := newScene(t, userServer(t))
	writeFile(t, filepath.Join(filepath.Dir(s.file), "other.yaml"), configMap("other", "wanted"))
	proxy := testenv.NewProxy(t, s.Config())
	w := start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)
	proxy.Reset()

	// Events come in order, so the repair shows that this one has been dealt with.
	s.Create(t, "someone", "{apiVersion: v1, kind: ConfigMap, metadata: {name: unrelated, namespace: "+s.settings.Namespace+"}}")
	s.edit(t, "edited")
	w.await(t, report.EventRepaired, "settings", 2)
	for _, request := range proxy.Requests() {
		if !strings.HasSuffix(request.Path, "/configmaps/settings") {
			t.Errorf("needless request: %s", request)
		}
	}
}

func TestManifestsAreFollowedOnDisk(t *testing.T) {
	s := newScene(t, userServer(t))
	s.options.Manifests.Files = append(s.options.Manifests.Files, "-")
	s.options.Manifests.Stdin = strings.NewReader(configMap("piped", "wanted"))
	s.options.Manifests.Recursive = true
	w := start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)

	// As an editor saves.
	writeFile(t, s.file+".swap", configMap("settings", "second"))
	if err := os.Rename(s.file+".swap", s.file); err != nil {
		t.Fatal(err)
	}
	s.awaitMode(t, "second")

	writeFile(t, s.file, "data: [")
	if broken := w.await(t, report.EventError, "", 1); !strings.Contains(broken.Message, "app.yaml") {
		t.Errorf("the error does not name the file: %s", broken.Message)
	}
	s.edit(t, "edited")
	s.awaitMode(t, "second")

	writeFile(t, s.file, configMap("settings", "third"))
	s.awaitMode(t, "third")
	w.await(t, report.EventResolved, "", 1)

	deeper := filepath.Join(filepath.Dir(s.file), "deeper")
	if err := os.Mkdir(deeper, 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(deeper, "new.yaml"), configMap("new", "wanted"))
	w.await(t, report.EventRepaired, "new", 1)
	s.Delete(t, testenv.Ref{Kind: "ConfigMap", Namespace: s.settings.Namespace, Name: "piped"})
	w.await(t, report.EventRepaired, "piped", 2)
}

func TestARepointedLinkIsFollowed(t *testing.T) {
	s, root := newScene(t, userServer(t)), t.TempDir()
	publish := func(revision string) {
		t.Helper()
		directory, next := filepath.Join(root, "revisions", revision), filepath.Join(root, "next")
		if err := os.MkdirAll(filepath.Join(directory, "app"), 0o700); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(directory, "app", "app.yaml"), configMap("settings", revision))
		if err := errors.Join(os.Symlink(directory, next), os.Rename(next, filepath.Join(root, "current"))); err != nil {
			t.Fatal(err)
		}
	}
	publish("first")
	s.options.Manifests.Files = []string{filepath.Join(root, "current", "app")}
	start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)

	for _, revision := range []string{"second", "third"} {
		publish(revision)
		s.awaitMode(t, revision)
	}
	writeFile(t, filepath.Join(root, "revisions", "third", "app", "app.yaml"), configMap("settings", "amended"))
	s.awaitMode(t, "amended")
}

func TestNarrowRightsNarrowTheWatch(t *testing.T) {
	s := newScene(t, userServer(t))
	rule := testenv.Rule("get,list,watch,create,patch", "", "configmaps")
	rule.ResourceNames = []string{"settings"}
	proxy := testenv.NewProxy(t, s.UserIn(t, s.settings.Namespace, rule).Config())
	w := start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)

	testenv.Eventually(t, func() error {
		return unless(slices.ContainsFunc(proxy.Requests(), func(r testenv.Request) bool { return r.Watch() }), "no watch has started")
	})
	s.edit(t, "edited")
	s.awaitMode(t, "wanted")
	if warnings := w.find(report.EventWarning, ""); len(warnings) > 0 {
		t.Errorf("warned of %v", warnings[0].Warning)
	}
}

func TestWhatCannotBeWatchedIsPolled(t *testing.T) {
	s := newScene(t, userServer(t))
	user := s.UserIn(t, s.settings.Namespace, testenv.Rule("get,create,patch", "", "configmaps"))
	w := start(t, s.through(user.Config()), s.options, repairing).awaitReady(t)

	warning := w.await(t, report.EventWarning, home, 1).Warning
	if warning.ID != "Polling" || !strings.Contains(warning.Message, "cannot watch configmaps") {
		t.Errorf("warned of %+v", warning)
	}
	s.edit(t, "edited")
	s.awaitMode(t, "wanted")
}
