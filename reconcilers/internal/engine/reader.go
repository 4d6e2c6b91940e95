package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// reader is the plan.Reader of one run.
type reader struct {
	pass       *pass
	connection *connection
	run        *reconcilerRun
}

func (r *reader) Now() time.Time    { return r.pass.Now() }
func (r *reader) Mint() plan.Minter { return plan.Minter{Real: r.pass.Mode == Repair} }

func (r *reader) On(server plan.Server) plan.View {
	return overlaid{View: r.connection.view(&r.run.reads, server), reader: r, server: server}
}

func (r *reader) Get(ctx context.Context, ref plan.Ref) (*plan.Live, error) {
	return r.On(ref.Server).Get(ctx, ref.Kind, ref.Namespace, ref.Name)
}

func (r *reader) Prefetch(ctx context.Context, refs ...plan.Ref) {
	for _, ref := range refs {
		if server := r.connection.servers[ref.Server]; server != nil && !server.Loaded(ref.Kind, nameOf(ref)) {
			parallel.Prefetch(func() error {
				_, err := server.Get(ctx, ref.Kind, nameOf(ref))
				return err
			})
		}
	}
}

func (r *reader) Preload(ctx context.Context, refs ...plan.Ref) {
	if r.pass.judged {
		return
	}
	refs = slices.Clip(refs)
	// A check judges the objects of the earlier plans only once this one is made, too.
	for _, earlier := range r.run.earlier {
		<-earlier.planned
		if ctx.Err() != nil {
			// The pass may have given up on this reconciler, and be writing the results.
			return
		}
		for _, o := range selected(earlier) {
			if earlier.results[o] == nil {
				refs = append(refs, o.Ref)
			}
		}
	}
	batches := map[batch][]kube.Name{}
	for _, ref := range refs {
		r.addTo(batches, ref, "")
	}
	r.loadAll(ctx, batches)
}

func (r *reader) PreloadPlans(ctx context.Context, plans []plan.Plan) {
	batches, count := map[batch][]kube.Name{}, 0
	for _, p := range plans {
		for _, stage := range p.Stages {
			for _, o := range stage.Objects {
				r.addTo(batches, o.Ref, p.Labels)
			}
			count += len(stage.Objects)
		}
	}
	// More would not be held in memory all at once.
	if r.pass.judged || count >= manyObjects {
		return
	}
	definitions := sets.New[kube.Name]()
	for key, names := range batches {
		if key.kind == plan.CustomResourceDefinition {
			definitions.Insert(names...)
		}
	}
	for key := range batches {
		// Most custom resources need their schema, which would be one more round trip after they have come.
		if kinds.Schema(key.kind.APIVersion, key.kind.Name) == nil && !definitions.Has(nameOf(kinds.DefinitionOf(plan.Ref{Kind: key.kind}))) {
			parallel.Prefetch(func() error {
				_, err := key.server.Schema(ctx, key.kind)
				return err
			})
		}
	}
	r.loadAll(ctx, batches)
}

func (r *reader) addTo(batches map[batch][]kube.Name, ref plan.Ref, labels string) {
	if server := r.connection.servers[ref.Server]; server != nil && r.pass.picks(&plan.Object{Ref: ref}) && r.Selects(ref) {
		key := batch{server: server, kind: ref.Kind, labels: labels}
		batches[key] = append(batches[key], nameOf(ref))
	}
}

// loadAll leaves any error for whoever asks for the object.
func (r *reader) loadAll(ctx context.Context, batches map[batch][]kube.Name) {
	var loading parallel.WaitGroup
	for key, names := range batches {
		loading.Go(func() {
			key.load(ctx, names)
			names = slices.DeleteFunc(names, func(name kube.Name) bool { return key.server.Loaded(key.kind, name) })
			parallel.Each(len(names), r.pass.Parallelism, func(i int) { _, _ = key.server.Get(ctx, key.kind, names[i]) })
		})
	}
	loading.Wait()
}

func (r *reader) Failed(reconciler string) bool {
	for _, earlier := range r.run.earlier {
		if earlier.reconciler.Name() == reconciler {
			<-earlier.planned
			return earlier.err != nil
		}
	}
	return false
}

func (r *reader) WantedBy(ref plan.Ref) string {
	if o := wantedBy(r.run.earlier, identify(ref, false)); o != nil {
		return o.run.reconciler.Name()
	}
	return ""
}

func (r *reader) IsOnlyAmended(ref plan.Ref) bool {
	o := wantedBy(r.run.earlier, identify(ref, false))
	return o != nil && o.Intent == plan.Amend
}

func (r *reader) Selects(ref plan.Ref) bool {
	return filter.Selects(r.pass.Objects, ref) && r.pass.judgeOf(ref).Ignore.Whole(&plan.Object{Ref: ref}) == nil
}

func (r *reader) SelectsKind(kind plan.Kind) bool {
	return filter.SelectsKind(r.pass.Objects, kind) && !r.pass.Judge.Ignore.CoversKind(kind)
}

func (r *reader) Recall(key any, load func() any) any { return r.connection.memory.recall(key, load) }

// overlaid shows objects as earlier plans want them.
type overlaid struct {
	plan.View
	reader *reader
	server plan.Server
}

func (v overlaid) Get(ctx context.Context, kind plan.Kind, namespace, name string) (*plan.Live, error) {
	stored, err := v.View.Get(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	p, run, ref := v.reader.pass, v.reader.run, kind.On(v.server, namespace, name)
	if writes := run.written.of(ref); stored != nil && len(writes) > 0 {
		// A plan that is made again can still see what the first one saw.
		changed := *stored
		changed.Before = writes[0].Live
		stored = &changed
	}
	o := wantedBy(run.earlier, identify(ref, false))
	if o == nil || !o.wouldWrite(stored) {
		return stored, nil
	}
	live, err := o.server.Get(ctx, kind, nameOf(ref))
	if err != nil {
		return nil, err
	}
	compared := p.compare(ctx, o, live)
	if compared.Err != nil || !compared.Differs {
		return stored, nil //nolint:nilerr // The earlier run reports its own failure.
	}
	planned := plan.NewLive(compared.Outcome())
	planned.Planned, planned.Stored = true, stored
	return planned, nil
}

// wouldWrite reports whether a repair could bring the stored object to what is desired.
func (o *desired) wouldWrite(stored *plan.Live) bool {
	if o.ignoredBy != nil || o.plan.Hold.Holds() {
		return false
	}
	switch o.Intent {
	case plan.Create:
		return stored == nil
	case plan.Amend:
		return stored != nil
	default:
		return o.Intent == plan.Own
	}
}
