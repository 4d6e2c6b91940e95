package resources_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/kkptest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The first repair derives its settings from the Cluster. The last reads them
// from the controller's Deployment.
func TestScenarioConvergesToItsRecording(t *testing.T) {
	recordedPath(t, "default")
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			w := newRecordedWorld(t, scenario, "")
			recorded := recording(t, scenario, scenario+"/objects.yaml")
			w.converge(t, leftToKKP(recorded)...)
			const clusterInfo = "ConfigMap kube-public/cluster-info"
			ours := w.stored(t, clusterInfo).Text("data", "kubeconfig")
			w.wantAsRecorded(t, recorded)
			if theirs := w.stored(t, clusterInfo).Text("data", "kubeconfig"); ours != theirs {
				t.Errorf("KKP would write cluster-info again, as %q in place of %q", theirs, ours)
			}

			w.startController(t)
			wantSameNames(t, "the objects checked", namesOf(w.wantQuiet(t)), checkedNames(t, recorded))
		})
	}
}

func (w *world) startController(t *testing.T) {
	t.Helper()
	controller := *w
	controller.options.Only = []string{api.ControllerReconciler}
	wantOutOfSync(t, controller.repair(t))
}

func TestScenarioAsKKPLeftItIsInSync(t *testing.T) {
	recordedPath(t, "default")
	for scenario, count := range map[string]int{"default": 115, "opa-mla": 154} {
		t.Run(scenario, func(t *testing.T) {
			w := newRecordedWorld(t, scenario, "")
			w.install(t, recording(t, scenario, scenario+"/live.yaml"))
			w.installAccess(t)
			if outcome := w.check(t); outcome.State != report.ClusterInSync || len(outcome.Objects) != count {
				t.Errorf("the cluster is %s with %d objects, want InSync with %d", outcome.State, len(outcome.Objects), count)
			}
			if warnings := w.wantQuiet(t).Warnings; len(warnings) > 0 {
				t.Errorf("warnings: %v", warnings)
			}
		})
	}
}

func TestScenarioWithEveryFeatureSwitchedOff(t *testing.T) {
	var recorded struct{ Created, Deleted, Updated, LeftBehind []string }
	decodeRecorded(t, "switch-off.yaml", &recorded)
	w := newRecordedWorld(t, "everything", "")
	w.install(t, recording(t, "everything", "everything/objects.yaml"))
	w.installAccess(t)

	ca := kkptest.CA(t, "openvpn-ca")
	w.seed.Create(t, api.SeedFieldManager, authority(w.cluster.Namespace, "openvpn-ca", ca)+`---
apiVersion: v1
kind: Service
metadata: {name: openvpn-server, namespace: `+w.cluster.Namespace+`}
spec: {type: NodePort, ports: [{name: secure, port: 1194, nodePort: 31194}]}`)
	w.cluster.Patch(t, `{spec: {
  exposeStrategy: NodePort, disableCsiDriver: true, enableUserSSHKeyAgent: false, kubernetesDashboard: {enabled: false},
  clusterNetwork: {konnectivityEnabled: false, nodeLocalDNSCacheEnabled: false}, features: null, mla: null, opaIntegration: null}}`)
	w.cluster.Patch(t, `{status: {address: {port: 30443, url: "https://demo7xk2pq.seed1.kkp.example.com:30443"}}}`, "status")

	byState := map[report.ObjectState][]string{}
	for _, row := range w.check(t).Objects {
		byState[row.State] = append(byState[row.State], row.String())
	}
	wantSameNames(t, "missing", byState[report.ObjectMissing], recorded.Created)
	wantSameNames(t, "modified", byState[report.ObjectModified], recorded.Updated)
	wantSameNames(t, "unwanted", byState[report.ObjectUnwanted], recorded.Deleted)

	// Nothing is deleted unless that is asked for.
	w.converge(t, recorded.Deleted...)
	w.options.Prune = true
	w.converge(t)
	for _, name := range recorded.Deleted {
		if live := w.stored(t, name); live != nil && live.GetDeletionTimestamp() == nil {
			t.Errorf("%s was not deleted", name)
		}
	}
	for _, name := range recorded.LeftBehind {
		if w.stored(t, name) == nil {
			t.Errorf("%s was deleted, which KKP leaves", name)
		}
	}
}

