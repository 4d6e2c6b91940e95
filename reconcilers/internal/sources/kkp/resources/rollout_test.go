package resources_test

import (
	"crypto/sha1"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
)

const (
	envoyConfig   = "ConfigMap kube-system/envoy-agent"
	envoyPods     = "DaemonSet kube-system/envoy-agent"
	controllerRef = "Deployment " + ownNamespace + "/" + api.ControllerDeployment
	tunnel        = "-tunneling-agent-ip=100.64.30.10"
)

// reportPods does for the controller's Deployment what kube-controller-manager would.
func (w *world) reportPods(t *testing.T, old, updated int) {
	t.Helper()
	w.seed.Patch(t, "kube-controller-manager", ref(controllerRef), fmt.Sprintf(
		"{status: {observedGeneration: %d, replicas: %d, updatedReplicas: %d, readyReplicas: 1, availableReplicas: 1}}",
		w.seed.Get(t, ref(controllerRef)).GetGeneration(), old+updated, updated), "status")
}

func (w *world) envoyText(t *testing.T) string {
	return w.stored(t, envoyConfig).Text("data", "envoy.yaml")
}

func (w *world) setEnvoyText(t *testing.T, manager, text string) {
	w.user.Patch(t, manager, ref(envoyConfig), fmt.Sprintf("{data: {envoy.yaml: %q}}", text))
}

// envoyPassOfKKP stores KKP's own bytes, and gives the pods the checksum of what is stored.
func (w *world) envoyPassOfKKP(t *testing.T, text string) {
	w.setEnvoyText(t, api.UserFieldManager, text)
	w.user.Patch(t, api.UserFieldManager, ref(envoyPods),
		fmt.Sprintf("{spec: {template: {metadata: {annotations: {checksum/config: '%x'}}}}}", sha1.Sum([]byte(text))))
}

func TestEnvoyRollsOnlyWhenItMust(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"*/envoy-agent"}
	w.runController(t, "v2.31.0", tunnel)
	w.converge(t)
	kkpsText := "# Spelt otherwise.\n" + w.envoyText(t)
	w.envoyPassOfKKP(t, kkpsText)

	rolls := func(t *testing.T, want int64, step func()) {
		t.Helper()
		before := w.user.Get(t, ref(envoyPods)).GetGeneration()
		step()
		if got := w.user.Get(t, ref(envoyPods)).GetGeneration() - before; got != want {
			t.Errorf("the agent was rolled %d times, want %d", got, want)
		}
	}
	wantChecksumOfText := func(t *testing.T) {
		t.Helper()
		if got, want := w.stored(t, envoyPods).Text(checksumPath...), fmt.Sprintf("%x", sha1.Sum([]byte(w.envoyText(t)))); got != want {
			t.Errorf("the checksum is %s, want %s", got, want)
		}
	}

	for name, damage := range map[string]func(t *testing.T){
		"a damaged text": func(t *testing.T) { w.setEnvoyText(t, person, "admin: {}") },
		"a deleted text": func(t *testing.T) { w.user.Delete(t, ref(envoyConfig)) },
	} {
		t.Run(name+" rolls nothing", func(t *testing.T) {
			rolls(t, 0, func() {
				damage(t)
				wantOutOfSync(t, w.check(t), envoyConfig)
				repaired := w.repair(t)
				if wantOutOfSync(t, repaired); len(warningsOf(repaired, "EnvoyNotRestarted")) != 1 {
					t.Errorf("the warnings %v do not tell of pods that started since", repaired.Warnings)
				}
				wantWarnings(t, w.wantQuiet(t), "EnvoyNotRestarted")
				w.envoyPassOfKKP(t, kkpsText)
				w.wantQuiet(t)
			})
		})
	}
	for name, checksum := range map[string]string{"a wrong checksum": "wrong", "an absent checksum": "null"} {
		t.Run(name+" is put right", func(t *testing.T) {
			w.user.Patch(t, person, ref(envoyPods), "{spec: {template: {metadata: {annotations: {checksum/config: "+checksum+"}}}}}")
			rolls(t, 1, func() { w.converge(t) })
			wantChecksumOfText(t)
		})
	}

	t.Run("new settings roll once", func(t *testing.T) {
		// This setting is in the text alone.
		w.runController(t, "v2.31.0", tunnel, "-kas-secure-port=7443")
		wantOutOfSync(t, w.check(t), envoyConfig, envoyPods)
		rolls(t, 1, func() { w.converge(t) })
		wantChecksumOfText(t)
		w.runController(t, "v2.31.0", tunnel)
		w.envoyPassOfKKP(t, kkpsText)
	})

	w.reportPods(t, 0, 1)
	t.Run("a controller that is ready gets the first turn", func(t *testing.T) {
		w.setEnvoyText(t, person, "admin: {}")
		var reads atomic.Int32
		w.proxy.Intercept(testenv.Before(func(testenv.Request) {
			patch := fmt.Appendf(nil, `{"data":{"envoy.yaml":%q}}`, kkpsText)
			if _, err := w.user.Typed.CoreV1().ConfigMaps(kubeSystem).Patch(t.Context(), "envoy-agent", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
				t.Error(err)
			}
		}).When(func(r testenv.Request) bool {
			return strings.HasSuffix(r.Path, "/configmaps/envoy-agent") && !r.DryRun() && reads.Add(1) == 2
		}))
		defer w.proxy.Intercept(nil)
		if wantOutOfSync(t, w.repair(t)); len(w.proxy.Writes()) > 0 {
			t.Errorf("it wrote %v", w.proxy.Writes())
		}
	})
	t.Run("but not for good", func(t *testing.T) {
		w.setEnvoyText(t, person, "admin: {}")
		rolls(t, 0, func() { w.converge(t) })
	})
}

