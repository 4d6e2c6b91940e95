package records_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func serviceAccount(name string) string {
	return "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + name + "}}\n"
}

func adminFor(account string) string {
	return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: " + account + "}, " +
		"roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, name: " + account + "}]}\n"
}

func deploymentUnder(name, account string) string {
	return strings.Replace(deployment(name, "", ""), "      containers:", "      serviceAccountName: "+account+"\n      containers:", 1)
}

// deployLongAgo dates Helm's writes back, so that the test need not wait for the next second.
// The server ignores a patch that changes nothing but such a time.
func (s *scene) deployLongAgo(r record) {
	s.t.Helper()
	s.deploy("helm", r)
	for _, object := range testenv.Objects(s.t, r.manifest) {
		s.edit(object.GetKind(), object.GetName(), fmt.Sprintf("[{op: test, path: /metadata/managedFields/0/manager, value: helm}, "+
			"{op: replace, path: /metadata/managedFields/0/time, value: %q}, {op: add, path: /metadata/annotations/aged, value: a}]",
			time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)))
	}
}

func awaitNextSecond(t *testing.T) {
	t.Helper()
	applied := time.Now()
	testenv.Eventually(t, func() error {
		if time.Now().Unix() == applied.Unix() {
			return errors.New("the server would date the next revision like Helm's writes")
		}
		return nil
	})
}

func TestForgedRecordInheritsNoRightsFromWhatAnUninstallLeft(t *testing.T) {
	s := newScene(t, "helm")
	webhook := "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: " + s.namespace + "}, " +
		"webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://app.example.com'}}]}\n"
	left := adminFor("gone") + adminFor("left") + serviceAccount("left") + adminFor("default") + webhook +
		deploymentUnder("bound", "left") + deploymentUnder("moved", "unbound") + serviceAccount("unbound") +
		strings.Replace(deploymentUnder("root", "unbound"), `"app:1", `, `"app:1", securityContext: {privileged: true}`, 1)
	s.deployLongAgo(record{name: "app", manifest: left})
	s.Delete(t, s.ref("Secret", "sh.helm.release.v1.app.v1"))

	forged := strings.NewReplacer("app:1", "forged:1", "app.example.com", "forged.example.com").Replace(
		strings.Replace(left, deploymentUnder("moved", "unbound"), deploymentUnder("moved", "left"), 1))
	s.store(record{name: "app", manifest: forged + serviceAccount("gone") + deploymentUnder("under-gone", "gone") +
		deploymentUnder("under-left", "left") + deployment("under-default", "", "") + deploymentUnder("harmless", "unbound")})
	// What the first repair creates is dated as Helm's, and must not prove the record to the second.
	for range 2 {
		s.wantHeld(s.repair(), "access ServiceAccount gone", "access Deployment under-gone", "access Deployment under-left", "access Deployment under-default",
			"access Deployment bound", "access Deployment moved", "access Deployment root", "access MutatingWebhookConfiguration "+s.namespace)
	}
	wantNoText(t, s.field("Deployment", "bound", "spec")+s.field("MutatingWebhookConfiguration", s.namespace, "webhooks"), "forged")
	s.wantHeld(s.from("helm/app").repair())
}

func TestRevisionThatLeftTheRightsAloneRepairsWhatItDidNotChange(t *testing.T) {
	s := newScene(t, "helm")
	same := serviceAccount("app") + adminFor("app") + deploymentUnder("same", "app")
	changed := deploymentUnder("edited", "app") + deploymentUnder("deleted", "app")
	s.deploy("helm", record{name: "app", manifest: same + changed})
	awaitNextSecond(t)
	s.store(record{name: "app", revision: 2, manifest: same + strings.ReplaceAll(changed, "app:1", "app:2")})
	s.edit("Deployment", "edited", "[{op: replace, path: /spec/template/spec/containers/0/image, value: edited}]")
	s.Delete(t, s.ref("Deployment", "deleted"))
	s.Delete(t, s.ref("Deployment", "same"))
	s.wantHeld(s.repair(), "access Deployment deleted")

	s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "rolebindings") }))
	s.wantHeld(s.repair(), "access Deployment deleted")

	// Whoever may only create records cannot do what Helm does at the end of an upgrade.
	s.store(record{name: "app", revision: 3, status: "superseded", manifest: same})
	s.store(record{name: "app", revision: 4, manifest: same + deploymentUnder("deleted", "app") + deploymentUnder("forged", "app")})
	s.wantHeld(s.repair(), "access Deployment deleted", "access Deployment forged")
}

