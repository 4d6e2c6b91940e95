package watch_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestHandEditListsOnlyItsOwnKindAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, testenv.Server(t, "scans"))
	proxy := testenv.NewProxy(t, s.Config())
	w := start(t, s.through(proxy.Config()), reconcilers.Options{From: []string{"last-applied", "edits"}, HandMade: true}, reconcilers.WatchOptions{}).awaitReady(t)

	// Each kind is listed once more when its watch has begun, which may overlap the first edits.
	var edits int
	testenv.Eventually(t, func() error {
		edits++
		edited := testenv.Ref{Kind: "ConfigMap", Namespace: s.settings.Namespace, Name: fmt.Sprint("settings-", edits)}
		s.Create(t, "operator", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {mode: wanted}}", edited.Name, edited.Namespace))
		proxy.Reset()
		s.Patch(t, "kubectl-edit", edited, "data: {mode: edited}")
		w.await(t, report.EventDrifted, edited.Name, 1)
		listed := sets.New[string]()
		for _, request := range proxy.Requests() {
			// The Secrets beside the edited object are read to mask it.
			if request.Query.Has("limit") && !strings.HasSuffix(request.Path, "/"+edited.Namespace+"/secrets") {
				listed.Insert(path.Base(request.Path))
			}
		}
		t.Logf("edit %d took %d requests", edits, len(proxy.Requests()))
		// Any change to a CRD matters, so those are not kept.
		return unless(listed.Equal(sets.New("configmaps", "customresourcedefinitions")), fmt.Sprint("an edit lists ", sets.List(listed)))
	})

	// The other kinds are still watched, and are listed again if their watch breaks.
	account := "{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: " + s.settings.Namespace + "}, automountServiceAccountToken: true}"
	s.Create(t, "kubectl-create", fmt.Sprintf(account, "watched"))
	w.awaitHandMade(t, "watched")
	proxy.Intercept(testenv.Refuse(500).When(testenv.Request.Watch))
	proxy.DropConnections()
	s.Create(t, "kubectl-create", fmt.Sprintf(account, "unwatched"))
	w.awaitHandMade(t, "unwatched")
}

func (w *watcher) awaitHandMade(t *testing.T, name string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		for _, event := range w.find(report.EventWarning, "") {
			if event.Warning.ID == report.WarningHandMade && event.Warning.Object.Name == name {
				return nil
			}
		}
		return fmt.Errorf("%s is not named; events:\n%s", name, &w.journal)
	})
}
