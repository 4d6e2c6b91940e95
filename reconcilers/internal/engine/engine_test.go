package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// planning is a reconciler that a test writes in place.
type planning func(context.Context, plan.Reader) ([]plan.Plan, error)

func (planning) Name() string { return "test" }

func (f planning) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return f(ctx, read)
}

func fixed(plans ...plan.Plan) planning {
	return func(context.Context, plan.Reader) ([]plan.Plan, error) { return plans, nil }
}

// A bed is an engine, and a namespace of its own on a real server.
type bed struct {
	*Engine
	t         *testing.T
	cluster   *testenv.Cluster
	proxy     *testenv.Proxy
	namespace string
	hooks     []Hook
}

func newBed(t *testing.T) *bed {
	t.Parallel()
	cluster := testenv.Server(t, "engine")
	return &bed{
		Engine: &Engine{Timeout: time.Minute, Parallelism: 4, Now: time.Now},
		t:      t, cluster: cluster, proxy: testenv.NewProxy(t, cluster.Config()), namespace: cluster.Namespace(t),
	}
}

func (b *bed) repair(reconcilers ...plan.Reconciler) Outcome {
	b.t.Helper()
	pool, err := kube.NewPool(b.proxy.Config(), kube.Limits{Requests: 4, Connect: time.Minute})
	if err != nil {
		b.t.Fatal(err)
	}
	defer pool.Close()
	b.Reconcilers = func(*plan.Cluster) []plan.Reconciler { return reconcilers }
	cluster := &plan.Cluster{Routes: map[plan.Server]*plan.Route{plan.User: nil}}
	return b.Run(b.t.Context(), Destination{Cluster: cluster, Pool: pool}, Request{Mode: Repair, Hooks: b.hooks})
}

func (b *bed) configMap(name string, body plan.Body) plan.Object {
	return plan.Object{Ref: plan.ConfigMap.On(plan.User, b.namespace, name), Want: plan.Fixed(body)}
}

func planOf(name string, objects ...plan.Object) plan.Plan {
	return plan.Plan{Source: &report.Source{Name: name}, Stages: []plan.Stage{{Objects: objects}}}
}

// want expects one line for each error and each row, and each to start as given.
func (b *bed) want(outcome Outcome, starts ...string) {
	b.t.Helper()
	var lines []string
	for _, note := range outcome.Errors {
		lines = append(lines, note.Source+": "+note.Message)
	}
	for _, row := range outcome.Objects {
		lines = append(lines, fmt.Sprint(row.Source, "/", row.Name, " ", row.State, " ", row.Action, " ", row.Message))
	}
	if !slices.EqualFunc(lines, starts, strings.HasPrefix) {
		b.t.Errorf("got %q, want %q", lines, starts)
	}
}

func TestEachPlanFailsByItself(t *testing.T) {
	b := newBed(t)
	broken := planOf("broken", b.configMap("never", nil))
	broken.Err = errors.New("it does not parse")
	overtaken := planOf("overtaken", b.configMap("held", nil))
	overtaken.Verify = func(context.Context, plan.Reader) error { return errors.New("it cannot be read again") }
	b.want(b.repair(fixed(broken, overtaken, planOf("sound", b.configMap("made", nil)))),
		"broken: it does not parse", "overtaken/held Error  it cannot be read again", "sound/made InSync Create")
	if writes := b.proxy.Writes(); len(writes) != 1 {
		t.Errorf("want one write, got %v", writes)
	}
}

func TestAPanicIsAnErrorOfItsOwn(t *testing.T) {
	b := newBed(t)
	var unset map[string]bool
	faulty := b.configMap("faulty", nil)
	faulty.Want = func(*plan.Live, plan.Minter) (plan.Body, error) { panic("hunter2") }
	outcome := b.repair(
		planning(func(context.Context, plan.Reader) ([]plan.Plan, error) { unset["a"] = true; return nil, nil }),
		planning(func(context.Context, plan.Reader) ([]plan.Plan, error) {
			var reads parallel.WaitGroup
			reads.Go(func() { panic(1) })
			reads.Wait()
			return nil, nil
		}),
		fixed(planOf("next", faulty, b.configMap("made", nil))),
	)
	b.want(outcome, ": internal error, please report it: assignment to entry in nil map in engine.TestAPanic",
		": internal error, please report it: a panic with a int in engine.TestAPanic",
		"next/faulty Error  internal error, please report it: a panic with a string", "next/made InSync Create")
}

