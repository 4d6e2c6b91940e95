package testenv_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestObjects(t *testing.T) {
	cluster := testenv.Server(t, "main")
	cluster.LoadCRDs(t, "testdata")
	ref := testenv.Ref{Kind: "Widget.example.com", Namespace: cluster.Namespace(t), Name: "w"}
	cluster.Create(t, "maker", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: `+ref.Namespace+`}, spec: {a: 1}, status: {ok: true}}`)
	cluster.Patch(t, "merger", ref, `{spec: {b: 2}}`)
	cluster.Patch(t, "adder", ref, `[{op: add, path: /spec/c, value: 3}]`)
	cluster.Apply(t, "applier", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: `+ref.Namespace+`}, spec: {d: 4}}`)

	widget := cluster.Get(t, ref)
	if ok, _, _ := unstructured.NestedBool(widget.Object, "status", "ok"); !ok {
		t.Error("the status was not written")
	}
	writers := map[string]bool{}
	for _, entry := range widget.GetManagedFields() {
		writers[entry.Manager+"/"+entry.Subresource] = true
	}
	if diff := cmp.Diff(map[string]bool{"maker/": true, "maker/status": true, "merger/": true, "adder/": true, "applier/": true}, writers); diff != "" {
		t.Error(diff)
	}
	cluster.Delete(t, ref)
	if cluster.Get(t, ref) != nil {
		t.Error("the object outlived Delete")
	}
}

func TestUserHasOnlyItsRules(t *testing.T) {
	cluster := testenv.Server(t, "main")
	namespace := cluster.Namespace(t)
	client := kubernetes.NewForConfigOrDie(cluster.UserIn(t, namespace, testenv.Rule("list", "", "secrets")).Config()).CoreV1()
	if _, err := client.Secrets(namespace).List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Error(err)
	}
	if _, err := client.Secrets("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing everywhere: got %v, want Forbidden", err)
	}
}

func proxied(t *testing.T) (*testenv.Proxy, kubernetes.Interface) {
	t.Helper()
	proxy := testenv.NewProxy(t, testenv.Server(t, "main").Config())
	config, err := clientcmd.BuildConfigFromFlags("", proxy.KubeconfigFile())
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	return proxy, kubernetes.NewForConfigOrDie(config)
}

func TestProxyRecordsAndStreams(t *testing.T) {
	proxy, client := proxied(t)
	ctx, secrets := t.Context(), client.CoreV1().Secrets(testenv.Server(t, "main").Namespace(t))
	events, err := secrets.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		t.Fatal(err)
	}
	secret, dryRun := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}}, []string{metav1.DryRunAll}
	_, dryErr := secrets.Create(ctx, secret, metav1.CreateOptions{DryRun: dryRun})
	_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	if err := errors.Join(dryErr, err, secrets.Delete(ctx, "s", metav1.DeleteOptions{DryRun: dryRun})); err != nil {
		t.Fatal(err)
	}
	if event := <-events.ResultChan(); event.Type != watch.Added {
		t.Errorf("got event %v, want Added", event)
	}
	if all := proxy.Requests(); len(all) != 4 || !all[0].Watch() || proxy.Connections() != 1 {
		t.Errorf("got %v on %d connections, want a watch and three more on one", all, proxy.Connections())
	}
	if writes := proxy.Writes(); len(writes) != 1 || writes[0].Status != http.StatusCreated || writes[0].ResponseBytes == 0 {
		t.Errorf("got writes %v, want one create", writes)
	}
	proxy.DropConnections()
	for range events.ResultChan() { //nolint:revive // The watch must end.
	}
}

func TestProxyFaults(t *testing.T) {
	for name, test := range map[string]struct {
		hook    testenv.Hook
		timeout time.Duration
		wanted  func(error) bool
	}{
		"refuse":     {testenv.Refuse(http.StatusForbidden), time.Minute, apierrors.IsForbidden},
		"throttle":   {testenv.Refuse(http.StatusTooManyRequests).Times(2), time.Minute, func(err error) bool { return err == nil }},
		"other path": {testenv.Hang().When(testenv.Request.Watch), time.Minute, func(err error) bool { return err == nil }},
		"hang":       {testenv.Hang(), 100 * time.Millisecond, func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }},
		"delay":      {testenv.Delay(time.Hour), 100 * time.Millisecond, func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }},
		"drop":       {testenv.Drop(), time.Minute, func(err error) bool { return err != nil && apierrors.ReasonForError(err) == "" }},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, client := proxied(t)
			proxy.Intercept(test.hook)
			ctx, cancel := context.WithTimeout(t.Context(), test.timeout)
			defer cancel()
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "fault-"}}
			if _, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); !test.wanted(err) {
				t.Errorf("unexpected result: %v", err)
			}
		})
	}
}
