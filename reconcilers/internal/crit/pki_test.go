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

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleettest"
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
	// No key is stored until both have made their own, and each has five.
	var posts atomic.Int64
	both := make(chan struct{})
	release := sync.OnceFunc(func() { close(both) })
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		if posts.Add(1) == 10 {
			release()
		}
		<-both
	}).When(testenv.Request.Write))

	var processes errgroup.Group
	for range 2 {
		command := b.Command("reconcile", "--yes")
		processes.Go(func() error {
			defer release()
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	ft.Must(t, processes.Wait())
	lost := slices.DeleteFunc(b.ToManagement.Writes(), func(r testenv.Request) bool { return r.Status != http.StatusConflict })
	if len(lost) < 5 {
		t.Errorf("the processes did not race: only %d writes were refused", len(lost))
	}
	b.expectStoredKeys("cp-0", "cp-1", "cp-2")
}

func TestKilledRepairMakesNoSecondCA(t *testing.T) {
	// Five key pairs, the document, the data and the status.
	const all = 8
	for writes := range all {
		t.Run(fmt.Sprint("after ", writes), func(t *testing.T) {
			b := newCluster(t, "v1beta2")
			b.addControlPlane("cp-0")
			if !b.RepairUntilKilled(writes) {
				t.Fatal("it ended by itself")
			}
			before := secrets(t, b.Management, b.Namespace)
			b.Settle()
			b.expectStoredKeys("cp-0")
			for name, secret := range before {
				ft.Equal(t, name, secret, b.Get("Secret", name))
			}
		})
	}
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
