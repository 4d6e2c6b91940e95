package watch_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/kkpdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func userServer(t *testing.T) *testenv.Cluster {
	t.Helper()
	return testenv.ServerWith(t, envtest.ClusterOptions{Name: "user", ServiceCIDR: kkpdemo.ServiceCIDR})
}

// installation is shared by the tests, which run one after the other.
var installation *kkpdemo.Installation

// A site is the KKP installation, with a label for the clusters of one test.
type site struct {
	*testenv.Cluster
	user  *testenv.Cluster
	label string
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{Cluster: testenv.Server(t, "management"), user: userServer(t)}
	s.label = s.Namespace(t)
	if installation == nil {
		var err error
		if installation, err = kkpdemo.Install(t.Context(), s.Cluster.Cluster); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

var clusterCount atomic.Int32

func (s *site) addCluster(t *testing.T, kubeconfig []byte) string {
	t.Helper()
	name := fmt.Sprintf("watched%03d", clusterCount.Add(1))
	cluster := kkpdemo.Cluster{Name: name, Kubeconfig: kubeconfig, Labels: map[string]string{"test": s.label}}
	if err := installation.AddCluster(t.Context(), cluster); err != nil {
		t.Fatal(err)
	}
	return name
}

func (s *site) watch(t *testing.T, only ...string) *watcher {
	t.Helper()
	options := reconcilers.Options{Selector: "test=" + s.label, Only: only}
	return start(t, []reconcilers.Context{{Name: "master", Config: s.Config()}}, options, repairing).awaitReady(t)
}

func clusterRef(name string) testenv.Ref {
	return testenv.Ref{Kind: "Cluster.kubermatic.k8c.io", Name: name}
}

var (
	userKeys = testenv.Ref{Kind: "Secret", Namespace: "kube-system", Name: "usersshkeys"}
	coreDNS  = testenv.Ref{Kind: "Deployment", Namespace: "kube-system", Name: "coredns"}
)

func TestAKeyOnTheMasterReachesTheUserCluster(t *testing.T) {
	s := newSite(t)
	name := s.addCluster(t, s.user.Kubeconfig())
	w := s.watch(t)
	w.awaitState(t, name, report.ClusterInSync)

	key, err := kkpdemo.NewPublicKey("visitor")
	if err != nil {
		t.Fatal(err)
	}
	if err := installation.AddKey(t.Context(), "key-"+name, key, name); err != nil {
		t.Fatal(err)
	}
	awaitField(t, s.user, userKeys, base64.StdEncoding.EncodeToString(key), "data", "key-"+name)
	s.Patch(t, "dashboard", testenv.Ref{Kind: "UserSSHKey", Name: "key-" + name}, "spec: {clusters: []}")
	awaitField(t, s.user, userKeys, "<nil>", "data", "key-"+name)
	if events := append(w.find(report.EventError, ""), w.find(report.EventContested, "")...); len(events) > 0 {
		t.Errorf("events:\n%s", &w.journal)
	}
}

func TestAPauseIsFollowed(t *testing.T) {
	s := newSite(t)
	name := s.addCluster(t, s.user.Kubeconfig())
	w := s.watch(t)

	s.Patch(t, "kubectl-edit", clusterRef(name), "spec: {pause: true, pauseReason: surgery}")
	s.user.Delete(t, coreDNS)
	if paused := w.awaitState(t, name, report.ClusterSkipped); !strings.Contains(paused.Reason, "surgery") {
		t.Errorf("the reason is %q", paused.Reason)
	}
	if s.user.Get(t, coreDNS) != nil {
		t.Error("a paused cluster was repaired")
	}
	s.Patch(t, "kubectl-edit", clusterRef(name), "spec: {pause: false}")
	awaitField(t, s.user, coreDNS, "coredns", "metadata", "name")
}

func TestRotatedCredentialsAreFollowed(t *testing.T) {
	s := newSite(t)
	before, after := testenv.NewProxy(t, s.user.Config()), testenv.NewProxy(t, s.user.Config())
	name := s.addCluster(t, before.Kubeconfig())
	s.watch(t)

	secret := testenv.Ref{Kind: "Secret", Namespace: kkpdemo.Namespace(name), Name: "admin-kubeconfig"}
	s.Patch(t, "seed-controller-manager", secret, "data: {kubeconfig: "+base64.StdEncoding.EncodeToString(after.Kubeconfig())+"}")
	testenv.Eventually(t, func() error { return unless(len(after.Requests()) > 0, "the new kubeconfig is not used") })
	before.Intercept(testenv.Refuse(401))
	s.user.Delete(t, coreDNS)
	awaitField(t, s.user, coreDNS, "coredns", "metadata", "name")
}

func TestNothingIsLeftOfAClusterThatGoes(t *testing.T) {
	s := newSite(t)
	first := s.addCluster(t, s.user.Kubeconfig())
	proxy := testenv.NewProxy(t, s.user.Config())
	// The proxy's own connection is no leak of ours.
	warmUp := newScene(t, s.user)
	start(t, warmUp.through(proxy.Config()), warmUp.options, reconcilers.WatchOptions{}).awaitReady(t).stop()

	beforeWatch := goleak.IgnoreCurrent()
	config := s.Config()
	var open atomic.Int32
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		open.Add(1)
		return &countedConn{Conn: conn, open: &open}, nil
	}
	options := reconcilers.Options{Selector: "test=" + s.label, Only: []string{"kkp-ssh-keys"}}
	w := start(t, []reconcilers.Context{{Name: "master", Config: config}}, options, repairing).awaitReady(t)
	w.awaitState(t, first, report.ClusterInSync)

	beforeCluster := goleak.IgnoreCurrent()
	second := s.addCluster(t, proxy.Kubeconfig())
	w.awaitState(t, second, report.ClusterInSync)
	testenv.Eventually(t, func() error { return unless(proxy.OpenConnections() > 0, "the cluster has no connection") })
	s.Patch(t, "kubectl-edit", clusterRef(second), "metadata: {finalizers: null}")
	s.Delete(t, clusterRef(second))
	w.await(t, report.EventRemoved, second, 1)
	testenv.Eventually(t, func() error { return unless(proxy.OpenConnections() == 0, "a connection to the cluster is left") })
	testenv.Eventually(t, func() error { return goleak.Find(beforeCluster) })

	w.stop()
	testenv.Eventually(t, func() error { return unless(open.Load() == 0, "a connection to the master is left") })
	testenv.Eventually(t, func() error { return goleak.Find(beforeWatch) })
}

type countedConn struct {
	net.Conn
	open   *atomic.Int32
	closed atomic.Bool
}

func (c *countedConn) Close() error {
	if c.closed.CompareAndSwap(false, true) {
		c.open.Add(-1)
	}
	return c.Conn.Close()
}

func TestClustersOutliveTheirSeedsOutage(t *testing.T) {
	s := newSite(t)
	name := s.addCluster(t, s.user.Kubeconfig())
	proxy := testenv.NewProxy(t, s.Config())
	options := reconcilers.Options{Names: []string{name}}
	registry := prometheus.NewRegistry()
	watch := reconcilers.WatchOptions{Repair: true, Metrics: registry}
	w := start(t, []reconcilers.Context{{Name: "master", Config: proxy.Config()}}, options, watch).awaitReady(t)

	proxy.Intercept(testenv.Drop())
	proxy.DropConnections()
	w.awaitState(t, name, report.ClusterUnreachable)
	w.await(t, report.EventWarning, "", 1)
	awaitGauge(t, registry, "usercluster_fleet_warnings", 1)
	s.user.Delete(t, coreDNS)
	proxy.Intercept(nil)
	awaitGauge(t, registry, "usercluster_fleet_warnings", 0)
	awaitField(t, s.user, coreDNS, "coredns", "metadata", "name")
	if removed := w.find(report.EventRemoved, ""); len(removed) > 0 {
		t.Errorf("the cluster was dropped: %s", removed[0].Message)
	}
}

func TestASilentContextDelaysNoDiscovery(t *testing.T) {
	s := newSite(t)
	s.addCluster(t, s.user.Kubeconfig())
	silent := testenv.NewProxy(t, s.user.Config())
	silent.Intercept(testenv.Drop())
	contexts := []reconcilers.Context{{Name: "master", Config: s.Config()}, {Name: "silent", Config: silent.Config()}}
	// A discovery that waited for it would outlast the test.
	options := reconcilers.Options{Selector: "test=" + s.label, Only: []string{"kkp-ssh-keys"}, ConnectTimeout: time.Hour, Timeout: time.Hour}
	registry := prometheus.NewRegistry()
	w := start(t, contexts, options, reconcilers.WatchOptions{Repair: true, Metrics: registry}).awaitReady(t)
	awaitGauge(t, registry, "usercluster_fleet_errors", 1)

	silent.Intercept(testenv.Hang())
	w.awaitState(t, s.addCluster(t, s.user.Kubeconfig()), report.ClusterInSync)

	silent.Intercept(nil)
	silent.DropConnections()
	awaitGauge(t, registry, "usercluster_fleet_errors", 0)
}
