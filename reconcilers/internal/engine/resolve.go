package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// manyWishes is from how many objects a pass stops holding them all in memory at once.
const manyWishes = 2000

// A batch is objects that can be read together.
type batch struct {
	server *read.Server
	kind   plan.Kind
	labels string
	// guest is set for objects that a cluster's records want, which may be all that it has.
	guest bool
}

func (w *wish) batch() batch { return batch{w.server, w.Kind, w.draft.Labels, w.Policy.IsGuest()} }

func (b batch) load(ctx context.Context, names []kube.Name) {
	if b.server == nil {
		return
	}
	if b.labels != "" {
		b.server.Stream(ctx, b.kind, names, b.labels, func([]kube.Name) {})
	}
	b.server.Load(ctx, b.kind, names)
}

func namesOf(wishes []*wish) []kube.Name {
	names := make([]kube.Name, len(wishes))
	for i, w := range wishes {
		names[i] = nameOf(w.Ref)
	}
	return names
}

// resolve gives each wish a result. It reads their objects in batches by server
// and kind, and works on those of each batch as soon as it is there.
func (p *pass) resolve(ctx context.Context, wishes []*wish, step func(context.Context, *wish) *result) {
	batches := map[batch][]*wish{}
	for _, w := range wishes {
		batches[w.batch()] = append(batches[w.batch()], w)
	}
	var recording sync.Mutex
	work := func(members []*wish) []*result {
		results := make([]*result, len(members))
		parallel.Each(len(members), p.Parallelism, func(i int) {
			results[i] = p.surely(ctx, members[i], func() *result { return step(ctx, members[i]) })
		})
		recording.Lock()
		defer recording.Unlock()
		for _, r := range results {
			r.wish.job.results[r.wish] = r
		}
		return results
	}
	frugal := len(wishes) >= manyWishes && !p.Details.Foreign && !p.Details.AllBodies
	var loading parallel.WaitGroup
	for key, members := range batches {
		loading.Go(func() {
			if frugal && key.guest && key.server != nil {
				members = key.stream(ctx, members, work)
			}
			key.load(ctx, namesOf(members))
			work(members)
		})
	}
	loading.Wait()
}

// stream works on a batch page by page, and returns the wishes that no page has brought.
func (b batch) stream(ctx context.Context, members []*wish, work func([]*wish) []*result) []*wish {
	waiting := make(map[kube.Name][]*wish, len(members))
	for _, w := range members {
		waiting[nameOf(w.Ref)] = append(waiting[nameOf(w.Ref)], w)
	}
	b.server.Stream(ctx, b.kind, namesOf(members), b.labels, func(names []kube.Name) {
		var page []*wish
		for _, name := range names {
			page = append(page, waiting[name]...)
			delete(waiting, name)
		}
		for _, r := range work(page) {
			r.release()
		}
	})
	return slices.DeleteFunc(members, func(w *wish) bool { return waiting[nameOf(w.Ref)] == nil })
}

// release lets go of the bodies of an object that is in sync, of which a report needs none.
func (r *result) release() {
	if r.State != report.ObjectInSync || r.Action != "" || r.Live == nil {
		return
	}
	r.releasedVersion = r.Live.GetResourceVersion()
	r.Warnings = append(r.Warnings, r.Remarks()...)
	r.Live, r.Comparison = nil, judge.Comparison{}
	r.wish.server.Release(r.Kind, nameOf(r.Ref))
}
