package envtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestClustersAreSeparateAndSurviveARestart(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster, err := sharedFleet.Add(ctx, ClusterOptions{ServiceCIDR: "10.240.16.0/20"})
	must(t, err)
	core := clientOf(cluster.User).CoreV1()
	service, err := core.Services("default").Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "dns"},
		Spec:       corev1.ServiceSpec{ClusterIP: "10.240.16.10", Ports: []corev1.ServicePort{{Port: 53}}},
	}, metav1.CreateOptions{})
	must(t, err)
	if _, err := clientOf(plainCluster(t).User).CoreV1().Services("default").Get(ctx, "dns", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("in another cluster: got %v, want NotFound", err)
	}

	before := serversIn(t, cluster.dir)
	must(t, cluster.Restart(ctx))
	if after := serversIn(t, cluster.dir); len(after) != 1 || after[0].pid == before[0].pid {
		t.Errorf("the server was %v and is %v", before, after)
	}
	again, err := core.Services("default").Get(ctx, "dns", metav1.GetOptions{})
	must(t, err)
	if again.UID != service.UID {
		t.Error("the Service was replaced")
	}

	must(t, cluster.Stop())
	wantError(t, cluster.Restart(ctx), "stopped")
	if servers := serversIn(t, cluster.dir); len(servers) > 0 {
		t.Errorf("still running after Stop: %v", servers)
	}
}

func TestServersListenOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	host, err := url.Parse(plainCluster(t).Config().Host)
	must(t, err)
	if _, ok := loopbackAddress(host.Host); !ok {
		t.Errorf("the server is at %s", host)
	}
	wantText(t, serversIn(t, plainCluster(t).dir)[0].args, "--bind-address="+host.Hostname())
	wantText(t, serversIn(t, filepath.Join(sharedFleet.Dir(), "etcd"))[0].args,
		"--listen-client-urls=http://"+host.Hostname(), "--listen-peer-urls=http://"+host.Hostname())
}

func TestAddedUserHasOnlyItsGroupsRights(t *testing.T) {
	t.Parallel()
	for group, allowed := range map[string]bool{"visitors": false, "system:masters": true} {
		user, err := plainCluster(t).AddUser("ada", group)
		must(t, err)
		if _, err := clientOf(user).CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{}); allowed && err != nil || !allowed && !apierrors.IsForbidden(err) {
			t.Errorf("in group %s: got %v", group, err)
		}
		if read(t, user.KubeconfigFile()) != string(user.Kubeconfig()) {
			t.Error("the file differs from Kubeconfig")
		}
	}
}

func TestControllersFinishADeletion(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster, err := sharedFleet.Add(ctx, ClusterOptions{Controllers: []string{"namespace"}})
	if errors.Is(err, ErrUnsupported) {
		t.Skip(err)
	}
	must(t, err)
	defer func() { must(t, cluster.Stop()) }()
	must(t, cluster.Restart(ctx)) // The controllers must come back too.
	namespaces := clientOf(cluster.User).CoreV1().Namespaces()
	_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "brief"}}, metav1.CreateOptions{})
	must(t, err)
	must(t, namespaces.Delete(ctx, "brief", metav1.DeleteOptions{}))
	must(t, retry(ctx, func(ctx context.Context) error {
		if _, err := namespaces.Get(ctx, "brief", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the namespace is not gone"), err)
		}
		return nil
	}))
}

func TestBadOptionsAreExplained(t *testing.T) {
	t.Parallel()
	plainCluster(t)
	for want, opts := range map[string]ClusterOptions{
		"already has a cluster named plain": {Name: "plain"},
		`cluster name "../up"`:              {Name: "../up"},
		"service range":                     {ServiceCIDR: "10.0.0.0"},
		"unknown flag: --no-such-flag":      {APIServerFlags: map[string]string{"no-such-flag": "1"}},
		"cannot be replaced":                {APIServerFlags: map[string]string{"--bind-address": "127.0.0.2"}},
	} {
		_, err := sharedFleet.Add(t.Context(), opts)
		wantError(t, err, want)
	}
	for want, opts := range map[string]Options{
		`unknown back end "k3s"`:              {Backend: "k3s"},
		`invalid Kubernetes version "latest"`: {KubernetesVersion: "latest"},
	} {
		_, err := Start(t.Context(), opts)
		wantError(t, err, want)
	}
	wantError(t, plainCluster(t).InstallCRDs(t.Context(), []byte("{kind: Secret, metadata: {name: s}}")), "plain", `Secret "s" is not a`)
}

func TestStopInterruptsAStartingCluster(t *testing.T) {
	t.Parallel()
	fleet, err := Start(t.Context(), Options{Backend: BackendEnvtest})
	must(t, err)
	result := make(chan error, 1)
	go func() {
		_, err := fleet.Add(context.WithoutCancel(t.Context()), ClusterOptions{})
		result <- err
	}()
	must(t, retry(t.Context(), func(context.Context) error {
		if servers := fmt.Sprint(serversIn(t, fleet.Dir())); !strings.Contains(servers, "kube-apiserver") {
			return errors.New("no API server yet")
		}
		return nil
	}))
	must(t, errors.Join(fleet.Stop(), fleet.Stop()))
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("Add returned %v, want a cancellation", err)
	}
	must(t, gone(t, fleet.Dir()))
	_, err = fleet.Add(t.Context(), ClusterOptions{})
	wantError(t, err, "stopped")
}

func TestLaunchTriesAgainOnlyForATakenPort(t *testing.T) {
	for lastWords, want := range map[string]int{"bind: address already in use": 2, "unknown flag": 1} {
		attempts := 0
		err := launch(t.Context(), t.TempDir(), "etcd", func(log io.Writer) error {
			if attempts++; attempts > 1 {
				return nil
			}
			fmt.Fprintln(log, lastWords)
			return errExited
		})
		if attempts != want || (err == nil) != (want == 2) {
			t.Errorf("after %q: %d attempts and error %v, want %d", lastWords, attempts, err, want)
		}
	}
}
