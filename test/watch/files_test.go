package watch_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func writeUnder(t *testing.T, root, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(root, name), text)
}

func TestADirectoryAboveTheManifestsIsSwapped(t *testing.T) {
	byRename := func(revision, current string) error {
		if err := os.Rename(current, revision+".before"); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return os.Rename(revision, current)
	}
	byLink := func(revision, current string) error {
		return errors.Join(os.Symlink(revision, current+".next"), os.Rename(current+".next", current))
	}
	for name, test := range map[string]struct {
		publish func(revision, current string) error
		input   func(t *testing.T, current string) reconcilers.Options
	}{
		"a rename": {byRename, func(_ *testing.T, current string) reconcilers.Options {
			return reconcilers.Options{Manifests: &reconcilers.Manifests{Files: []string{filepath.Join(current, "deploy", "app", "app.yaml")}}}
		}},
		"a link above a kustomization": {byLink, func(_ *testing.T, current string) reconcilers.Options {
			return reconcilers.Options{Manifests: &reconcilers.Manifests{Kustomizations: []string{filepath.Join(current, "deploy", "app")}}}
		}},
		"a link to the working directory": {byLink, func(t *testing.T, current string) reconcilers.Options {
			t.Chdir(current)
			return reconcilers.Options{Manifests: &reconcilers.Manifests{Files: []string{"deploy/app/a*.yaml"}}}
		}},
		"the same with a config file": {byLink, func(t *testing.T, current string) reconcilers.Options {
			t.Chdir(current)
			return reconcilers.Options{Config: "fleet.yaml"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, root := newScene(t, userServer(t)), t.TempDir()
			current := filepath.Join(root, "current")
			publish := func(mode string) {
				writeUnder(t, root, mode+"/deploy/app/app.yaml", configMap("settings", mode))
				writeUnder(t, root, mode+"/deploy/app/kustomization.yaml", "resources: [app.yaml]")
				writeUnder(t, root, mode+"/"+mode+"/"+home+"/kustomization.yaml", "resources: [../../deploy/app]")
				writeUnder(t, root, mode+"/fleet.yaml", "{apiVersion: usercluster.dev/v1, kind: Config, sources: [{kustomize: '"+mode+"/{cluster}'}]}")
				if err := test.publish(filepath.Join(root, mode), current); err != nil {
					t.Fatal(err)
				}
			}
			publish("first")
			s.options = test.input(t, current)
			w := start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)
			publish("second")
			s.awaitMode(t, "second")

			// The pipeline that publishes a release also applies it.
			publish("third")
			s.edit(t, "third")
			writeUnder(t, current, "deploy/app/app.yaml", configMap("settings", "amended"))
			s.awaitMode(t, "amended")
			w.await(t, report.EventRepaired, "settings", 3)
			if w.stop(); len(w.find(report.EventRepaired, "settings")) != 3 {
				t.Errorf("the release was undone:\n%s", &w.journal)
			}
		})
	}
}

func TestAChangeToAMemberListsNothing(t *testing.T) {
	s := newScene(t, userServer(t))
	s.options.Manifests.ApplySet, s.options.Prune = "set", true
	other := filepath.Join(filepath.Dir(s.file), "other.yaml")
	writeFile(t, other, configMap("other", "wanted"))
	fleet := start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)
	fleet.stop()

	proxy := testenv.NewProxy(t, s.Config())
	w := start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)
	proxy.Reset()
	s.edit(t, "edited")
	w.await(t, report.EventRepaired, "settings", 1)
	for _, request := range proxy.Requests() {
		if !strings.HasSuffix(request.Path, "/configmaps/settings") && !strings.HasSuffix(request.Path, "/secrets/set") {
			t.Errorf("needless request: %s", request)
		}
	}

	// What comes into the set from elsewhere is still seen.
	id := field(t, s.Cluster, s.settings, "metadata", "labels", "applyset.kubernetes.io/part-of")
	s.Create(t, "kubectl-usercluster-manifests-set", fmt.Sprintf(
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: stray, namespace: %s, labels: {applyset.kubernetes.io/part-of: %s}}}", s.settings.Namespace, id))
	w.await(t, report.EventRepaired, "stray", 1)
}