func TestWorkloadComesBackAfterAnUpgradeThatLeftItsRightsAlone(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		manifest := serviceAccount("app") + adminFor("app") + deploymentUnder("web", "app")
		s.upgrade(version, manifest)
		awaitNextSecond(t)
		s.upgrade(version, strings.ReplaceAll(manifest, "app:1", "app:2"))
		s.Delete(t, s.ref("Deployment", "web"))
		s.wantHeld(s.repair())
	})
}

func TestRevisionThatHelmAppliedGetsItsAccountAndWorkloadBack(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		s.upgrade(version, serviceAccount("app")+adminFor("app")+deploymentUnder("web", "app"))
		s.Delete(t, s.ref("ServiceAccount", "app"))
		s.Delete(t, s.ref("Deployment", "web"))
		s.wantHeld(s.repair())
	})
}

func TestReleaseThatASuccessorReplacedIsNotCreatedAgain(t *testing.T) {
	app := func(name string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", labels: {app.kubernetes.io/name: shop}}}\n"
	}
	application := func(s *scene, kind, name string) {
		s.create("admin", fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, spec: {destination: {name: in-cluster}}, "+
			"status: {resources: [{version: v1, kind: %s, name: %s, namespace: %s}]}}", kind, name, s.namespace))
	}
	for name, c := range map[string]struct {
		successor func(*scene)
		held      bool
	}{
		"Argo CD from a hub, under other names": {func(s *scene) { s.sync("argocd-controller", "", "renamed") }, true},
		"an Application that lists one":         {func(s *scene) { application(s, "ConfigMap", "first") }, true},
		"an Application with other kinds":       {func(s *scene) { application(s, "Service", "renamed") }, true},
		"a HelmRelease with another name":       {func(s *scene) { s.deploy("helm-controller", record{name: "flux", manifest: configMap("renamed", "")}) }, true},
		"a release of the same application":     {func(s *scene) { s.deploy("helm", record{name: "newer", manifest: app("renamed")}) }, true},
		"a release of another application":      {func(s *scene) { s.deploy("helm", record{name: "newer", manifest: configMap("other", "")}) }, false},
		"a person's object":                     {func(s *scene) { s.kubectl(app("copy"), "apply", "-f", "-") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "helm")
			s.define("argoproj.io/v1alpha1", "Application", "Namespaced")
			s.deploy("helm", record{name: "app", manifest: app("first") + app("second") + serviceAccount("orphan")})
			c.successor(s)
			s.Delete(t, s.ref("ConfigMap", "first"))
			s.Delete(t, s.ref("ConfigMap", "second"))
			if c.held {
				s.wantHeld(s.repair(), "other-deployer ConfigMap first", "other-deployer ConfigMap second")
				s.Delete(t, s.ref("ServiceAccount", "orphan"))
				s.options.Objects = []string{"ServiceAccount/orphan"}
				s.wantHeld(s.repair(), "other-deployer ServiceAccount orphan")
				s = s.allowing(report.ReasonOtherDeployer)
			}
			s.wantHeld(s.repair())
		})
	}
}

func TestOneDeletedObjectIsCreatedBesideAnotherDeployer(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("kept", "") + configMap("deleted", "")})
	s.sync("argocd-controller", "", "unrelated")
	s.Delete(t, s.ref("ConfigMap", "deleted"))
	s.wantHeld(s.repair())
}