func TestReconcilersThatWaitForEachOtherEndWithThePass(t *testing.T) {
	t.Parallel()
	loading := make(chan struct{})
	first := planning(func(_ context.Context, read plan.Reader) ([]plan.Plan, error) {
		<-loading
		read.Recall("shared", func() any { return nil })
		return nil, nil
	})
	never := make(chan struct{})
	defer close(never)
	second := planning(func(_ context.Context, read plan.Reader) ([]plan.Plan, error) {
		read.Recall("shared", func() any {
			close(loading)
			read.WantedBy(plan.ConfigMap.On(plan.User, "shop", "web"))
			<-never
			return "late"
		})
		return nil, nil
	})
	e := &Engine{Timeout: time.Millisecond, Now: time.Now, Reconcilers: func(*plan.Cluster) []plan.Reconciler { return []plan.Reconciler{first, second} }}
	memory := &Memory{}
	outcome := e.Run(t.Context(), Destination{Cluster: &plan.Cluster{}}, Request{Memory: memory})
	if len(outcome.Errors) == 0 || !strings.Contains(outcome.Errors[0].Message, "has not finished: the cluster's time limit of 1ms is over") {
		t.Errorf("got %v, want the time limit as the error", outcome.Errors)
	}
	if got := memory.recall("shared", func() any { return "anew" }); got != "anew" {
		t.Errorf("the next pass gets %v", got)
	}
}

// notingHook is a hook that notes what it is told, and refuses to let one object be written.
type notingHook struct {
	mu    sync.Mutex
	lines []string
}

func (d *notingHook) note(when string, w Write) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprint(when, " ", w.Verb, " ", w.ID.Name, ": ", w.Before.Text("data", "a"), ">", w.After.Text("data", "a"), " ", w.Err != nil))
}

func (d *notingHook) Before(_ context.Context, w Write) error {
	if w.ID.Name == "refused" {
		return errors.New("the hook says no")
	}
	d.note("before", w)
	return nil
}

func (d *notingHook) After(_ context.Context, w Write) { d.note("after", w) }

func TestHooksSurroundEachWriteOfAFailedRecreation(t *testing.T) {
	b := newBed(t)
	frozen := func(value string) plan.Object {
		return b.configMap("frozen", plan.Body{"immutable": true, "data": plan.Body{"a": value}})
	}
	b.repair(fixed(planOf("set", frozen("old"))))
	hook := &notingHook{}
	b.hooks, b.Judge.Recreate = []Hook{hook}, true
	b.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return r.Write() && r.Method != http.MethodDelete }))

	b.want(b.repair(fixed(planOf("set", frozen("new"), b.configMap("refused", nil)))),
		"set/frozen Error Delete it was deleted but not created again", "set/refused Error  the hook says no")
	want := []string{"before Delete frozen: old> false", "after Delete frozen: old> false", "before Create frozen: > false", "after Create frozen: > true"}
	if !slices.Equal(hook.lines, want) {
		t.Errorf("got %q, want %q", hook.lines, want)
	}
}

func TestCreationWaitsOnlyForACRDThatWillBeServed(t *testing.T) {
	b := newBed(t)
	kind := plan.Kind{APIVersion: b.namespace + ".example.com/v1", Name: "Slow", Resource: "slows"}
	slow := plan.Object{Ref: kind.On(plan.User, "", "one"), Want: plan.Fixed(nil)}
	definition := func(served bool) plan.Object {
		version := plan.Body{"name": "v1", "served": served, "storage": true, "schema": plan.Body{"openAPIV3Schema": plan.Body{"type": "object"}}}
		return plan.Object{Ref: kinds.DefinitionOf(slow.Ref), Want: plan.Fixed(plan.Body{"spec": plan.Body{
			"group": kind.Group(), "scope": "Cluster", "names": plan.Body{"kind": kind.Name, "plural": kind.Resource}, "versions": []any{version},
		}})}
	}
	repair := func(served bool) Outcome {
		return b.repair(fixed(plan.Plan{Stages: []plan.Stage{{Objects: []plan.Object{definition(served)}}, {Objects: []plan.Object{slow}}}}))
	}
	if got := repair(false).Objects[1]; !strings.Contains(got.Message, plan.ErrNoAPI.Error()) {
		t.Errorf("for a version that is not served, got %+v", got)
	}
	b.proxy.Intercept(testenv.NoSuchAPI().Times(6).When(func(r testenv.Request) bool { return r.Write() && strings.HasSuffix(r.Path, "/one") }))
	if got := repair(true).Objects[1]; !got.Repaired {
		t.Errorf("for a CRD that is slow to be served, got %+v", got)
	}
}
