package records_test

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// refusedService makes an upgrade fail after it has created its ConfigMaps.
const refusedService = "---\n{apiVersion: v1, kind: Service, metadata: {name: refused}, spec: {ports: [{port: 0}]}}\n"

func TestWhatAFailedUpgradeLeftBehindIsReportedAndNeverDeleted(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		chart := func(more string) string {
			return testenv.Chart(t, map[string]string{"templates/all.yaml": configMap("app", "") + more})
		}
		const kept = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}\n"
		s.helm(version, "install", "app", chart(""))
		failing := chart(configMap("trial", "mode: trial") + configMap("listed", "") + kept + refusedService)
		if _, err := version.Try(t, s.Cluster, "upgrade", "app", failing, "-n", s.namespace); err == nil {
			t.Fatal("the upgrade did not fail")
		}
		s.wantFindings(s.from("all").diff())

		good := chart(configMap("listed", ""))
		s.helm(version, "upgrade", "app", good)
		s.options.Prune = true
		for _, got := range []*report.Report{s.diff(), s.repair(), s.from("all").repair()} {
			s.wantFindings(got, "Unwanted ConfigMap trial")
			wantText(t, got, "its release no longer lists it")
		}
		s.options.Prune = false
		wantNoText(t, s.diff(), "--prune")
		s.wantNoWrites()

		// Once Helm has dropped the failed revision, only a look at every object can tell.
		s.helm(version, "upgrade", "app", good, "--history-max", "2")
		s.wantFindings(s.from("all").diff(), "Unwanted ConfigMap trial")
		s.helm(version, "uninstall", "app", "--keep-history")
		s.wantFindings(s.from("all").diff(), "Unwanted ConfigMap trial", "Skipped app")
		s.kubectl("", "annotate", "configmap", "trial", "helm.sh/resource-policy=keep")
		got := s.from("all").diff()
		s.wantFindings(got, "Skipped app")
		if state := got.Clusters[0].State; state != report.ClusterInSync {
			t.Errorf("a cluster whose objects were audited is %s", state)
		}
		s.edit("ConfigMap", "trial", "data: {mode: edited}")
		s.wantFindings(s.from("all").diff(), "Edited ConfigMap trial", "Skipped app")
	})
}

func TestWhatSomebodyElseHasTakenOverIsNoLeftover(t *testing.T) {
	s := newScene(t, "all")
	var failed strings.Builder
	for _, name := range []string{"left", "deleted", "released", "synced", "unmarked", "filed"} {
		failed.WriteString(configMap(name, "mode: trial"))
	}
	// A rollback from revision 2 knows nothing of what only revision 1 had.
	s.deploy("a-program", record{name: "app", status: "superseded", manifest: configMap("forgotten", "")})
	s.deploy("helm", record{name: "app", revision: 2, status: "pending-upgrade", manifest: failed.String()})
	s.store(record{name: "app", revision: 3, status: "failed", manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {}}"})
	s.deploy("helm", record{name: "app", revision: 4, manifest: configMap("app", "")})

	s.Delete(t, s.ref("ConfigMap", "deleted"))
	s.Patch(t, "helm", s.ref("ConfigMap", "released"), "metadata: {annotations: {meta.helm.sh/release-name: other}}")
	s.apply("kustomize-controller", configMap("synced", "mode: trial"))
	s.edit("ConfigMap", "unmarked", "metadata: {annotations: null}")
	// People mark an object for a later upgrade to adopt, and controllers copy the marks.
	marks := "annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: " + s.namespace + "}"
	s.create("kubectl-create", "{apiVersion: v1, kind: ConfigMap, metadata: {name: prepared, "+marks+"}}")
	s.create("a-controller", "{apiVersion: v1, kind: ConfigMap, metadata: {name: copied, "+marks+"}}")
	s.create("helm", "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: run-, "+marks+"}}")
	s.wantFindings(s.diff(), "Unwanted ConfigMap left", "Unwanted ConfigMap filed", "Unwanted ConfigMap forgotten")

	files := testenv.Chart(t, map[string]string{"filed.yaml": configMap("filed", "mode: trial")})
	s.options.Manifests = &reconcilers.Manifests{Files: []string{files + "/filed.yaml"}, Namespace: s.namespace}
	s.wantFindings(s.diff(), "Unwanted ConfigMap left", "Unwanted ConfigMap forgotten")
}
