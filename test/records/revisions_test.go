package records_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestAReleaseThatIsNotDeployedMayBeAtAnyRevisionSinceTheLastGoodOne(t *testing.T) {
	for _, status := range []string{"failed", "pending-upgrade", "pending-rollback", "superseded", "unknown"} {
		t.Run(status, func(t *testing.T) {
			s := newScene(t, "helm")
			all := func(mode string) string {
				return configMap("old", "mode: "+mode) + configMap("new", "mode: "+mode) + configMap("ancient", "mode: "+mode) +
					configMap("edited", "mode: "+mode) + configMap("deleted", "")
			}
			// As text, the earlier revisions would be the higher.
			s.store(record{name: "app", revision: 8, status: "superseded", manifest: all("eighth")})
			s.deploy("helm", record{name: "app", revision: 9, manifest: all("ninth") + configMap("dropped", "mode: ninth")})
			s.store(record{name: "app", revision: 10, status: status, manifest: all("tenth") + configMap("added", "")})
			s.Patch(t, "helm", s.ref("ConfigMap", "new"), "data: {mode: tenth}")
			got := s.diff()
			s.wantFindings(got)
			wantText(t, warningsOf(got, "ReleaseNotDeployed"), "revision 10", status)

			s.edit("ConfigMap", "ancient", "data: {mode: eighth}")
			s.edit("ConfigMap", "edited", "data: {mode: edited}")
			s.edit("ConfigMap", "dropped", "data: {mode: edited}")
			s.Delete(t, s.ref("ConfigMap", "deleted"))
			got = s.repair()
			s.wantFindings(got, "Modified ConfigMap ancient", "Modified ConfigMap edited", "Modified ConfigMap dropped", "Missing ConfigMap deleted")
			wantText(t, got, string(report.ReasonReleaseNotDeployed))
			s.wantNoWrites()
		})
	}
}

func TestObjectsMayBeAbsentOnlyWhileHelmInstallsOrUninstalls(t *testing.T) {
	s := newScene(t, "helm")
	for _, status := range []string{"pending-install", "uninstalling", "uninstalled", "failed"} {
		s.store(record{name: status, status: status, manifest: configMap(status, "")})
	}
	s.wantFindings(s.repair(), "Missing ConfigMap failed", "Skipped uninstalled")
	wantText(t, s.diff().Clusters[0].Skipped, string(report.ReasonNothingToCheck))
	s.options.Now = func() time.Time { return time.Now().Add(time.Hour) }
	s.wantFindings(s.repair(), "Missing ConfigMap failed", "Missing ConfigMap pending-install", "Skipped uninstalled")
	s.wantNoWrites()
}

func TestWhatOnlyAnEarlierRevisionHadIsDrift(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", status: "failed", manifest: deployment("app", "", "env: [{name: TRIAL, value: 'on'}]") + configMap("app", "mode: wanted, trial: 'on'")})
	s.store(record{name: "app", revision: 2, manifest: deployment("app", "", "") + configMap("app", "mode: wanted")})
	// No revision had this one, as where a program with Helm built in adds to what it deploys.
	s.Patch(t, "helm", s.ref("ConfigMap", "app"), "data: {injected: 'yes'}")

	readsEarlier := func(r testenv.Request) bool {
		return strings.HasSuffix(r.Path, s.namespace+"/secrets/sh.helm.release.v1.app.v1")
	}
	s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).Times(1).When(readsEarlier))
	s.wantFindings(s.diff(), "Error ConfigMap app", "Error Deployment app", "Failed app")
	s.wantFindings(s.diff(), "Modified ConfigMap app", "Modified Deployment app")
	s.wantFindings(s.repair())
	s.wantField("map[injected:yes mode:wanted]", "ConfigMap", "app", "data")
	wantNoText(t, s.field("Deployment", "app", "spec"), "TRIAL")
}

func TestEarlierRevisionsAreNotReadForAReleaseInSync(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		chart := testenv.Chart(t, map[string]string{"templates/all.yaml": deployment("app", "", "ports: [{containerPort: 80}]") + `---
{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {type: NodePort, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent},
 spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent}]}}}}
`})
		s.helm(version, "install", "app", chart)
		s.helm(version, "upgrade", "app", chart)
		s.wantFindings(s.diff())
		wantNoText(t, fmt.Sprint(s.proxy.Requests()), s.namespace+"/secrets/sh.helm.release.v1.app.v1")
	})
}

func TestALastingHookThatIsGoneIsWarnedOf(t *testing.T) {
	hook := func(name, annotations string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {helm.sh/hook: %s}}}\n", name, annotations)
	}
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		chart := testenv.Chart(t, map[string]string{"templates/all.yaml": configMap("app", "") +
			hook("once", "pre-install") + hook("always", `"pre-install,pre-upgrade"`) + hook("tested", "test") + hook("rollback", "pre-rollback") +
			hook("passing", "pre-install, helm.sh/hook-delete-policy: hook-succeeded") + "{{ if .Release.IsUpgrade }}\n" + hook("late", "pre-install") + "{{ end }}"})
		s.helm(version, "install", "app", chart)
		s.helm(version, "upgrade", "app", chart)
		wantNoText(t, s.diff().Clusters[0].Warnings, "id")

		s.Delete(t, s.ref("ConfigMap", "once"))
		s.Delete(t, s.ref("ConfigMap", "always"))
		got := s.repair()
		s.wantFindings(got)
		if warnings := warningsOf(got, "HookObjectMissing"); len(warnings) != 2 {
			t.Errorf("want two warnings, got %q", warnings)
		}
		wantText(t, got.Clusters[0].Warnings, "/once is missing", "/always is missing")
		s.wantNoWrites()
	})
}

func TestACRDThatIsNotAsInCrdsIsWarnedOf(t *testing.T) {
	s := newScene(t, "helm")
	name := "stores." + s.namespace + ".example.com"
	chart := func(properties string) string {
		// The server drops an empty description and a false nullable, and adds defaults.
		return testenv.Chart(t, map[string]string{"templates/all.yaml": configMap("app", ""), "crds/README.md": "{", "crds/store.yaml": fmt.Sprintf(`
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
 spec: {group: %s.example.com, scope: Namespaced, names: {kind: Store, plural: stores}, versions: [{name: v1, served: true, storage: true,
   schema: {openAPIV3Schema: {type: object, description: "", nullable: false, required: [], properties: {%s}}}}]}}`, name, s.namespace, properties)})
	}
	const size = "size: {type: integer, minimum: 1.0, default: 2}"
	s.helm(testenv.Helm3, "install", "app", chart(size))
	wantNoText(t, s.diff().Clusters[0].Warnings, "id")

	s.helm(testenv.Helm3, "upgrade", "app", chart(size+", workers: {type: integer}"))
	wantText(t, warningsOf(s.repair(), "CRDDiffers"), name)
	definition := testenv.Ref{Kind: "CustomResourceDefinition", Name: name}
	s.Delete(t, definition)
	testenv.Eventually(t, func() error {
		if s.Get(t, definition) != nil {
			return fmt.Errorf("%s is still there", name)
		}
		return nil
	})
	wantText(t, warningsOf(s.repair(), "CRDMissing"), name)
	s.wantNoWrites()
}

func TestAGeneratedNameLeavesTheRestOfItsReleaseChecked(t *testing.T) {
	s := newScene(t, "helm")
	s.store(record{name: "app", manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: run-}}\n" + configMap("app", "")})
	got := s.diff()
	s.wantFindings(got, "Missing ConfigMap app")
	wantText(t, warningsOf(got, "GeneratedName"), "ConfigMap run-*")
}
