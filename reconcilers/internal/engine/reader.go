package engine

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// reader is the plan.Reader of one job.
type reader struct {
	pass  *pass
	visit *visit
	job   *job
}

func (r *reader) Now() time.Time    { return r.pass.Now() }
func (r *reader) Mint() plan.Minter { return plan.Minter{Real: r.pass.Mode == Repair} }

func (r *reader) On(server plan.Server) plan.View {
	return overlaid{View: r.visit.view(&r.job.reads, server), reader: r, server: server}
}

func (r *reader) Get(ctx context.Context, ref plan.Ref) (*plan.Live, error) {
	return r.On(ref.Server).Get(ctx, ref.Kind, ref.Namespace, ref.Name)
}

func (r *reader) Prefetch(ctx context.Context, refs ...plan.Ref) {
	for _, ref := range refs {
		if server := r.visit.servers[ref.Server]; server != nil && !server.Loaded(ref.Kind, nameOf(ref)) {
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
	for _, earlier := range r.job.earlier {
		<-earlier.drafted
		for _, w := range selected(earlier) {
			if earlier.results[w] == nil {
				refs = append(refs, w.Ref)
			}
		}
	}
	batches := map[batch][]kube.Name{}
	for _, ref := range refs {
		if server := r.visit.servers[ref.Server]; server != nil && r.pass.picks(&plan.Object{Ref: ref}) {
			key := batch{server: server, kind: ref.Kind}
			batches[key] = append(batches[key], nameOf(ref))
		}
	}
	var loading parallel.WaitGroup
	for key, names := range batches {
		loading.Go(func() {
			key.server.Load(ctx, key.kind, names)
			names = slices.DeleteFunc(names, func(name kube.Name) bool { return key.server.Loaded(key.kind, name) })
			parallel.Each(len(names), r.pass.Parallelism, func(i int) { _, _ = key.server.Get(ctx, key.kind, names[i]) })
		})
	}
	loading.Wait()
}

func (r *reader) Failed(reconciler string) bool {
	for _, earlier := range r.job.earlier {
		if earlier.reconciler.Name() == reconciler {
			<-earlier.drafted
			return earlier.err != nil
		}
	}
	return false
}

func (r *reader) WantedBy(ref plan.Ref) string {
	if w := wantedBy(r.job.earlier, identify(ref, false)); w != nil {
		return w.job.reconciler.Name()
	}
	return ""
}

func (r *reader) Recall(key any, load func() any) any { return r.visit.memory.recall(key, load) }

// overlaid shows objects as earlier plans want them.
type overlaid struct {
	plan.View
	reader *reader
	server plan.Server
}

func (o overlaid) Get(ctx context.Context, kind plan.Kind, namespace, name string) (*plan.Live, error) {
	stored, err := o.View.Get(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	p, j, ref := o.reader.pass, o.reader.job, kind.On(o.server, namespace, name)
	if writes := j.written.of(ref); stored != nil && len(writes) > 0 {
		// A plan that is made again can still see what the first one saw.
		changed := *stored
		changed.Before = writes[0].Live
		stored = &changed
	}
	w := wantedBy(j.earlier, identify(ref, false))
	if w == nil || w.ignoredBy != nil || w.draft.Hold.Holds() || w.Intent == plan.Absent ||
		w.Intent == plan.Create && stored != nil || w.Intent == plan.Amend && stored == nil {
		return stored, nil
	}
	live, err := w.server.Get(ctx, kind, nameOf(ref))
	if err != nil {
		return nil, err
	}
	c := p.caseOf(ctx, w, live)
	comparison, err := p.Judge.Compare(c, plan.Minter{})
	if err != nil || !comparison.Differs {
		return stored, nil //nolint:nilerr // The earlier job reports its own failure.
	}
	planned := plan.NewLive(judge.Decision{Case: c, Comparison: comparison}.Outcome())
	planned.Planned, planned.Stored = true, stored
	return planned, nil
}
