package drift_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestObjectsInSyncAreOnlyRead(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment("resources: {limits: {cpu: 0.5}}")+configMap("ours", "a: b"))
	s.repair()
	s.create("kubectl-create", configMap("adopted", "a: b"))
	s.manifest += configMap("adopted", "a: b")
	proxy := s.proxied()
	s.repair()
	for _, request := range proxy.Requests() {
		if request.Method != http.MethodGet {
			t.Errorf("want only reads, got %s", request)
		}
	}
}

func TestDiffAndDryRunWriteNothing(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("changed", "a: b")+configMap("missing", ""))
	s.create(person, configMap("changed", "a: c"))
	proxy := s.proxied()
	got := s.diff()
	s.wantDrift(got, ".data.a", "Missing ConfigMap missing")
	if change := got.Clusters[0].Objects[0].Changes[0]; change.Manager != person || change.Time.IsZero() || change.Live != "c" || change.Desired != "b" {
		t.Errorf("got %+v, want who changed it, when and from what", change)
	}
	s.wantDrift(s.open().Repair(t.Context(), reconcilers.RepairOptions{DryRun: true}), ".data.a", "Missing ConfigMap missing")
	wantNoWrites(t, proxy)
}

// beforeFirstWrite runs a request of somebody else between our read and our write.
func beforeFirstWrite(s *subject, interfere func(context.Context) error) {
	s.proxied().Intercept(testenv.Before(func(testenv.Request) {
		if err := interfere(s.t.Context()); err != nil {
			s.t.Error(err)
		}
	}).Times(1).When(testenv.Request.Write))
}

func TestChangeBetweenReadAndWriteSurvives(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment(""))
	s.repair()
	s.patch(person, "Deployment", "app", "[{op: replace, path: /spec/template/spec/containers/0/image, value: other}]")
	beforeFirstWrite(s, func(ctx context.Context) error {
		patch := `{"spec": {"replicas": 7, "template": {"spec": {"containers": [{"name": "mesh", "image": "mesh:1"}]}}}}`
		_, err := s.cluster.Typed.AppsV1().Deployments(s.namespace).Patch(ctx, "app", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: controller})
		return err
	})
	s.repair()
	wantText(t, body(s.get("Deployment", "app")), `"replicas":7`, "mesh:1", "app:1")
}

func TestDeletionBetweenReadAndWriteEndsInAWholeObject(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b, c: d"))
	s.create(person, configMap("app", "a: x, c: d"))
	beforeFirstWrite(s, func(ctx context.Context) error {
		return s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Delete(ctx, "app", metav1.DeleteOptions{})
	})
	s.repair()
	wantText(t, s.get("ConfigMap", "app"), `"data":{"a":"b","c":"d"}`)
}

func TestFieldThatARepairWroteCanBeDropped(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b"))
	s.repair()
	s.manifest = configMap("app", "a: b, patched: c")
	s.repair()
	s.manifest = configMap("app", "a: b")
	s.wantDrift(s.diff(), ".data.patched")
	s.repair()
	wantNoText(t, body(s.get("ConfigMap", "app")), "patched")
}

func TestSeveralContexts(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b"))
	s.repair()
	other := testenv.ServerWith(t, envtest.ClusterOptions{Name: "other"})
	otherNamespace := other.Namespace(t)
	refusing := testenv.NewProxy(t, other.Config())
	refusing.Intercept(testenv.Refuse(http.StatusForbidden))
	fleet := s.open(
		reconcilers.Context{Name: "a", Config: s.config, Namespace: s.namespace},
		reconcilers.Context{Name: "b", Config: refusing.Config()},
		reconcilers.Context{Name: "c", Config: other.Config(), Namespace: otherNamespace},
	)
	wantStates := func(got *report.Report, want ...report.ClusterState) {
		t.Helper()
		for i, state := range want {
			if got.Clusters[i].State != state {
				t.Errorf("want %s, got %s", state, asJSON(got.Clusters[i]))
			}
		}
	}
	wantStates(fleet.Check(t.Context(), nil), report.ClusterInSync, report.ClusterError, report.ClusterDrifted)
	wantStates(fleet.Repair(t.Context(), reconcilers.RepairOptions{}), report.ClusterInSync, report.ClusterError, report.ClusterInSync)
	if other.Get(t, testenv.Ref{Kind: "ConfigMap", Namespace: otherNamespace, Name: "app"}) == nil {
		t.Error("the object is not in its context's namespace")
	}
}

func TestRepairStartsTheRecordOfWriters(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b"))
	s.create(controller, configMap("app", ""))
	s.patch(person, "ConfigMap", "app", "data: {unrecorded: x}")
	got := s.diff()
	s.wantDrift(got, ".data.a")
	wantText(t, got.Clusters[0].Warnings, "Untracked", ".data.unrecorded")

	s.repair()
	s.patch(person, "ConfigMap", "app", "data: {recorded: x}")
	s.wantDrift(s.diff(), ".data.recorded")
}

func TestCreationBetweenReadAndWriteSurvives(t *testing.T) {
	t.Parallel()
	s := newSubject(t, configMap("app", "a: b"))
	beforeFirstWrite(s, func(ctx context.Context) error {
		theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Data: map[string]string{"a": "x", "theirs": "y"}}
		_, err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Create(ctx, theirs, metav1.CreateOptions{FieldManager: controller})
		return err
	})
	s.repair()
	wantText(t, s.get("ConfigMap", "app"), `"data":{"a":"b","theirs":"y"}`)
}

func TestControllersItemsSurviveWithoutAPublishedSchema(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: app}, spec: {tags: [ours]}}")
	s.cluster.LoadCRDs(t, "testdata/gadgets.yaml")
	s.repair()
	s.patch(controller, "Gadget", "app", "spec: {tags: [ours, theirs]}")
	proxy := s.proxied()
	proxy.Intercept(testenv.Refuse(http.StatusNotFound).When(func(r testenv.Request) bool { return strings.HasPrefix(r.Path, "/openapi") }))
	s.wantDrift(s.diff())

	proxy.Intercept(testenv.Refuse(http.StatusBadRequest).When(func(r testenv.Request) bool { return !strings.HasPrefix(r.Path, "/apis/example.com") }))
	wantText(t, s.tryRepair(), "reading the schema of Gadget")
	wantNoWrites(t, proxy)
}

func TestScalingToZeroIsHeld(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment(""))
	s.repair()
	s.cluster.Patch(t, "kubectl", s.ref("Deployment", "app"), "spec: {replicas: 0}", "scale")
	held := s.tryRepair()
	s.wantDrift(held, ".spec.replicas")
	wantText(t, held, `"reason":"controller-write"`)
	s.options.Ignore = []string{"Deployment:.spec.replicas"}
	s.wantDrift(s.diff())

	s.options.Ignore, s.options.Allow = nil, []string{"controller-write"}
	s.create(controller, autoscalerOf("app", 3))
	s.repair()
	wantText(t, s.get("Deployment", "app"), `"replicas":3,`)
}
