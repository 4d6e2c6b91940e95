package records_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// allowing returns the scene with some holds lifted.
func (s scene) allowing(reasons ...report.Reason) *scene {
	s.options.Allow = nil
	for _, reason := range reasons {
		s.options.Allow = append(s.options.Allow, string(reason))
	}
	return &s
}

// wantHeld expects that exactly these objects stay drifted, each as "reason Kind name".
func (s *scene) wantHeld(got *report.Report, want ...string) {
	s.t.Helper()
	var found []string
	for _, object := range got.Clusters[0].Objects {
		if object.State != report.ObjectInSync {
			found = append(found, fmt.Sprint(object.Reason, " ", object.Kind, " ", object.Name))
		}
	}
	if slices.Sort(found); !slices.Equal(found, slices.Sorted(slices.Values(want))) || got.Summary.Drifted != len(want) || got.Summary.Errors > 0 {
		s.t.Fatalf("held are %q, want %q\n%s", found, want, asJSON(got.Clusters))
	}
}

func TestControllersFieldIsHeldAndAPersonsBesideItIsRepaired(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		s.helm(version, "install", "app", testenv.Chart(t, map[string]string{"templates/all.yaml": configMap("app", `token: first, mode: wanted, routes: ""`)}))
		s.Patch(t, "rotator", s.ref("ConfigMap", "app"), "data: {token: second, routes: filled}")
		s.edit("ConfigMap", "app", "data: {mode: edited}")
		planned := s.diff()
		s.wantHeld(planned, "controller-write ConfigMap app")
		wantText(t, planned, `"action":"Update"`, `"desired":"wanted"`, `"held":true`, "--allow controller-write")
		wantNoText(t, planned, "routes")

		s.wantHeld(s.open().Repair(t.Context(), reconcilers.RepairOptions{Shown: planned}), "controller-write ConfigMap app")
		s.wantField("map[mode:wanted routes:filled token:second]", "ConfigMap", "app", "data")
		s.proxy.Reset()
		s.wantHeld(s.repair(), "controller-write ConfigMap app")
		s.wantNoWrites()

		s.wantHeld(s.allowing(report.ReasonControllerWrite).repair())
		s.wantField("map[mode:wanted routes:filled token:first]", "ConfigMap", "app", "data")
	})
}

func TestSupersededReleaseChangesAndCreatesNothing(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("upgraded", "mode: first") + configMap("pruned", "mode: first")})
	s.deploy("helm", record{name: "kept", manifest: configMap("edited", "mode: wanted") + configMap("deleted", "")})
	s.Apply(t, "argocd-controller", "{apiVersion: v1, kind: ConfigMap, metadata: {name: upgraded, namespace: "+s.namespace+"}, data: {mode: seventh}}")
	s.edit("ConfigMap", "edited", "data: {mode: edited}")
	s.Delete(t, s.ref("ConfigMap", "pruned"))
	s.Delete(t, s.ref("ConfigMap", "deleted"))

	// The objects that tell of the take-over need not be among those that the user picks.
	alone := *s
	alone.options.Objects = []string{"ConfigMap/pruned"}
	s.wantHeld(alone.repair(), "other-deployer ConfigMap pruned")
	s.wantHeld(s.from("helm/app", "helm/kept").repair(), "other-deployer ConfigMap upgraded", "other-deployer ConfigMap pruned")
	s.wantField("seventh", "ConfigMap", "upgraded", "data", "mode")
	s.wantHeld(s.allowing(report.ReasonOtherDeployer).repair())
}

func TestAnnotationThatAnotherDeployerHasOutdated(t *testing.T) {
	s := newScene(t, "last-applied")
	s.kubectl(configMap("taken", "mode: first, size: small")+configMap("edited", "mode: first"), "apply", "-f", "-")
	s.Apply(t, "Terraform", "{apiVersion: v1, kind: ConfigMap, metadata: {name: taken, namespace: "+s.namespace+"}, data: {mode: second, size: small}}")
	s.edit("ConfigMap", "edited", "data: {mode: edited}")
	s.wantHeld(s.repair(), "other-deployer ConfigMap taken")
	s.wantField("second", "ConfigMap", "taken", "data", "mode")
}

