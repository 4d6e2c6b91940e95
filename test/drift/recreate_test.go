package drift_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

func TestRecreateRefusals(t *testing.T) {
	t.Parallel()
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	const binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app}, roleRef: {kind: Role, name: old}}"
	const protected = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, finalizers: [example.com/in-use-protection]}, immutable: true, data: {a: old}}"
	otherSelector := strings.ReplaceAll(deployment(""), "app: app", "app: other")
	for name, test := range map[string]struct {
		live, wanted string
		// verbs are the user's; by default all.
		verbs string
	}{
		"holds data":             {live: claim, wanted: strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1)},
		"protected while in use": {live: protected, wanted: strings.Replace(protected, "old", "new", 1)},
		"invalid but mutable":    {live: deployment(""), wanted: deployment("ports: [{containerPort: 99999}]")},
		"invalid and immutable":  {live: otherSelector, wanted: deployment("ports: [{containerPort: 99999}]")},
		"may not create":         {live: otherSelector, wanted: deployment(""), verbs: "get,list,patch,update,delete"},
		"may not grant the role": {live: binding, wanted: strings.Replace(binding, "Role, name: old", "ClusterRole, name: cluster-admin", 1), verbs: "get,list,create,patch,update,delete"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, test.wanted)
			s.create(person, test.live)
			if test.verbs != "" {
				s.config = s.cluster.UserIn(t, s.namespace, testenv.Rule(test.verbs, "*", "*")).Config()
			}
			kind := testenv.Objects(t, test.live)[0].GetKind()
			before := s.get(kind, "app")
			s.options.Recreate = true
			if got := s.tryRepair(); got.Summary.InSync > 0 || got.Clusters[0].Objects[0].Message == "" {
				t.Errorf("want a refusal with its reason, got %s", asJSON(got))
			}
			if after := s.get(kind, "app"); after == nil || after.GetResourceVersion() != before.GetResourceVersion() {
				t.Errorf("the object was touched: %s", asJSON(after))
			}
		})
	}
}

func TestVolumeAttributesClassIsNeverRecreated(t *testing.T) {
	t.Parallel()
	const class = "{apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: fast}, driverName: old.example.com, parameters: {iops: '100'}}"
	s := newSubject(t, class)
	if !serves(s.cluster, "storage.k8s.io/v1", "VolumeAttributesClass") {
		t.Skip("this server has no VolumeAttributesClass")
	}
	s.repair()
	s.manifest, s.options.Recreate = strings.Replace(class, "old", "new", 1), true
	refused := s.tryRepair()
	s.wantDrift(refused, ".driverName")
	wantText(t, refused, "kubernetes.io/vac-protection")
	wantNoText(t, s.get("VolumeAttributesClass", "fast"), "deletionTimestamp")
}

// newFrozen has drift that only --recreate can repair.
func newFrozen(t *testing.T) (*subject, *testenv.Proxy) {
	t.Helper()
	s := newSubject(t, configMap("app", "a: wanted")+"immutable: true\n")
	s.create(person, configMap("app", "a: other")+"immutable: true\n")
	s.options.Recreate = true
	return s, s.proxied()
}

func isDeletion(r testenv.Request) bool { return r.Method == http.MethodDelete }

func TestRecreateOutlivesAnInterrupt(t *testing.T) {
	t.Parallel()
	s, proxy := newFrozen(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	proxy.Intercept(testenv.Before(func(testenv.Request) { interrupt() }).When(isDeletion))
	s.open().Repair(ctx, reconcilers.RepairOptions{})
	wantText(t, s.get("ConfigMap", "app"), `"a":"wanted"`)
}

func TestRecreateOutlivesALostAnswer(t *testing.T) {
	t.Parallel()
	s, proxy := newFrozen(t)
	proxy.Intercept(testenv.Hook(func(ctx context.Context, w http.ResponseWriter, r testenv.Request) bool {
		if err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Delete(ctx, "app", metav1.DeleteOptions{}); err != nil {
			t.Error(err)
		}
		return testenv.Drop()(ctx, w, r)
	}).When(isDeletion))
	s.repair()
}

func TestRecreateTellsOfADeletionThatNeverArrived(t *testing.T) {
	t.Parallel()
	s, proxy := newFrozen(t)
	proxy.Intercept(testenv.Drop().When(isDeletion))
	wantText(t, s.tryRepair(), "cannot reach")
	wantText(t, s.get("ConfigMap", "app"), `"a":"other"`)
}
