package watch_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestAPassKeepsToOneReadingOfTheConfigFile(t *testing.T) {
	s, root := newScene(t, userServer(t)), t.TempDir()
	s.Create(t, "kubectl-create", strings.Replace(configMap("settings", "edited"), "settings", "settings, namespace: "+s.settings.Namespace, 1))
	config := fmt.Sprintf("apiVersion: usercluster.dev/v1\nkind: Config\nsources:\n- {from: helm, namespace: %s}\n", s.settings.Namespace)
	writeUnder(t, root, "fleet.yaml", config+"- files: [old]\n")
	writeUnder(t, root, "old/app.yaml", configMap("old", "wanted"))
	writeUnder(t, root, "new/app.yaml", configMap("settings", "wanted")+"---\n"+configMap("new", "wanted"))

	// One cluster's pass stops while it looks for releases. The other shows when the new file has been read.
	begun, resume := make(chan struct{}), make(chan struct{})
	pause := sync.OnceFunc(func() { close(begun); <-resume })
	proxy := testenv.NewProxy(t, s.Config())
	proxy.Intercept(testenv.Before(func(testenv.Request) { pause() }).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/secrets") }))
	other := reconcilers.Context{Name: "other", Config: s.Config(), Namespace: s.Namespace(t)}
	w := start(t, append(s.through(proxy.Config()), other), reconcilers.Options{Config: filepath.Join(root, "fleet.yaml")}, repairing)
	<-begun
	writeUnder(t, root, "fleet.yaml", config+"- files: [new]\nignore: [{name: settings, paths: [.data.mode]}]\n")
	w.await(t, report.EventRepaired, "new", 1)
	close(resume)
	w.await(t, report.EventRepaired, "new", 2)
	w.awaitState(t, home, report.ClusterInSync)
	if mode := field(t, s.Cluster, s.settings, "data", "mode"); mode != "edited" {
		t.Errorf("the ignored field is now %s", mode)
	}
}

func TestAnAutoscalerThatComesOrGoesIsFollowed(t *testing.T) {
	s := newScene(t, userServer(t))
	web := testenv.Ref{Kind: "Deployment", Namespace: s.settings.Namespace, Name: "web"}
	writeFile(t, s.file, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %s}, spec: {replicas: 2,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`, web.Namespace))
	s.Apply(t, "kubectl", testenv.ReadFile(t, s.file))
	w := start(t, s.through(s.Config()), s.options, reconcilers.WatchOptions{}).awaitReady(t)

	s.Patch(t, "kube-controller-manager", web, "{spec: {replicas: 40}}", "scale")
	w.awaitState(t, home, report.ClusterDrifted)
	s.Create(t, "platform", fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: %s},
  spec: {maxReplicas: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, web.Namespace))
	w.awaitState(t, home, report.ClusterInSync)
	s.Delete(t, testenv.Ref{Kind: "HorizontalPodAutoscaler", Namespace: web.Namespace, Name: "web"})
	w.awaitState(t, home, report.ClusterDrifted)
}