// addReplicaSet gives the controller's present template one pod.
func (w *world) addReplicaSet(t *testing.T, revision string) {
	set := w.seed.Get(t, ref(controllerRef))
	set.SetKind("ReplicaSet")
	set.Object["metadata"] = map[string]any{"name": "revision-" + revision, "namespace": ownNamespace}
	set.SetLabels(map[string]string{"app": api.ControllerDeployment})
	set.SetAnnotations(map[string]string{"deployment.kubernetes.io/revision": revision})
	set.Object["status"] = map[string]any{"replicas": int64(1)}
	for _, field := range []string{"strategy", "revisionHistoryLimit", "progressDeadlineSeconds"} {
		delete(build.Child(set.Object, "spec"), field)
	}
	w.seed.CreateObjects(t, "kube-controller-manager", set)
}

func TestWritesForNewSettingsWaitForTheRollout(t *testing.T) {
	const (
		agent     = "Deployment kube-system/konnectivity-agent"
		localDNS  = "DaemonSet kube-system/node-local-dns"
		corefile  = "ConfigMap kube-system/node-local-dns"
		account   = "ServiceAccount kube-system/node-local-dns"
		newServer = "-konnectivity-server-host=new.example.com"
	)
	for _, told := range []bool{true, false} {
		t.Run(fmt.Sprint("ReplicaSets tell the old settings: ", told), func(t *testing.T) {
			w := newOwnWorld(t)
			w.options.Objects = []string{"Deployment/coredns", "Deployment/konnectivity-agent", "*/node-local-dns", "*/system:kubermatic:owners"}
			w.reportPods(t, 0, 1)
			w.converge(t)
			if told {
				w.addReplicaSet(t, "1")
			}
			before := w.user.Get(t, ref(agent))
			passOfOldController := func() {
				template, err := (&object{Object: map[string]any{"spec": before.Object["spec"]}}).MarshalJSON()
				must(t, err)
				w.user.Patch(t, api.UserFieldManager, ref(agent), string(template))
			}

			w.runController(t, "v2.31.0", newServer, "-node-local-dns-cache")
			for _, progress := range []func(){func() {}, func() { w.reportPods(t, 1, 0) }, func() { w.reportPods(t, 1, 1) }} {
				progress()
				// Neither of these depends on the settings, although CoreDNS's image does.
				w.user.Patch(t, person, ref(ownersGroup), addMallory)
				w.user.Patch(t, person, ref(coreDNS), "{spec: {replicas: 7}}")
				outcome := w.repair(t)
				wantOutOfSync(t, outcome, agent, localDNS, corefile, account)
				if row := rowOf(t, outcome, agent); !strings.Contains(row.Message, "rollout") || len(warningsOf(outcome, "ControllerRollingOut")) != 1 {
					t.Errorf("the hold is not explained: %q, %v", row.Message, outcome.Warnings)
				}
				passOfOldController()
			}

			w.reportPods(t, 0, 1)
			w.converge(t)
			wantWarnings(t, w.check(t), "ControllerRollingOut")
			if rolls := w.user.Get(t, ref(agent)).GetGeneration() - before.GetGeneration(); rolls != 1 {
				t.Errorf("the agent's template changed %d times, want once", rolls)
			}
		})
	}
}

func TestARolloutWithTheSameSettingsHoldsNothing(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"Deployment/coredns"}
	w.addReplicaSet(t, "1")
	w.seed.Patch(t, api.SeedFieldManager, ref(controllerRef), "{spec: {template: {metadata: {labels: {ca-bundle-configmap-revision: '2'}}}}}")
	w.addReplicaSet(t, "2")
	w.reportPods(t, 1, 1)
	w.converge(t)
	wantWarnings(t, w.check(t), "ControllerRollingOut")
}

// With every feature on, each stand-in for unknown settings is planned and compared.
func TestUnknownOldSettingsHoldOnlyWhatSomeSettingShapes(t *testing.T) {
	objects := ownObjects(t, append(slices.Clone(switches), "-cloud-provider-name=vsphere")...)
	objects[slices.Index(recordedNames(objects), controllerRef)].Object["status"] = map[string]any{"replicas": int64(2), "updatedReplicas": int64(1)}
	reconciler, read := inMemory(t, objects)
	plans, err := reconciler.Plans(t.Context(), nil, read)
	must(t, err)
	held := map[string]bool{}
	for _, stage := range stagesOf(plans) {
		for _, o := range stage.Objects {
			held[o.String()] = o.Hold(nil).Holds()
		}
	}
	for name, want := range map[string]bool{
		coreDNS: true, envoyConfig: true, "Namespace gatekeeper-system": true, "ConfigMap kube-public/cluster-info": true,
		ownersGroup: false, viewersRole: false, "ConfigMap kube-system/ca-bundle": false, "ClusterRole system:coredns": false,
	} {
		if got, planned := held[name]; got != want || !planned {
			t.Errorf("%s is held: %t, want %t", name, got, want)
		}
	}
}
