package records_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func handMade(r *report.Report) []string {
	var found []string
	for _, warning := range r.Clusters[0].Warnings {
		if warning.ID == report.WarningHandMade {
			found = append(found, fmt.Sprint(warning.Level, " ", warning.Object.Kind, " ", warning.Object.Name, " ", warning.Manager))
		}
	}
	return found
}

func TestHandMadeNamesWhatPeopleMadeTheDangerousFirst(t *testing.T) {
	s := newScene(t, "all")
	s.options.HandMade = true
	start := time.Now().Add(-time.Second)
	s.deploy("helm", record{name: "app", manifest: deployment("released", "", "") + configMap("put-back", "mode: wanted")})
	s.kubectl(configMap("applied", "mode: wanted"), "apply", "-f", "-")
	s.create("an-operator", configMap("operated", "mode: wanted"))
	s.edit("ConfigMap", "operated", "data: {mode: edited}")
	// A person's copy of a release's object has its marks. It counts unless the release lists it.
	exported := s.kubectl("", "get", "configmap", "put-back", "-o", "yaml")
	s.Delete(t, s.ref("ConfigMap", "put-back"))
	s.kubectl(exported+"---\n"+strings.Replace(exported, "name: put-back", "name: copy", 1)+
		deployment("confined", "", "securityContext: {privileged: false}")+deployment("root", "", "securityContext: {privileged: true}"), "create", "-f", "-")
	s.kubectl("", "create", "rolebinding", "oncall", "--clusterrole=admin", "--user=alice")
	s.kubectl("", "create", "secret", "generic", "token", "--from-literal=key="+password)
	s.kubectl("", "expose", "deployment", "confined", "--port=80")
	s.create("k9s", configMap("notes", "mode: any"))
	testenv.Eventually(t, func() error {
		if pods, err := s.Typed.CoreV1().Pods(s.namespace).List(t.Context(), metav1.ListOptions{}); err != nil || len(pods.Items) < 3 {
			return fmt.Errorf("the controllers have not made the Pods: %w", err)
		}
		return nil
	})

	got := s.diff()
	s.wantFindings(got, "Edited ConfigMap operated")
	wantText(t, got.Clusters[0].Warnings, "grants access: the ClusterRole admin to User alice")
	if want := []string{
		"error RoleBinding oncall kubectl-create", "error Deployment root kubectl-create",
		"warning ConfigMap copy kubectl-create", "warning ConfigMap notes k9s", "warning Deployment confined kubectl-create",
		"warning Secret token kubectl-create", "warning Service confined kubectl-expose",
	}; !slices.Equal(handMade(got), want) {
		t.Errorf("got %q\nwant %q", handMade(got), want)
	}
	if made := got.Clusters[0].Warnings[0].Time; made.Before(start) || made.After(time.Now()) {
		t.Errorf("it was made at %s, by a test that began at %s", made, start)
	}
	wantText(t, got.Summary, `"hand-made":7`, `"helm":2`, `"helm-records":1`, `"kubectl-apply":1`)
	wantNoText(t, fmt.Sprint(s.proxy.Requests()), "secrets/token")
	s.wantNoWrites()
}

func TestHandMadeListsOnlyMetadataAndSaysWhatItCouldNot(t *testing.T) {
	s := newScene(t)
	s.options.HandMade = true
	s.create("kubectl-create", configMap("notes", "mode: any")+configMap("filed", "mode: any")+"---\n{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: "+password+"}}")
	s.options.Manifests = &reconcilers.Manifests{Files: []string{"-"}, Stdin: strings.NewReader(configMap("filed", "mode: any")), Namespace: s.namespace}
	s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/roles") }))
	got := s.diff()
	s.wantFindings(got)
	if want := []string{"warning ConfigMap notes kubectl-create", "warning Secret token kubectl-create"}; !slices.Equal(handMade(got), want) {
		t.Errorf("got %q, want %q", handMade(got), want)
	}
	wantText(t, got.Clusters[0].Warnings, "KindsUnlisted", "roles.rbac.authorization.k8s.io")
	for _, request := range s.proxy.Requests() {
		if request.Query.Has("limit") && !strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadataList") {
			t.Errorf("%s lists bodies", request)
		}
	}
}

func TestAnObjectWithNoRecordedWriterIsNotedUnlessASourceHasIt(t *testing.T) {
	s := newScene(t)
	s.options.HandMade = true
	s.kubectl("", "create", "serviceaccount", "stray")
	s.kubectl("", "create", "serviceaccount", "filed")
	s.options.Manifests = &reconcilers.Manifests{
		Files: []string{"-"}, Stdin: strings.NewReader("{apiVersion: v1, kind: ServiceAccount, metadata: {name: filed}}"), Namespace: s.namespace,
	}
	got := s.diff()
	if warnings := got.Clusters[0].Warnings; len(warnings) != 1 || warnings[0].ID != "MakerUnknown" || !strings.HasSuffix(warnings[0].Message, ": ServiceAccount "+s.namespace+"/stray") {
		t.Errorf("want one note of the stray account alone: %s", asJSON(warnings))
	}
	wantText(t, got.Summary, `"unknown":1`, `"manifests":1`)
}

func TestKubernetesOwnObjectsAreNotHandMade(t *testing.T) {
	s := newScene(t).everywhere()
	s.options.HandMade = true
	s.Patch(t, "kubectl-label", testenv.Ref{Kind: "Namespace", Name: "default"}, "metadata: {labels: {team: all}}")
	s.Patch(t, person, testenv.Ref{Kind: "ClusterRole", Name: "system:basic-user"}, "[{op: add, path: /rules/0/verbs/-, value: get}]")
	got := s.diff()
	for _, warning := range got.Clusters[0].Warnings {
		// The other tests make their objects in namespaces of their own.
		if !strings.Contains(warning.Message, " test-") {
			t.Errorf("unexpected warning: %s", warning.Message)
		}
	}
	if got.Summary.Errors > 0 || (*got.Summary.Deployers)["kubernetes"] < 100 {
		t.Errorf("want the server's own objects counted: %s", asJSON(got))
	}
}
