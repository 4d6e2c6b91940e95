package crit_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

// expectStoredKeys wants each node to have exactly the keys in the cluster's Secrets.
func (b *bed) expectStoredKeys(names ...string) {
	b.T.Helper()
	stored := secrets(b.T, b.Management, b.Namespace)
	ft.Equal(b.T, "Secrets", append(slices.Clone(names), "demo-auth-proxy", "demo-ca", "demo-etcd", "demo-proxy", "demo-sa"), slices.Sorted(maps.Keys(stored)))
	for _, name := range names {
		want := map[string]string{"/var/lib/crit/config.yaml": b.document(name)}
		for secret, files := range map[string][2]string{
			"demo-ca": {"ca.crt", "ca.key"}, "demo-etcd": {"etcd/ca.crt", "etcd/ca.key"},
			"demo-proxy": {"front-proxy-ca.crt", "front-proxy-ca.key"}, "demo-sa": {"sa.pub", "sa.key"},
		} {
			want["/etc/kubernetes/pki/"+files[0]] = ft.Data(stored[secret], "tls.crt")
			want["/etc/kubernetes/pki/"+files[1]] = ft.Data(stored[secret], "tls.key")
		}
		ft.Equal(b.T, "the files of "+name, want, b.files(name))
		ft.Equal[any](b.T, "whether "+name+" is ready", true, ft.Field(b.Get(critConfig, name), "status.ready"))
	}
}

func TestTwoProcessesMakeOneSetOfCAs(t *testing.T) {
	b := newCluster(t, "v1beta2")
	b.addControlPlane("cp-0", "cp-1", "cp-2")
	// No key is stored until both have made their own, and each begins with four.
	var posts atomic.Int64
	both := make(chan struct{})
	release := sync.OnceFunc(func() { close(both) })
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		if posts.Add(1) == 8 {
			release()
		}
		<-both
	}).When(testenv.Request.Write))

	var processes errgroup.Group
	var printed [2][]byte
	for i := range printed {
		command := b.Command("reconcile", "--yes", "-o", "json", "-v=10")
		processes.Go(func() (err error) {
			defer release()
			if printed[i], err = command.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, printed[i])
			}
			return nil
		})
	}
	ft.Must(t, processes.Wait())
	lost := slices.DeleteFunc(b.ToManagement.Writes(), func(r testenv.Request) bool { return r.Status != http.StatusConflict })
	if len(lost) < 4 {
		t.Errorf("the processes did not race: only %d writes were refused", len(lost))
	}
	b.expectStoredKeys("cp-0", "cp-1", "cp-2")
	ft.ExpectHidden(t, string(printed[0])+string(printed[1]), ft.Data(b.Get("Secret", "demo-ca"), "tls.key"), ft.Data(b.Get("Secret", "cp-0"), "value"))
}

func TestKilledRepairMakesNoSecondCA(t *testing.T) {
	b := newCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	// No node is awaited there, which is no sign that one has joined.
	b.addOwnerAndConfig(b.poolGroup, "MachinePool", "empty", "", "{clusterName: demo, replicas: 0}", "WorkerConfiguration")
	first := map[string]*unstructured.Unstructured{}
	writes := b.RepairOneWriteAtATime(func() {
		stored := secrets(t, b.Management, b.Namespace)
		// Without a control-plane provider, Cluster API does this as soon as it can.
		if stored["demo-ca"] != nil && stored["demo-kubeconfig"] == nil {
			b.addKubeconfig()
		}
		maps.Copy(stored, first)
		first = stored
	})
	ft.Equal(t, "writes for five key pairs, the document, the data and the status", 8, writes)
	ft.Equal(t, "Secrets as they were first seen", first, secrets(t, b.Management, b.Namespace))
	b.delete("Secret", "demo-kubeconfig")
	b.expectStoredKeys("cp-0")
}

func TestLostCAIsNeverReplaced(t *testing.T) {
	const ready = "status: {ready: true, dataSecretName: cp-0}"
	for name, signOfUse := range map[string]func(*bed){
		"an initialized control plane": (*bed).initialize,
		"a kubeconfig":                 (*bed).addKubeconfig,
		"a ready config": func(b *bed) {
			b.addControlPlane("cp-0")
			b.Patch(critConfig, "cp-0", ready, "status")
		},
		"a ready config that lost its owner": func(b *bed) {
			b.addControlPlane("cp-0")
			b.Patch(critConfig, "cp-0", ready, "status")
			b.Patch(critConfig, "cp-0", "metadata: {ownerReferences: null}")
		},
		"a machine with data, whose config is gone": func(b *bed) {
			b.addControlPlane("cp-0")
			b.Patch("Machine", "cp-0", "spec: {bootstrap: {dataSecretName: cp-0}}")
			b.delete(critConfig, "cp-0")
		},
		"data whose status was never written": func(b *bed) {
			b.addControlPlane("cp-0")
			b.RepairUntilKilled(2)
		},
		"a worker that has joined": func(b *bed) {
			b.addWorker("w")
			b.Patch("Machine", "w", "status: {nodeRef: {name: a}}", "status")
		},
		"a worker's data": func(b *bed) {
			b.addWorker("w")
			b.Load(`{apiVersion: v1, kind: Secret, stringData: {value: a}, metadata: {name: w,
  ownerReferences: [{apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2, kind: CritConfig, name: w, uid: a, controller: true}]}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newCluster(t, "v1beta2")
			b.addKeys()
			signOfUse(b)
			b.delete("Secret", "demo-etcd")
			b.addControlPlane("cp-1")
			r := b.Repair()
			if !slices.Contains(ft.Warnings(r), "CAMissing") || !strings.Contains(strings.Join(ft.Errors(r), "\n"), "cp-1: CAMissing") {
				t.Errorf("no CAMissing in %q and %q", ft.Warnings(r), ft.Errors(r))
			}
			if slices.Contains(b.Writes(), "POST secrets") {
				t.Error("a Secret was created")
			}
		})
	}
}

func TestNodeNeedsOnlyWhatItGets(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.delete("Secret", "demo-auth-proxy")
	b.Patch("Secret", "demo-etcd", "data: {tls.key: null}")
	b.addControlPlane("cp-0")
	b.extendDocument("cp-0", "node: {kubeDir: /opt/k}\n")
	ft.Equal(t, "warnings", nil, ft.Warnings(b.Settle()))
	ft.Equal(t, "files", []string{
		"/opt/k/pki/ca.crt", "/opt/k/pki/ca.key", "/opt/k/pki/etcd/ca.crt", "/opt/k/pki/front-proxy-ca.crt", "/opt/k/pki/front-proxy-ca.key",
		"/opt/k/pki/sa.key", "/opt/k/pki/sa.pub", "/var/lib/crit/config.yaml",
	}, slices.Sorted(maps.Keys(b.files("cp-0"))))
	if b.Get("Secret", "demo-auth-proxy") != nil {
		t.Error("a running cluster got a new key")
	}

	b.Patch("Secret", "demo-ca", "data: {tls.key: null}")
	b.delete("Secret", "demo-sa")
	b.addWorker("worker-0")
	ft.Equal(t, "warnings, of which the worker has none", []string{"CAMissing"}, ft.Warnings(b.Settle()))
	ft.Equal(t, "the worker's files", 2, len(b.files("worker-0")))
}
