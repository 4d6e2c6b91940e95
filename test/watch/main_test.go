// Package watch_test runs watch mode against real API servers.
package watch_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A journal collects events. It is safe for concurrent use.
type journal struct {
	mu     sync.Mutex
	events []report.Event
}

func (j *journal) add(events ...report.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, events...)
}

// find returns the events of a type, about a cluster or an object with that
// name if one is given.
func (j *journal) find(kind report.EventType, name string) []report.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.events), func(e report.Event) bool {
		return e.Type != kind || name != "" && e.Cluster != name && (e.Object == nil || e.Object.Name != name)
	})
}

// await returns the nth such event, counted from 1.
func (j *journal) await(t *testing.T, kind report.EventType, name string, n int) report.Event {
	t.Helper()
	testenv.Eventually(t, func() error {
		if found := j.find(kind, name); len(found) < n {
			return fmt.Errorf("%d %s events about %q, want %d; all events:\n%s", len(found), kind, name, n, j)
		}
		return nil
	})
	return j.find(kind, name)[n-1]
}

func (j *journal) String() (text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.events {
		text += fmt.Sprintln(e.Type, e.Cluster, e.Object, e.Warning, e.Message)
	}
	return text
}

// A watcher is watch mode, running until the test ends.
type watcher struct {
	journal
	fleet    *reconcilers.Fleet
	ready    chan struct{}
	stop     func()
	clusters sync.Map
}

func start(t *testing.T, contexts []reconcilers.Context, options reconcilers.Options, watch reconcilers.WatchOptions) *watcher {
	t.Helper()
	fleet, err := reconcilers.Open(t.Context(), contexts, options)
	if err != nil {
		t.Fatal(err)
	}
	w := &watcher{fleet: fleet, ready: make(chan struct{})}
	watch.Ready = func() { close(w.ready) }
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- fleet.Watch(ctx, watch, func(update report.Update) {
			if update.Gone {
				w.clusters.Delete(update.Cluster.Name)
			} else if update.Cluster != nil {
				w.clusters.Store(update.Cluster.Name, update.Cluster)
			}
			w.add(update.Events...)
		})
	}()
	w.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Watch: %v", err)
		}
		fleet.Close()
	})
	t.Cleanup(w.stop)
	return w
}

func (w *watcher) awaitReady(t *testing.T) *watcher {
	t.Helper()
	testenv.Eventually(t, func() error {
		select {
		case <-w.ready:
			return nil
		default:
			return fmt.Errorf("not ready; events:\n%s", &w.journal)
		}
	})
	return w
}

func (w *watcher) awaitState(t *testing.T, name string, want report.ClusterState) (cluster *report.Cluster) {
	t.Helper()
	testenv.Eventually(t, func() error {
		latest, _ := w.clusters.Load(name)
		if cluster, _ = latest.(*report.Cluster); cluster == nil || cluster.State != want {
			return fmt.Errorf("cluster %s is not %s; events:\n%s", name, want, &w.journal)
		}
		return nil
	})
	return cluster
}

var repairing = reconcilers.WatchOptions{Repair: true}

// A scene is one ConfigMap, kept in shape in a namespace of its own.
type scene struct {
	*testenv.Cluster
	settings testenv.Ref
	file     string
	options  reconcilers.Options
}

const home = "home"

func configMap(name, mode string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {mode: %s}}\n", name, mode)
}

func newScene(t *testing.T, server *testenv.Cluster) *scene {
	t.Helper()
	s := &scene{
		Cluster:  server,
		settings: testenv.Ref{Kind: "ConfigMap", Namespace: server.Namespace(t), Name: "settings"},
		file:     filepath.Join(t.TempDir(), "app.yaml"),
	}
	s.options.Manifests = &reconcilers.Manifests{Files: []string{filepath.Dir(s.file)}}
	writeFile(t, s.file, configMap("settings", "wanted"))
	return s
}

func (s *scene) through(config *rest.Config) []reconcilers.Context {
	return []reconcilers.Context{{Name: home, Config: config, Namespace: s.settings.Namespace}}
}

func (s *scene) edit(t *testing.T, mode string) {
	t.Helper()
	s.Patch(t, "kubectl-edit", s.settings, "data: {mode: "+mode+"}")
}

func (s *scene) awaitMode(t *testing.T, want string) {
	t.Helper()
	awaitField(t, s.Cluster, s.settings, want, "data", "mode")
}

func field(t *testing.T, server *testenv.Cluster, ref testenv.Ref, path ...string) string {
	t.Helper()
	object := server.Get(t, ref)
	if object == nil {
		return "<absent>"
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return fmt.Sprint(value)
}

func awaitField(t *testing.T, server *testenv.Cluster, ref testenv.Ref, want string, path ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := field(t, server, ref, path...); got != want {
			return fmt.Errorf("%v has %v = %s, want %s", ref, path, got, want)
		}
		return nil
	})
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// awaitGauge waits for the sum of a gauge's series.
func awaitGauge(t *testing.T, registry *prometheus.Registry, name string, want float64) {
	t.Helper()
	testenv.Eventually(t, func() error {
		families, err := registry.Gather()
		var sum float64
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				if family.GetName() == name {
					sum += metric.GetGauge().GetValue()
				}
			}
		}
		return errors.Join(err, unless(sum == want, fmt.Sprintf("%s is %v, want %v", name, sum, want)))
	})
}
