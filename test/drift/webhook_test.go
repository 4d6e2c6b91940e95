package drift_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// mutator does to Deployments what meshes and policy engines do.
type mutator struct{ calls atomic.Int64 }

func (m *mutator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var object appsv1.Deployment
	if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &object) != nil {
		http.Error(w, "not a review of a Deployment", http.StatusBadRequest)
		return
	}
	pod := &object.Spec.Template.Spec
	if !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "mesh" }) {
		pod.Containers = slices.Insert(pod.Containers, 0, corev1.Container{Name: "mesh", Image: "mesh:1"})
	}
	for i := range pod.Containers {
		container := &pod.Containers[i]
		container.Image = "mirror/" + strings.TrimPrefix(container.Image, "mirror/")
		if !slices.Contains(container.Args, "--traced") {
			container.Args = append(container.Args, "--traced")
		}
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, "example.com/admitted", fmt.Sprint(m.calls.Add(1)))
	patch := asJSON([]map[string]any{
		{"op": "add", "path": "/spec", "value": object.Spec},
		{"op": "add", "path": "/metadata/annotations", "value": object.Annotations},
	})
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
	_ = json.NewEncoder(w).Encode(review)
}

// startMutator returns once the server calls the webhook for the subject's namespace.
func startMutator(s *subject) *httptest.Server {
	hook := &mutator{}
	listener := httptest.NewTLSServer(hook)
	s.t.Cleanup(listener.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})
	s.cluster.Create(s.t, controller, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: mutator.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  clientConfig: {url: %[2]q, caBundle: %[3]s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]
`, s.namespace, listener.URL, base64.StdEncoding.EncodeToString(ca)))
	probe := testenv.Objects(s.t, deployment(""))[0]
	testenv.Eventually(s.t, func() error {
		_, err := s.cluster.Resource(s.t, "Deployment", s.namespace).Create(s.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && hook.calls.Load() == 0 {
			return errors.New("the webhook is not called yet")
		}
		return err
	})
	return listener
}

func TestMutatingWebhookCausesNoDriftAndNoLoop(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment("args: [--a]"))
	webhook := startMutator(s)
	s.repair()
	admitted := asJSON(body(s.get("Deployment", "app")))
	wantText(t, admitted, "mirror/app:1", "mirror/mesh:1", "--traced")

	s.patch(person, "Deployment", "app", "[{op: add, path: /spec/template/spec/containers/1/env, value: [{name: A}]}]")
	const added = ".spec.template.spec.containers[name=app].env[name=A]"
	s.wantDrift(s.diff(), added)
	s.repair()
	if repaired := asJSON(body(s.get("Deployment", "app"))); repaired != admitted {
		t.Errorf("got %s, want %s", repaired, admitted)
	}

	s.manifest = strings.Replace(s.manifest, "app:1", "app:2", 1)
	s.wantDrift(s.diff(), ".spec.template.spec.containers[name=app].image")
	s.repair()

	// With the webhook dead, what it would have done cannot be told from drift.
	webhook.Close()
	if object := s.diff().Clusters[0].Objects[0]; !object.State.Drifted() || !object.Unconfirmed {
		t.Errorf("want unconfirmed drift, got %s", asJSON(object))
	}
}
