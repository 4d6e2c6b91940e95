package watch_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The pass that an edit starts looks at the edited object alone.
func TestACopyIsMaskedThoughAnotherObjectRefersToItsSecret(t *testing.T) {
	const pasted = "pasted-Hunter6"
	s := newScene(t, testenv.Server(t, "main"))
	namespace := s.settings.Namespace
	writeFile(t, s.file, configMap("settings", "wanted")+"---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}\n")
	s.Create(t, "injector", `
{apiVersion: v1, kind: Secret, metadata: {name: registry, namespace: `+namespace+`}, stringData: {a: `+pasted+`}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: `+namespace+`}, imagePullSecrets: [{name: registry}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: `+namespace+`}, data: {mode: wanted}}`)
	w := start(t, s.through(s.Config()), s.options, reconcilers.WatchOptions{}).awaitReady(t)
	w.awaitState(t, home, report.ClusterInSync)
	s.edit(t, pasted)
	shown, err := json.Marshal(w.awaitState(t, home, report.ClusterDrifted))
	if err != nil || strings.Contains(string(shown), pasted) || !strings.Contains(string(shown), report.MaskedBefore) {
		t.Errorf("got %s and %v", shown, err)
	}
}
