package resources_test

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources"
)

// memory is a plan.Reader over objects by name, for looking at plans alone.
type memory struct {
	// Source has the methods that the reconciler never calls.
	plan.View

	objects map[testenv.Ref]*plan.Live
}

func (m memory) at(ref plan.Ref) *plan.Live {
	return m.objects[testenv.Ref{Kind: ref.Kind.Name, Namespace: ref.Namespace, Name: ref.Name}]
}

type memoryReader struct{ memory }

func (m memory) Get(_ context.Context, kind plan.Kind, namespace, name string) (*plan.Live, error) {
	return m.at(kind.On(plan.User, namespace, name)), nil
}

func (m memory) List(_ context.Context, query plan.Query) ([]*plan.Live, error) {
	selector, err := labels.Parse(query.Labels)
	var found []*plan.Live
	for at, o := range m.objects {
		if at.Kind == query.Kind.Name && cmp.Or(query.Namespace, at.Namespace) == at.Namespace && cmp.Or(query.Name, at.Name) == at.Name &&
			selector.Matches(labels.Set(o.GetLabels())) {
			found = append(found, o)
		}
	}
	return found, err
}

func (m memoryReader) Get(_ context.Context, ref plan.Ref) (*plan.Live, error) {
	return m.at(ref), nil
}
func (m memoryReader) On(plan.Server) plan.View                { return m.memory }
func (memoryReader) Prefetch(context.Context, ...plan.Ref)     {}
func (memoryReader) PreloadPlans(context.Context, []plan.Plan) {}
func (memoryReader) Preload(context.Context, ...plan.Ref)      {}
func (memoryReader) Failed(string) bool                        { return false }
func (memoryReader) Now() time.Time                            { return time.Now() }
func (memoryReader) Selects(plan.Ref) bool                     { return true }
func (memoryReader) SelectsKind(plan.Kind) bool                { return true }
func (memoryReader) IsOnlyAmended(plan.Ref) bool               { return false }
func (memoryReader) WantedBy(plan.Ref) string                  { return "" }
func (memoryReader) Recall(_ any, load func() any) any         { return load() }
func (memoryReader) Mint() plan.Minter                         { return plan.Minter{} }

// inMemory returns the reconciler of the one Cluster among the objects.
func inMemory(t testing.TB, objects []*object) (resources.Reconciler, memoryReader) {
	t.Helper()
	read := memoryReader{memory{objects: map[testenv.Ref]*plan.Live{}}}
	target := api.Target{Installation: &api.Installation{Namespace: api.DefaultNamespace, Configuration: &api.Configuration{}, Seed: &api.Seed{}}}
	target.Seed.Name = "north"
	target.Configuration.Spec.Ingress.Domain = "kkp.example.com"
	for _, o := range objects {
		live := plan.NewLive(o.Object)
		if read.objects[ref(nameOf(o))] = live; o.GetKind() == api.ClusterKind.Name {
			var err error
			target.Cluster, err = api.DecodeCluster(live)
			must(t, err)
		}
	}
	return resources.Reconciler{Target: target}, read
}

func ownObjects(t testing.TB, args ...string) []*object {
	t.Helper()
	return testenv.Objects(t, ownInstallation(t)+ownController(t, api.V2_31.String(), args...))
}

func stagesOf(plans []plan.Plan) (stages []plan.Stage) {
	for _, p := range plans {
		stages = append(stages, p.Stages...)
	}
	return stages
}

// planned names the objects that a plan wants to exist, and to be gone whoever made them.
func planned(t *testing.T, objects []*object) (wanted, unwanted []string) {
	t.Helper()
	reconciler, read := inMemory(t, objects)
	plans, err := reconciler.Plans(t.Context(), nil, read)
	must(t, err)
	for _, stage := range stagesOf(plans) {
		for _, o := range stage.Objects {
			if o.Intent != plan.Absent {
				wanted = append(wanted, o.String())
			} else if o.Skip == nil {
				unwanted = append(unwanted, o.String())
			}
		}
	}
	return wanted, unwanted
}

// wantOf returns what is wanted of one object, in view of the others.
func wantOf(t *testing.T, objects []*object, name string) (*plan.Live, error) {
	t.Helper()
	reconciler, read := inMemory(t, objects)
	plans, err := reconciler.Plans(t.Context(), nil, read)
	if err != nil {
		return nil, err
	}
	for _, stage := range stagesOf(plans) {
		if i := slices.IndexFunc(stage.Objects, func(o plan.Object) bool { return o.String() == name }); i >= 0 {
			body, err := stage.Objects[i].Want(read.objects[ref(name)], plan.Minter{})
			return plan.NewLive(body), err
		}
	}
	t.Fatalf("%s is not wanted", name)
	return nil, nil
}

// BenchmarkPlan is all that the reconciler adds to the check of one cluster that is in sync.
func BenchmarkPlan(b *testing.B) {
	for scenario, args := range map[string]string{
		"default": "-node-local-dns-cache",
		"opa-mla": "-node-local-dns-cache -opa-integration -enable-mutation -user-cluster-monitoring -user-cluster-logging",
	} {
		b.Run(scenario, func(b *testing.B) {
			args := strings.Fields(args + " -cluster-url https://demo7xk2pq.seed1.kkp.example.com:30443")
			reconciler, read := inMemory(b, slices.Concat(ownObjects(b, args...), recording(b, scenario, scenario+"/live.yaml"), accessObjects(b)))
			b.ReportAllocs()
			for b.Loop() {
				plans, err := reconciler.Plans(b.Context(), nil, read)
				must(b, err)
				for _, stage := range stagesOf(plans) {
					wantAll(b, stage.Objects, read)
				}
			}
		})
	}
}

func wantAll(b *testing.B, objects []plan.Object, read memoryReader) {
	b.Helper()
	for i := range objects {
		o := &objects[i]
		if o.Intent == plan.Absent {
			continue
		}
		live := read.at(o.Ref)
		if _, err := o.Want(live, plan.Minter{}); err != nil || live == nil {
			b.Fatalf("%s is absent, or: %v", o, err)
		}
		if o.Audit != nil && len(o.Audit(live).Unrepairable) > 0 {
			b.Fatalf("%s is not in sync", o)
		}
	}
}
