package reconcilers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func reading(suffix string) func(testenv.Request) bool {
	return func(r testenv.Request) bool { return !r.Write() && strings.HasSuffix(r.Path, suffix) }
}

func TestAnAutoscalerThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	server := testenv.Server(t, "main")
	namespace := server.Namespace(t)
	manifest := fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %s}, spec: {replicas: 2,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`, namespace)
	web := testenv.Ref{Kind: "Deployment", Namespace: namespace, Name: "web"}
	server.Apply(t, "kubectl", manifest)
	server.Create(t, "platform", fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: %s},
  spec: {maxReplicas: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, namespace))
	server.Patch(t, "kube-controller-manager", web, "{spec: {replicas: 40}}", "scale")

	for code, want := range map[int]report.ObjectState{http.StatusInternalServerError: report.ObjectError, http.StatusForbidden: report.ObjectModified} {
		proxy := testenv.NewProxy(t, server.Config())
		proxy.Intercept(testenv.Refuse(code).When(reading("/horizontalpodautoscalers")))
		outcome := open(t, manifest, reconcilers.Options{}, at(proxy.Config())).Repair(t.Context(), reconcilers.RepairOptions{})
		if got := outcome.Clusters[0].Objects[0]; got.State != want || !strings.Contains(got.Message, "horizontalpodautoscalers") || len(proxy.Writes()) > 0 {
			t.Errorf("after a %d: got %+v and the writes %v", code, got, proxy.Writes())
		}
	}
}

func TestASecretThatCannotBeReadDoesNotLetItsCopyShow(t *testing.T) {
	server := testenv.Server(t, "main")
	namespace := server.Namespace(t)
	const rotated = "r0tated-by-hand-4711"
	manifests := objects("Secret", 1, namespace) + objects("ConfigMap", 1, namespace)
	server.Apply(t, "kubectl", manifests)
	server.Patch(t, "kubectl-edit", testenv.Ref{Kind: "Secret", Namespace: namespace, Name: "app-0"}, "stringData: {dsn: "+rotated+"}")
	server.Patch(t, "kubectl-edit", testenv.Ref{Kind: "ConfigMap", Namespace: namespace, Name: "app-0"}, "data: {pasted: "+rotated+"}")

	proxy := testenv.NewProxy(t, server.Config())
	proxy.Intercept(testenv.Refuse(http.StatusInternalServerError).When(reading("/secrets/app-0")))
	outcome := open(t, manifests, reconcilers.Options{Objects: []string{"ConfigMap"}}, at(proxy.Config())).Check(t.Context(), nil)
	text, err := json.Marshal(outcome)
	if err != nil || outcome.Summary.Drifted != 1 || outcome.Summary.Errors != 1 || strings.Contains(string(text), rotated) {
		t.Errorf("got %s, %v; want drift without its value, and an error", text, err)
	}
}