func TestScenarioTextsThatWeKnowByDigest(t *testing.T) {
	recordedPath(t, "opa-mla")
	t.Run("schemas come from KKP's files", schemasComeFromKKPsFiles)
	t.Run("agent configurations", agentConfigurationsAreChecked)
}

func schemasComeFromKKPsFiles(t *testing.T) {
	const crd = "CustomResourceDefinition applicationinstallations.apps.kubermatic.k8c.io"
	w := newRecordedWorld(t, "opa-mla", "")
	w.options.Objects = []string{plan.CustomResourceDefinition.Name}
	recorded := slices.DeleteFunc(recording(t, "opa-mla", "opa-mla/objects.yaml"), func(o *object) bool {
		return o.GetKind() != plan.CustomResourceDefinition.Name
	})
	wantStandIns := func(outcome *report.Cluster, count int) {
		t.Helper()
		if warnings := warningsOf(outcome, "SchemaOmitted"); len(warnings) != count {
			t.Errorf("%d CRDs are said to lack their schema, want %d", len(warnings), count)
		}
	}
	wantStandIns(w.repair(t), 14)
	wantStandIns(w.wantQuiet(t), 14)

	// The directory has the application CRD of three releases.
	w.options.KKP.CRDDir = t.TempDir()
	for _, file := range []string{"versions/v2.29.10.yaml", "versions/v2.30.6.yaml", "opa-mla/objects.yaml"} {
		must(t, os.Symlink(recordedPath(t, file), filepath.Join(w.options.KKP.CRDDir, strings.ReplaceAll(file, "/", "-"))))
	}
	wantStandIns(w.repair(t), 0)
	wantStandIns(w.wantQuiet(t), 0)
	w.wantAsRecorded(t, recorded)

	w.user.Patch(t, person, ref(crd), `[{op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/status}]`)
	without := *w.world
	without.options.KKP.CRDDir = ""
	if row := rowOf(t, without.wantQuiet(t, crd), crd); !strings.Contains(row.Message, "left to KKP") || row.Changes[0].Manager != person {
		t.Errorf("a changed schema is reported as %+v", row)
	}
	w.converge(t)
	w.wantAsRecorded(t, recorded)
}

func agentConfigurationsAreChecked(t *testing.T) {
	w := newRecordedWorld(t, "opa-mla", "")
	w.options.Objects = []string{"Namespace", "ConfigMap/mla-monitoring-agent", "Secret/mla-logging-agent"}
	w.install(t, slices.DeleteFunc(recording(t, "opa-mla", "opa-mla/objects.yaml"), func(o *object) bool {
		return o.GetKind() != plan.Namespace.Name && len(leftToKKP([]*object{o})) == 0
	}))
	config := func() string { return w.stored(t, monitoringConfig).Text("data", "agent.yaml") }
	edit := func(old, replacement string) {
		w.user.Patch(t, person, ref(monitoringConfig), fmt.Sprintf("{data: {agent.yaml: %q}}", strings.Replace(config(), old, replacement, 1)))
	}

	original := config()
	edit("/api/v1/push", "/elsewhere")
	w.converge(t)
	if config() != original {
		t.Error("the gateway's URL was not put back")
	}

	w.user.Patch(t, person, ref("ConfigMap mla-system/monitoring-scraping-shop"), `{data: {till.yaml: "- job_name: till"}}`)
	w.converge(t)
	if text := config(); !strings.Contains(text, "\n    - job_name: till\n") || !strings.Contains(text, "\n    - job_name: shop\n") {
		t.Errorf("the custom jobs are not both at the end of %q", text[len(text)-200:])
	}

	edit("job_name: kubernetes-pods", "job_name: mine")
	w.user.Patch(t, person, ref(loggingConfig), `{stringData: {config.alloy: "logging {}"}}`)
	outcome := w.wantQuiet(t, monitoringConfig, loggingConfig)
	for _, name := range []string{monitoringConfig, loggingConfig} {
		if row := rowOf(t, outcome, name); !strings.Contains(row.Message, "left to KKP") || row.Changes[0].Manager != person {
			t.Errorf("a changed configuration is reported as %+v", row)
		}
	}
}
