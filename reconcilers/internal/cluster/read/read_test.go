package read

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func poolFor(t *testing.T, config *rest.Config) *kube.Pool {
	t.Helper()
	pool, err := kube.NewPool(config, kube.Limits{Requests: 8, Connect: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

// serverIn returns the pool's entry, in a session of its own.
func serverIn(t *testing.T, pool *kube.Pool, shared *Session) *Server {
	t.Helper()
	session := NewSession(pool, shared)
	t.Cleanup(session.Close)
	server := session.At(nil)
	server.Reuse.Store(true)
	return server
}

// expiring is a context whose deadline passes when the test says so.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestOneClustersDeadlineFailsNoSharedRead(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Server(t, "main").Config())
	pool := poolFor(t, proxy.Config())
	shared := serverIn(t, pool, nil).session
	query := plan.Query{Kind: plan.Namespace}

	ctx, expire := context.WithCancel(t.Context())
	waiter, meanwhile := serverIn(t, pool, shared), make(chan error)
	proxy.Intercept(testenv.Before(func(testenv.Request) {
		go func() {
			_, err := waiter.List(t.Context(), query)
			meanwhile <- err
		}()
		expire()
	}).Or(testenv.Hang()).Times(1))
	if _, err := serverIn(t, pool, shared).List(expiring{ctx}, query); err == nil {
		t.Fatal("the first cluster outlived its deadline")
	}

	if err := <-meanwhile; err != nil {
		t.Errorf("a cluster that asked meanwhile: %v", err)
	}
	if _, err := serverIn(t, pool, shared).List(t.Context(), plan.Query{Kind: plan.ConfigMap}); err != nil {
		t.Errorf("a cluster that asked later for something else: %v", err)
	}
}

func TestAClusterWaitsForASharedReadOnlyUntilItsDeadline(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Server(t, "main").Config())
	pool := poolFor(t, proxy.Config())
	shared, query, asked := serverIn(t, pool, nil).session, plan.Query{Kind: plan.Namespace}, make(chan struct{})
	proxy.Intercept(testenv.Before(func(testenv.Request) { close(asked) }).Times(1).Or(testenv.Hang()))
	first := serverIn(t, pool, shared)
	go func() { _, _ = first.List(t.Context(), query) }()
	<-asked

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := serverIn(t, pool, shared).List(ctx, query); !strings.Contains(fmt.Sprint(err), "deadline exceeded") {
		t.Errorf("got %v", err)
	}
}

func TestAnExpiredListStartsAgain(t *testing.T) {
	cluster := testenv.Server(t, "main")
	namespace := cluster.Namespace(t)
	var names []kube.Name
	for i := range 7 {
		names = append(names, kube.Name{Namespace: namespace, Name: fmt.Sprint("sa-", i)})
		cluster.Create(t, "test", fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: sa-%d, namespace: %s}}", i, namespace))
	}
	continues := func(r testenv.Request) bool { return r.Query.Has("continue") }
	for name, hook := range map[string]func() testenv.Hook{
		"once":   func() testenv.Hook { return testenv.Refuse(http.StatusGone).At(1).When(continues) },
		"always": func() testenv.Hook { return testenv.Refuse(http.StatusGone).When(continues) },
	} {
		t.Run(name, func(t *testing.T) {
			proxy := testenv.NewProxy(t, cluster.Config())
			pool := poolFor(t, proxy.Config())
			query := plan.Query{Kind: plan.ServiceAccount, Namespace: namespace}

			proxy.Intercept(hook())
			listed := serverIn(t, pool, nil)
			listed.session.pageSize = 2
			objects, err := listed.List(t.Context(), query)
			if err != nil || !slices.EqualFunc(objects, names, func(object *plan.Live, name kube.Name) bool { return object.GetName() == name.Name }) {
				t.Errorf("the list gave %d objects and %v", len(objects), err)
			}

			proxy.Intercept(hook())
			loaded := serverIn(t, pool, nil)
			loaded.session.pageSize = 2
			loaded.Load(t.Context(), plan.ServiceAccount, names)
			proxy.Intercept(testenv.Refuse(http.StatusForbidden))
			for _, name := range names {
				if object, err := loaded.Get(t.Context(), plan.ServiceAccount, name); object == nil {
					t.Errorf("the batch lacks %s: %v", name.Name, err)
				}
			}
		})
	}
}

func TestClustersShareTheListsThatSeveralAskFor(t *testing.T) {
	cluster := testenv.Server(t, "main")
	namespace := cluster.Namespace(t)
	for name, finalizers := range map[string]string{"a": "[x/one, x/two]", "b": "[x/two, x/two]", "c": "[]"} {
		cluster.Create(t, "test", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s, finalizers: %s}}", name, namespace, finalizers))
	}
	proxy := testenv.NewProxy(t, cluster.Config())
	pool := poolFor(t, proxy.Config())
	shared := serverIn(t, pool, nil).session
	for name, want := range map[string]string{"x/one": "a", "x/two": "ab", "x/three": "", "": ""} {
		query := plan.Query{Kind: plan.ConfigMap, Namespace: namespace, Naming: plan.Naming{Field: "metadata.finalizers", Name: name}}
		objects, err := serverIn(t, pool, shared).List(t.Context(), query)
		var got []string
		for _, object := range objects {
			got = append(got, object.GetName())
		}
		if strings.Join(got, "") != want || err != nil {
			t.Errorf("%q is named by %q, want %q: %v", name, got, want, err)
		}
	}
	if requests := proxy.Requests(); len(requests) != 2 {
		t.Errorf("got %v, want the first cluster's list, and one for the others", requests)
	}
}

func TestAnyNumberOfNamingsCostOneList(t *testing.T) {
	cluster := testenv.Server(t, "main")
	namespace := cluster.Namespace(t)
	for name, metadata := range map[string]string{
		"a": "labels: {example.com/team: red}",
		"b": "labels: {example.com/team: red}, ownerReferences: [{apiVersion: v1, kind: Pod, name: one, uid: '1'}, {apiVersion: v1, kind: Pod, name: two, uid: '2'}]",
		"c": "labels: {example.com/team: blue}",
	} {
		cluster.Create(t, "test", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s, %s}}", name, namespace, metadata))
	}
	proxy := testenv.NewProxy(t, cluster.Config())
	pool := poolFor(t, proxy.Config())
	server := serverIn(t, pool, serverIn(t, pool, nil).session)
	red := plan.Naming{Field: "metadata.labels", Key: "example.com/team", Name: "red"}
	for want, query := range map[string]plan.Query{
		"ab": {Naming: red},
		"a":  {Naming: red, Limit: 1},
		"b":  {Naming: plan.Naming{Field: "metadata.ownerReferences.name", Name: "two"}},
		"c":  {Naming: plan.Naming{Field: "metadata.name", Name: "c"}},
	} {
		query.Kind, query.Namespace = plan.ConfigMap, namespace
		objects, err := server.List(t.Context(), query)
		var got []string
		for _, object := range objects {
			got = append(got, object.GetName())
		}
		if strings.Join(got, "") != want || err != nil {
			t.Errorf("%+v gives %q, want %q: %v", query.Naming, got, want, err)
		}
	}
	if requests := proxy.Requests(); len(requests) != 1 {
		t.Errorf("got %v, want one list", requests)
	}
}
