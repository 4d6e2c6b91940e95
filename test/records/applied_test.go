package records_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func (s *scene) lastApplied(kind string) string {
	s.t.Helper()
	return s.field(kind, "app", "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}

func TestLastAppliedIsRepairedAndKubectlGoesOn(t *testing.T) {
	s := newScene(t, "last-applied")
	secret := "---\n{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: " + password + "}}\n"
	const autoscaler = `---
{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: app},
  spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}}}
`
	s.kubectl(deployment("app", "", "args: [--password="+password+"]")+secret+autoscaler+configMap("exported", "mode: wanted"), "apply", "-f", "-")
	s.kubectl(s.kubectl("", "get", "configmap", "exported", "-o", "yaml"), "apply", "-f", "-")
	s.wantFindings(s.diff())
	annotation := s.lastApplied("Deployment")

	s.edit("Deployment", "app", "[{op: remove, path: /spec/template/spec/containers/0/args}, {op: add, path: /spec/template/spec/hostname, value: added}]")
	s.edit("Secret", "app", "stringData: {password: pasted-by-a-person}")
	s.edit("HorizontalPodAutoscaler", "app", "spec: {maxReplicas: 9}")
	s.edit("ConfigMap", "exported", "data: {mode: edited}")
	drifted := s.diff()
	s.wantFindings(drifted, "Modified Deployment app", "Modified Secret app", "Modified HorizontalPodAutoscaler app", "Modified ConfigMap exported")
	rendered, _ := s.open().Render(t.Context())
	repaired := s.repair()
	s.wantFindings(repaired)
	s.wantFindings(s.diff())
	wantNoText(t, []any{drifted, rendered, repaired}, password, base64.StdEncoding.EncodeToString([]byte(password)), "pasted-by-a-person")
	wantNoText(t, s.Get(t, s.ref("Deployment", "app")), "usercluster")
	if after := s.lastApplied("Deployment"); after != annotation {
		t.Errorf("the repair rewrote the annotation:\n%s\n%s", annotation, after)
	}

	s.kubectl(deployment("app", "", ""), "apply", "-f", "-")
	wantNoText(t, s.field("Deployment", "app", "spec"), "args")
	s.wantFindings(s.diff())
}

func annotated(name, metadata, document string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, data: {mode: live}, metadata: {name: %s, annotations: {%s: %q, %s}}}\n",
		name, corev1.LastAppliedConfigAnnotation, document, metadata)
}

func appliedAs(name string) string {
	return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"` + name + `"},"data":{"mode":"applied"}}`
}

func TestAnnotationThatIsNoTruthIsPassedOver(t *testing.T) {
	s := newScene(t, "last-applied")
	s.options.HandMade = true
	s.create("kubectl-client-side-apply", annotated("plain", "", appliedAs("plain"))+
		annotated("copied", "", appliedAs("plain"))+
		annotated("adopted", "", appliedAs("adopted"))+annotated("argo", "", appliedAs("argo"))+
		annotated("flux", "", appliedAs("flux"))+annotated("addon", "", appliedAs("addon"))+
		annotated("labelled", "meta.helm.sh/release-name: app", appliedAs("labelled"))+
		annotated("corrupt", "", `{"data": "`+password))
	s.Patch(t, "helm", s.ref("ConfigMap", "adopted"), "metadata: {annotations: {meta.helm.sh/release-name: app}}")
	s.Patch(t, "argocd-controller", s.ref("ConfigMap", "argo"), "metadata: {annotations: {argocd.argoproj.io/tracking-id: 'app:/ConfigMap:web/argo'}}")
	s.Patch(t, "kustomize-controller", s.ref("ConfigMap", "flux"), "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}")
	s.Patch(t, "kubectl-client-side-apply", s.ref("ConfigMap", "addon"), "metadata: {labels: {kubermatic-addon: canal}}")
	// A person's marks hide nothing.
	s.edit("ConfigMap", "labelled", "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps, kubermatic-addon: canal}}")
	got := s.diff()
	s.wantFindings(got, "Modified ConfigMap plain", "Modified ConfigMap labelled", "Error ConfigMap corrupt")
	wantText(t, got.Summary, `"argocd":1`, `"flux":1`, `"kkp-addons":1`, `"warnings":1`)
	wantText(t, got.Clusters[0].Warnings, "AddedByHand", "labelled")
	wantNoText(t, got, password)
	s.wantFindings(s.from("last-applied/plain").diff(), "Modified ConfigMap plain")
}

func TestAnnotationGrantsNoAccessUnlessNamed(t *testing.T) {
	s := newScene(t, "last-applied")
	s.kubectl(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "app"},
		"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}]}`, "apply", "-f", "-")
	s.edit("Role", "app", `[{op: add, path: /rules/0/verbs/-, value: delete}]`)
	s.wantFindings(s.repair())

	// This looks the same as an annotation that somebody has added a verb to.
	s.edit("Role", "app", `[{op: remove, path: /rules/0/verbs/1}]`)
	s.wantFindings(s.repair(), "Modified Role app")
	s.wantFindings(s.from("last-applied/app").repair())
}

func TestKindThatCannotBeListedIsNotInSync(t *testing.T) {
	s := newScene(t, "last-applied")
	s.create("kubectl-client-side-apply", annotated("plain", "", appliedAs("plain")))
	got := s.as(s.UserWith(t, testenv.Rule("*", "", "configmaps"))).diff()
	s.wantFindings(got, "Failed", "Modified ConfigMap plain")
	wantText(t, got.Clusters[0].Errors, "you may not list", " kinds (", "--object")
}

func TestRecreationKeepsTheAnnotation(t *testing.T) {
	s := newScene(t, "last-applied")
	s.options.Recreate = true
	s.kubectl(configMap("app", "mode: wanted"), "apply", "-f", "-")
	annotation := s.lastApplied("ConfigMap")
	s.edit("ConfigMap", "app", "{data: {mode: edited}, immutable: true}")
	s.wantFindings(s.repair())
	s.wantField("wanted", "ConfigMap", "app", "data", "mode")
	if after := s.lastApplied("ConfigMap"); after != annotation {
		t.Errorf("the annotation was %s, and is %s", annotation, after)
	}
}