func TestAJobThatItsTimeToLiveRemovedIsNotRunAgain(t *testing.T) {
	s := newScene(t, userServer(t))
	job := func(name, timeToLive, image string) string {
		return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {ttlSecondsAfterFinished: %s, "+
			"template: {spec: {restartPolicy: Never, containers: [{name: a, image: %s}]}}}}\n", name, timeToLive, image)
	}
	others := job("unfinished", "1", "a") + job("early", "3600", "a") + job("lasting", "null", "a")
	writeFile(t, s.file, configMap("settings", "wanted")+job("expired", "1", "a")+others)
	w := start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)

	jobs, now := s.Typed.BatchV1().Jobs(s.settings.Namespace), time.Now().UTC().Format(time.RFC3339)
	finished := fmt.Appendf(nil, `{"status": {"startTime": %q, "completionTime": %[1]q, "succeeded": 1, "conditions": [
		{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True", "lastTransitionTime": %[1]q}]}}`, now)
	for _, name := range []string{"expired", "early", "lasting"} {
		if _, err := jobs.Patch(t.Context(), name, types.MergePatchType, finished, metav1.PatchOptions{}, "status"); err != nil {
			t.Fatal(err)
		}
	}
	// The pass that repairs this has seen the Jobs finish.
	s.edit(t, "edited")
	w.await(t, report.EventRepaired, "settings", 2)
	for _, name := range []string{"expired", "unfinished", "early", "lasting"} {
		if err := jobs.Delete(t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"unfinished", "early", "lasting"} {
		w.await(t, report.EventRepaired, name, 2)
	}
	writeFile(t, s.file, configMap("settings", "second")+job("expired", "1", "a")+others)
	w.await(t, report.EventRepaired, "settings", 3)
	if len(w.find(report.EventRepaired, "expired")) != 1 {
		t.Errorf("the Job ran again:\n%s", &w.journal)
	}
	writeFile(t, s.file, job("expired", "1", "b"))
	w.await(t, report.EventRepaired, "expired", 2)
}

func TestAConfigFileIsFollowed(t *testing.T) {
	s, root := newScene(t, userServer(t)), t.TempDir()
	const config = "apiVersion: usercluster.dev/v1\nkind: Config\nsources:\n- files: ['overlays/{cluster}']\n"
	writeUnder(t, root, "fleet.yaml", config+"ignore: [{name: settings, paths: [.data.mode]}]\n")
	writeUnder(t, root, "overlays/other/app.yaml", "")
	w := start(t, s.through(s.Config()), reconcilers.Options{Config: filepath.Join(root, "fleet.yaml")}, repairing)
	w.awaitState(t, home, report.ClusterError)
	writeUnder(t, root, "overlays/"+home+"/app.yaml", configMap("settings", "wanted"))
	s.awaitMode(t, "wanted")

	s.edit(t, "edited")
	writeUnder(t, root, "overlays/"+home+"/new.yaml", configMap("new", "wanted"))
	w.await(t, report.EventRepaired, "new", 1)
	s.awaitMode(t, "edited")

	failures := len(w.find(report.EventError, ""))
	writeUnder(t, root, "fleet.yaml", config+"ignores: []\n")
	if broken := w.await(t, report.EventError, "", failures+1); !strings.Contains(broken.Message, "fleet.yaml:5") {
		t.Errorf("the error does not name the line: %s", broken.Message)
	}
	writeUnder(t, root, "more/more.yaml", configMap("more", "wanted"))
	writeUnder(t, root, "fleet.yaml", config+"- files: [more]\n")
	s.awaitMode(t, "wanted")
	w.await(t, report.EventRepaired, "more", 1)
}