func TestRecordPutsNoWorkloadUnderAnothersAccount(t *testing.T) {
	s := newScene(t, "helm")
	s.create("admin", serviceAccount("admin"))
	s.deploy("helm", record{name: "app", manifest: serviceAccount("own") + serviceAccount("gone") + deployment("moved", "", "")})
	s.Delete(t, s.ref("ServiceAccount", "gone"))
	s.store(record{name: "app", revision: 2, manifest: serviceAccount("own") + serviceAccount("gone") +
		deploymentUnder("moved", "admin") + deploymentUnder("planted", "admin") + deploymentUnder("genuine", "own") + deploymentUnder("restored", "gone")})
	s.wantHeld(s.repair(), "access Deployment moved", "access Deployment planted")
	wantNoText(t, s.field("Deployment", "moved", "spec"), "admin")
	s.wantHeld(s.from("helm/app").repair())
}

func TestRecordWidensNoRoleAndTakesOverNoLeftOver(t *testing.T) {
	s, victim := newScene(t, "helm"), newScene(t)
	role := func(verb string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: app}, rules: [{apiGroups: [''], resources: [pods], verbs: ['" + verb + "']}]}\n"
	}
	s.deploy("helm", record{name: "own", manifest: role("get")})
	s.edit("Role", "app", "[{op: add, path: /rules/0/verbs/-, value: delete}]")
	s.wantHeld(s.repair())
	s.store(record{name: "own", revision: 2, manifest: role("*")})

	victim.deploy("helm", record{name: "uninstalled", manifest: configMap("left", "mode: genuine")})
	victim.Delete(t, victim.ref("Secret", "sh.helm.release.v1.uninstalled.v1"))
	s.store(record{name: "uninstalled", namespace: victim.namespace, manifest: configMap("left", "mode: forged")})
	s.proxy.Reset()
	s.wantHeld(s.allowing(report.ReasonOtherDeployer, report.ReasonControllerWrite, report.ReasonIrreversible).repair(), "access Role app", "access ConfigMap left")
	s.wantNoWrites()
}

func TestDeletedJobIsNotRunAgain(t *testing.T) {
	s := newScene(t, "helm")
	s.store(record{name: "app", manifest: configMap("app", "") +
		"---\n{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"})
	s.wantHeld(s.repair(), "irreversible Job migrate")
	s.wantHeld(s.allowing(report.ReasonIrreversible).repair())
}

func TestOnlyWhatThePlanShowedIsWritten(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("shown", "mode: wanted") + configMap("later", "mode: wanted") + configMap("again", "mode: wanted")})
	s.edit("ConfigMap", "shown", "data: {mode: edited}")
	s.edit("ConfigMap", "again", "data: {mode: edited}")
	fleet := s.open()
	shown := fleet.Check(t.Context(), nil)
	s.edit("ConfigMap", "later", "data: {mode: rotated}")
	s.edit("ConfigMap", "again", "data: {mode: rotated}")
	s.wantHeld(fleet.Repair(t.Context(), reconcilers.RepairOptions{Shown: shown}), "not-shown ConfigMap later", "not-shown ConfigMap again")
	s.wantHeld(s.repair())
}

func TestUpgradeJustBeforeOurWriteSurvives(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("app", "mode: old")})
	s.edit("ConfigMap", "app", "data: {mode: edited}")
	upgrade := sync.OnceFunc(func() {
		s.store(record{name: "app", revision: 2, manifest: configMap("app", "mode: new")})
		s.Patch(t, "helm", s.ref("ConfigMap", "app"), "data: {mode: new}")
	})
	s.proxy.Intercept(testenv.Before(func(testenv.Request) { upgrade() }).When(testenv.Request.Write))
	s.wantHeld(s.repair())
	s.wantField("new", "ConfigMap", "app", "data", "mode")
	if writes := s.proxy.Writes(); len(writes) != 1 || writes[0].Status != http.StatusConflict {
		t.Errorf("want one write that conflicts, got %v", writes)
	}
}

func TestObjectThatAHookReplacedIsComparedWithTheHook(t *testing.T) {
	s := newScene(t, "helm")
	hook := strings.Replace(configMap("app", "copies: three"), "name: app", "name: app, annotations: {helm.sh/hook: post-install}", 1)
	chart := testenv.Chart(t, map[string]string{"templates/all.yaml": configMap("app", "copies: one") + hook})
	s.helm(testenv.Helm3, "install", "app", chart)
	s.wantHeld(s.diff())
	s.edit("ConfigMap", "app", "data: {copies: edited}")
	s.wantHeld(s.repair(), "access ConfigMap app")
	s.wantHeld(s.from("helm/app").repair())
	s.wantField("three", "ConfigMap", "app", "data", "copies")
}

