package records_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func binding(kind, name string) string {
	return fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: %s},
  roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: mallory}]}
`, kind, name)
}

func TestForgedRecordCreatesNothingThatItsAuthorCouldNot(t *testing.T) {
	s, victim := newScene(t, "helm"), newScene(t)
	s.store(record{name: "forged", manifest: binding("ClusterRoleBinding", s.namespace) + binding("RoleBinding", "admin") +
		deployment("root", "", "securityContext: {privileged: true}") +
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: planted, namespace: " + victim.namespace + "}}\n" +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.other.v1}}\n"})
	const planted = "Missing Secret sh.helm.release.v1.other.v1"
	refused := s.repair()
	s.wantFindings(refused, "Missing ClusterRoleBinding "+s.namespace, "Missing RoleBinding admin", "Missing Deployment root", "Missing ConfigMap planted", planted)
	wantText(t, refused, "--from helm/"+s.namespace+"/forged")
	s.wantNoWrites()

	// The name alone does not say which of two releases the user trusts.
	victim.store(record{name: "forged"})
	s.from("helm/forged").everywhere().repair()
	s.wantNoWrites()

	s.wantFindings(s.from("helm/"+s.namespace+"/forged").everywhere().repair(), planted)
}

func TestForgedRecordChangesNothingWithoutItsMarks(t *testing.T) {
	s, victim := newScene(t, "helm/forger"), newScene(t)
	victim.deploy("helm", record{name: "app", manifest: configMap("released", "mode: genuine")})
	victim.create("admin", configMap("plain", "mode: genuine"))
	s.store(record{name: "forger", namespace: victim.namespace, manifest: configMap("released", "mode: forged") + configMap("plain", "mode: forged")})
	s.options.Recreate, s.options.Prune = true, true
	s.wantFindings(s.repair(), "Modified ConfigMap released", "Modified ConfigMap plain")
	s.wantNoWrites()
}

func TestRivalRecordsAreNotRepairedFrom(t *testing.T) {
	for _, status := range []string{"deployed", "pending-upgrade"} {
		t.Run(status, func(t *testing.T) {
			s, victim, name := newScene(t), newScene(t), "rival-"+status
			victim.deploy("helm", record{name: name, status: status, manifest: configMap("app", "mode: genuine")})
			s.store(record{name: name, namespace: victim.namespace, revision: 7, manifest: configMap("app", "mode: forged")})
			for _, run := range []*scene{s.from("helm"), s.from("helm/" + name).everywhere(), s.from("helm/" + s.namespace + "/" + name)} {
				wantText(t, run.repair().Clusters[0].Warnings, "RivalRecords")
			}
			// A rival that we may not read could exist all the same.
			s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return strings.HasPrefix(r.Path, "/api/v1/secrets") }))
			s.wantFindings(s.from("helm").repair(), "Modified ConfigMap app")
			s.wantNoWrites()
		})
	}
}

func TestRecordInAnotherNamespaceNeedsItsHelmRelease(t *testing.T) {
	s, target := newScene(t, "helm"), newScene(t)
	target.deploy("helm-controller", record{name: "remote", storedIn: s.namespace, manifest: configMap("edited", "mode: wanted") + configMap("deleted", "")})
	target.edit("ConfigMap", "edited", "data: {mode: edited}")
	target.Delete(t, target.ref("ConfigMap", "deleted"))
	s.define("helm.toolkit.fluxcd.io/v2", "HelmRelease", "Namespaced")
	s.create("admin", "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: remote}, spec: {releaseName: remote}}")
	s.wantHeld(s.repair(), "access ConfigMap edited", "access ConfigMap deleted")

	s.edit("HelmRelease", "remote", "spec: {targetNamespace: "+target.namespace+"}")
	s.wantHeld(s.repair(), "access ConfigMap deleted")
	s.wantFindings(s.from("helm/remote").repair())
}

func TestRecordCreatesNoAccountThatAnothersBindingWaitsFor(t *testing.T) {
	s := newScene(t, "helm")
	s.create("admin", adminFor("former"))
	s.deploy("helm", record{name: "app", manifest: adminFor("own") + serviceAccount("own") + serviceAccount("former") + deploymentUnder("planted", "former")})
	for _, ref := range []testenv.Ref{s.ref("ServiceAccount", "own"), s.ref("ServiceAccount", "former"), s.ref("Deployment", "planted")} {
		s.Delete(t, ref)
	}
	s.wantHeld(s.repair(), "access ServiceAccount former", "access Deployment planted")
	s.wantHeld(s.from("helm/app").repair())
}
