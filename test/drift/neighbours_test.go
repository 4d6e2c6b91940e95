package drift_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func autoscalerOf(name string, least int) string {
	return fmt.Sprintf("---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: app}, spec: "+
		"{scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}, minReplicas: %d, maxReplicas: 20}}\n", name, least)
}

func TestReplicasUnderAnAutoscaler(t *testing.T) {
	t.Parallel()
	const autoscaler = "kube-controller-manager"
	unset := deployment("")
	six := strings.Replace(unset, "spec:\n", "spec:\n  replicas: 6\n", 1)
	for name, test := range map[string]struct {
		// live is made by somebody else. scaler, if set, scales to nine.
		live, scaler, manifest string
		want                   int
	}{
		"dropped as one is added":         {manifest: unset + autoscalerOf("app", 4), want: 6},
		"dropped under a live one":        {live: autoscalerOf("app", 4), manifest: unset, want: 6},
		"dropped after it has scaled":     {scaler: autoscaler, manifest: unset, want: 9},
		"dropped with none":               {manifest: unset, want: 1},
		"dropped beside another's":        {live: autoscalerOf("other", 4), manifest: unset, want: 1},
		"set, and scaled by it":           {live: autoscalerOf("app", 4), scaler: autoscaler, manifest: six, want: 9},
		"set, and scaled with none":       {scaler: autoscaler, manifest: six, want: 6},
		"set, and scaled by a person":     {live: autoscalerOf("app", 4), scaler: "kubectl", manifest: six, want: 6},
		"dropped, and scaled by a person": {live: autoscalerOf("app", 4), scaler: "kubectl", manifest: unset, want: 9},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, six)
			s.repair()
			s.create(controller, test.live)
			if test.scaler != "" {
				s.cluster.Patch(t, test.scaler, s.ref("Deployment", "app"), "spec: {replicas: 9}", "scale")
			}
			s.manifest = test.manifest
			if test.scaler == "kubectl" && test.want != 9 {
				wantText(t, s.diff(), `"manager":"kubectl","subresource":"scale"`)
			}
			s.repair()
			wantText(t, s.get("Deployment", "app"), fmt.Sprintf(`"replicas":%d,`, test.want))
		})
	}
}

func TestGrownClaimBlocksNoRepair(t *testing.T) {
	t.Parallel()
	const size = ".spec.resources.requests.storage"
	for grower, stillDrifted := range map[string][]string{controller: nil, person: {size}} {
		s := newSubject(t, "")
		s.cluster.Create(t, controller, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "+s.namespace+"}, provisioner: a, allowVolumeExpansion: true}")
		s.manifest = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {backup: nightly}}, spec: " +
			"{accessModes: [ReadWriteOnce], storageClassName: " + s.namespace + ", resources: {requests: {storage: 5Gi}}}}"
		s.repair()
		s.cluster.Patch(t, controller, s.ref("PersistentVolumeClaim", "data"), "status: {phase: Bound, capacity: {storage: 5Gi}}", "status")
		s.patch(grower, "PersistentVolumeClaim", "data", "spec: {resources: {requests: {storage: 8Gi}}}")
		s.patch(person, "PersistentVolumeClaim", "data", "metadata: {labels: null}")

		s.wantDrift(s.diff(), append(stillDrifted, ".metadata.labels.backup")...)
		s.tryRepair()
		s.wantDrift(s.diff(), stillDrifted...)
		wantText(t, s.get("PersistentVolumeClaim", "data"), "nightly", `"storage":"8Gi"`)
	}
}

func TestWhatAPersonAddedHarmlesslyIsANote(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: ''}}")
	s.repair()
	s.patch(controller, "Secret", "app", "metadata: {labels: {theirs: a}}")
	s.patch(person, "Secret", "app", "{metadata: {labels: {team: a}}, stringData: {password: hunter2hunter2}}")
	notes := s.repair().Clusters[0].Warnings
	wantText(t, notes, "AddedByHand", ".metadata.labels.team (by kubectl-edit)", "FilledByHand", ".data.password")
	wantNoText(t, notes, "theirs", "hunter2")
	wantText(t, s.get("Secret", "app").GetLabels(), "team")
}

func TestPlanSaysWhenPodsRestart(t *testing.T) {
	t.Parallel()
	for patch, effect := range map[string]string{
		"spec: {template: {metadata: {annotations: {a: b}}}}": "restarts its Pods",
		"spec: {minReadySeconds: 5}":                          "",
	} {
		s := newSubject(t, deployment(""))
		s.repair()
		s.patch(person, "Deployment", "app", patch)
		if got := s.diff().Clusters[0].Objects[0]; got.Action == "" || got.Effect != effect {
			t.Errorf("after %s: got %s, want the effect %q", patch, asJSON(got), effect)
		}
	}
}

func TestRecreatedStatefulSetKeepsItsPods(t *testing.T) {
	t.Parallel()
	cluster := controlledCluster(t)
	set := func(serviceName, label string) string {
		return strings.NewReplacer("Deployment", "StatefulSet", "spec:\n  selector", "spec:\n  serviceName: "+serviceName+"\n  selector", "{app: app}", label).Replace(deployment(""))
	}
	s := &subject{t: t, cluster: cluster, namespace: cluster.Namespace(t), config: cluster.Config(), manifest: set("old", "{app: app}")}
	s.options.Recreate = true
	s.repair()
	podOfTheSet := func() (uid string) {
		testenv.Eventually(t, func() error {
			pod, owner := s.get("Pod", "app-0"), s.get("StatefulSet", "app")
			if pod == nil || !metav1.IsControlledBy(pod, owner) || owner.Object["status"].(map[string]any)["observedGeneration"] == nil {
				return errors.New("the StatefulSet has no Pod yet")
			}
			uid = string(pod.GetUID())
			return nil
		})
		return uid
	}
	first := podOfTheSet()

	s.manifest = set("new", "{app: app}")
	wantNoText(t, s.repair(), "its Pods")
	if podOfTheSet() != first {
		t.Error("the Pod was replaced")
	}
	// Under another selector, an orphan would hold the Pod's name for ever.
	s.manifest = set("new", "{app: other}")
	wantText(t, s.repair(), "deletes its Pods")
	if podOfTheSet() == first {
		t.Error("the Pod is still that of the former selector")
	}
}

func TestObjectThatAFinalizerHoldsIsNotCalledDeleted(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("stays", "a: b")+configMap("held", "a: b"))
	s.applySet, s.options.Prune = "set", true
	s.repair()
	s.patch(controller, "ConfigMap", "held", "metadata: {finalizers: [example.com/hold]}")
	s.manifest = configMap("stays", "a: b")
	for _, got := range []*report.Report{s.tryRepair(), s.diff()} {
		s.wantDrift(got, "Unwanted ConfigMap held")
		wantText(t, got, "waits for the finalizer example.com/hold", `"repaired":0`)
	}
	s.patch(controller, "ConfigMap", "held", "metadata: {finalizers: null}")
	s.wantDrift(s.diff())
}
