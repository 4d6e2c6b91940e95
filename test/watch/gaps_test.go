package watch_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func unless(ok bool, failure string) error {
	if ok {
		return nil
	}
	return errors.New(failure)
}

func TestDriftAcrossARestartIsRepaired(t *testing.T) {
	s := newScene(t, testenv.NewServer(t, envtest.ClusterOptions{Name: "restarted"}))
	w := start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)

	if err := s.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.edit(t, "edited")
	s.awaitMode(t, "wanted")
	w.awaitState(t, home, report.ClusterInSync)
	if outage := w.await(t, report.EventError, home, 1); !strings.Contains(outage.Message, "cannot reach") {
		t.Errorf("the outage is told as %q", outage.Message)
	}
	s.edit(t, "again")
	s.awaitMode(t, "wanted")
}

func TestDriftWhileDisconnectedIsRepaired(t *testing.T) {
	s := newScene(t, userServer(t))
	proxy := testenv.NewProxy(t, s.Config())
	w := start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)

	proxy.Intercept(testenv.Drop())
	proxy.DropConnections()
	w.awaitState(t, home, report.ClusterUnreachable)
	s.edit(t, "edited")
	proxy.Intercept(nil)
	s.awaitMode(t, "wanted")
	w.await(t, report.EventResolved, home, 1)
}

func TestDriftBehindAnExpiredVersionIsRepaired(t *testing.T) {
	s := newScene(t, userServer(t))
	proxy := testenv.NewProxy(t, s.Config())
	// The first watch sees nothing, and then learns that it is too old to go on.
	expire := make(chan struct{})
	proxy.Intercept(testenv.Hook(func(ctx context.Context, w http.ResponseWriter, _ testenv.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusOK)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-expire:
			fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		case <-ctx.Done():
		}
		return true
	}).Times(1).When(testenv.Request.Watch))
	start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)

	s.edit(t, "edited")
	close(expire)
	s.awaitMode(t, "wanted")
	s.edit(t, "again")
	s.awaitMode(t, "wanted")
}

func TestWatchesThatEndAtOnceArePolled(t *testing.T) {
	s := newScene(t, userServer(t))
	proxy := testenv.NewProxy(t, s.Config())
	proxy.Intercept(testenv.Hook(func(context.Context, http.ResponseWriter, testenv.Request) bool { return true }).When(testenv.Request.Watch))
	w := start(t, s.through(proxy.Config()), s.options, repairing)

	if warning := w.await(t, report.EventWarning, home, 1).Warning; warning.ID != "Polling" {
		t.Errorf("warned of %+v", warning)
	}
	proxy.Intercept(nil)
	s.edit(t, "edited")
	s.awaitMode(t, "wanted")
}

const gadgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.watch.example.com}
spec:
  group: watch.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestObjectsReturnWithTheirCRD(t *testing.T) {
	s := newScene(t, userServer(t))
	install := func() {
		if err := s.InstallCRDs(t.Context(), []byte(gadgetCRD)); err != nil {
			t.Fatal(err)
		}
	}
	install()
	writeFile(t, s.file, "{apiVersion: watch.example.com/v1, kind: Gadget, metadata: {name: gadget}, spec: {size: small}}")
	w := start(t, s.through(s.Config()), s.options, repairing).awaitReady(t)

	crd := testenv.Ref{Kind: "CustomResourceDefinition", Name: "gadgets.watch.example.com"}
	s.Delete(t, crd)
	awaitField(t, s.Cluster, crd, "<absent>")
	w.awaitState(t, home, report.ClusterError)
	install()
	gadget := testenv.Ref{Kind: "Gadget", Namespace: s.settings.Namespace, Name: "gadget"}
	awaitField(t, s.Cluster, gadget, "small", "spec", "size")
	s.Patch(t, "kubectl-edit", gadget, "spec: {size: large}")
	awaitField(t, s.Cluster, gadget, "small", "spec", "size")
}

func TestHangingClustersDelayNoOtherAndRecover(t *testing.T) {
	s := newScene(t, userServer(t))
	hanging := testenv.NewProxy(t, s.Config())
	hanging.Intercept(testenv.Hang())
	contexts := s.through(s.Config())
	for i := range 3 {
		// These sort first, and outnumber the slots.
		contexts = append(contexts, reconcilers.Context{Name: "a" + strconv.Itoa(i), Config: hanging.Config(), Namespace: s.Namespace(t)})
	}
	// No pass over them ends while the test waits.
	s.options.Concurrency, s.options.ConnectTimeout, s.options.Timeout = 2, time.Hour, time.Hour
	w := start(t, contexts, s.options, repairing)

	s.awaitMode(t, "wanted")
	s.edit(t, "edited")
	s.awaitMode(t, "wanted")
	w.awaitState(t, "a0", report.ClusterPending)

	hanging.Intercept(nil)
	hanging.DropConnections()
	for i := range 3 {
		w.awaitState(t, "a"+strconv.Itoa(i), report.ClusterInSync)
	}
}

func TestASilentClusterIsReportedAndRecovers(t *testing.T) {
	s := newScene(t, userServer(t))
	proxy := testenv.NewProxy(t, s.Config())
	proxy.Intercept(testenv.Hang())
	s.options.ConnectTimeout = time.Second
	w := start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)

	if silent := w.awaitState(t, home, report.ClusterUnreachable); !strings.Contains(silent.Reason, "no answer") {
		t.Errorf("the reason is %q", silent.Reason)
	}
	proxy.Intercept(nil)
	s.awaitMode(t, "wanted")
}

func TestARivalIsNamedAndLeftAlone(t *testing.T) {
	s := newScene(t, userServer(t))
	writeFile(t, s.file, configMap("settings", "wanted")+"---\n"+configMap("peaceful", "wanted"))
	proxy := testenv.NewProxy(t, s.Config())
	w := start(t, s.through(proxy.Config()), s.options, repairing).awaitReady(t)
	proxy.Reset()

	configMaps := s.Typed.CoreV1().ConfigMaps(s.settings.Namespace)
	changes, err := configMaps.Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=settings"})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Stop()
	go func() {
		for range changes.ResultChan() {
			revert := []byte(`{"data":{"mode":"rival"}}`)
			_, _ = configMaps.Patch(t.Context(), "settings", types.MergePatchType, revert, metav1.PatchOptions{FieldManager: "rival-operator"})
		}
	}()

	first := w.await(t, report.EventContested, "settings", 1).Object
	if writes := proxy.Writes(); first.ContestedBy != "rival-operator" || len(writes) > 5 {
		t.Errorf("contested by %q after %d writes", first.ContestedBy, len(writes))
	}
	s.Delete(t, testenv.Ref{Kind: "ConfigMap", Namespace: s.settings.Namespace, Name: "peaceful"})
	w.await(t, report.EventRepaired, "peaceful", 2)

	before := len(w.find(report.EventRepaired, "settings"))
	second := w.await(t, report.EventContested, "settings", 2).Object
	if tries := len(w.find(report.EventRepaired, "settings")) - before; tries > 1 || !strings.HasSuffix(second.Message, "20s") {
		t.Errorf("after the backoff, %d repairs and then: %s", tries, second.Message)
	}
}