func TestHoldsWorkInTheInspector(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("app", "token: first, mode: wanted")})
	s.Patch(t, "rotator", s.ref("ConfigMap", "app"), "data: {token: second}")
	s.edit("ConfigMap", "app", "data: {mode: edited}")
	fleet := s.open()
	cluster := fleet.Check(t.Context(), nil).Clusters[0]
	results, err := fleet.RepairShown(t.Context(), cluster.Name, cluster.Objects)
	if err != nil || results[0].State != report.ObjectModified || results[0].Reason != report.ReasonControllerWrite {
		t.Errorf("got %s, %v", asJSON(results), err)
	}
	s.wantField("map[mode:wanted token:second]", "ConfigMap", "app", "data")
}

func TestHoldsWorkInWatchMode(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("app", "token: first, mode: wanted")})
	await := s.watch()
	s.Patch(t, "rotator", s.ref("ConfigMap", "app"), "data: {token: second}")
	await(`"reason":"controller-write"`)
	s.edit("ConfigMap", "app", "data: {mode: edited}")
	s.awaitMode("app", "wanted")
	s.wantField("second", "ConfigMap", "app", "data", "token")
}

func TestSecretThatTheJournalCannotKeepIsNotOverwritten(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("app", "mode: wanted") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {key: first}}"})
	s.edit("Secret", "app", "stringData: {key: the-only-copy}")
	s.edit("ConfigMap", "app", "data: {mode: edited}")
	// No directory can be made below a file.
	s.options.Journal = reconcilers.NewJournal(filepath.Join(s.KubeconfigFile(), "journal"), false)
	s.wantHeld(s.repair(), "irreversible Secret app")
	s.options.Journal = reconcilers.NewJournal(filepath.Join(t.TempDir(), "journal"), false)
	s.wantHeld(s.repair())
}

func TestReleaseWhosePauseCannotBeReadIsHeld(t *testing.T) {
	s := newScene(t, "helm")
	s.define("helm.toolkit.fluxcd.io/v2", "HelmRelease", "Namespaced")
	s.deploy("helm-controller", record{name: "app", manifest: deployment("web", "helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: "+s.namespace, "")})
	s.edit("Deployment", "web", "spec: {replicas: 2}")
	s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return strings.Contains(r.Path, "/helmreleases") }))
	s.wantHeld(s.repair(), "paused Deployment web")
	s.options.IncludePaused = true
	s.wantHeld(s.repair())
}

func TestReleaseWhoseDriverIsInAnotherClusterIsHeld(t *testing.T) {
	s := newScene(t, "helm")
	byFlux := func(name string) string {
		return deployment(name, "helm.toolkit.fluxcd.io/name: "+name+", helm.toolkit.fluxcd.io/namespace: hub", "")
	}
	bundled := deployment("fleet", "", "")
	s.deploy("helm-controller", record{name: "flux", manifest: byFlux("flux"), storedBy: "helm-controller"})
	s.deploy("fleetagent", record{name: "fleet", manifest: bundled, storedBy: "fleetagent", chartAnnotations: map[string]string{"fleet.cattle.io/bundle-id": "far"}})
	s.deploy("helm", record{name: "copied", manifest: byFlux("copied")})
	for _, name := range []string{"flux", "fleet", "copied"} {
		s.edit("Deployment", name, "spec: {replicas: 2}")
	}
	got := s.repair()
	s.wantHeld(got, "paused Deployment flux", "paused Deployment fleet")
	wantText(t, got, "HelmRelease hub/flux is in no cluster", "--include-paused")
	s.wantHeld(s.withFiles(bundled).repair(), "paused Deployment fleet")
	s.options.IncludePaused = true
	s.wantHeld(s.repair())
}

func TestAllowTakesOnlyWhatItCanLift(t *testing.T) {
	s := newScene(t, "helm")
	for given, want := range map[report.Reason]string{"access": "naming the record", "paused": "--include-paused", "all": "controller-write"} {
		_, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "records", Config: s.config}}, s.allowing(given).options)
		wantText(t, fmt.Sprint(err), "--allow", want)
	}
}
