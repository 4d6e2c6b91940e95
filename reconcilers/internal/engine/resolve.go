package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// manyObjects is from how many objects a pass stops holding them all in memory at once.
const manyObjects = 2000

// A batch is objects that can be read together.
type batch struct {
	server *read.Server
	kind   plan.Kind
	labels string
	// guest is set for objects that a cluster's records want, which may be all that it has.
	guest bool
}

func (o *desired) batch() batch { return batch{o.server, o.Kind, o.plan.Labels, o.Policy.IsGuest()} }

func (b batch) load(ctx context.Context, names []kube.Name) {
	if b.server == nil {
		return
	}
	if b.labels != "" {
		b.server.Stream(ctx, b.kind, names, b.labels, func([]kube.Name) {})
	}
	b.server.Load(ctx, b.kind, names)
}

// each passes on the live side of some objects, and keeps no more of them in memory than resolve does.
func (b batch) each(ctx context.Context, members []*desired, found func(o *desired, live *plan.Live, err error)) {
	if b.guest && len(members) >= manyObjects {
		waiting := make(map[kube.Name]*desired, len(members))
		for _, o := range members {
			waiting[nameOf(o.Ref)] = o
		}
		b.server.Scan(ctx, b.kind, namesOf(members), b.labels, func(page []*plan.Live) {
			for _, live := range page {
				if o := waiting[kube.NameOf(live)]; o != nil {
					found(o, live, nil)
					delete(waiting, kube.NameOf(live))
				}
			}
		})
		members = slices.Collect(maps.Values(waiting))
	}
	b.load(ctx, namesOf(members))
	for _, o := range members {
		live, err := b.server.Get(ctx, b.kind, nameOf(o.Ref))
		found(o, live, err)
	}
}

func namesOf(objects []*desired) []kube.Name {
	names := make([]kube.Name, len(objects))
	for i, o := range objects {
		names[i] = nameOf(o.Ref)
	}
	return names
}

// resolve gives each desired object a result. It reads their objects in batches by server
// and kind, and works on those of each batch as soon as it is there.
func (p *pass) resolve(ctx context.Context, objects []*desired, step func(context.Context, *desired) *result) {
	batches := map[batch][]*desired{}
	for _, o := range objects {
		batches[o.batch()] = append(batches[o.batch()], o)
	}
	var recording sync.Mutex
	work := func(members []*desired) []*result {
		results := make([]*result, len(members))
		parallel.Each(len(members), p.Parallelism, func(i int) {
			results[i] = p.recovering(members[i], func() *result { return step(ctx, members[i]) })
		})
		recording.Lock()
		defer recording.Unlock()
		for _, r := range results {
			r.desired.run.results[r.desired] = r
		}
		return results
	}
	streaming := len(objects) >= manyObjects && !p.Details.Foreign && !p.Details.AllBodies
	var loading parallel.WaitGroup
	for key, members := range batches {
		loading.Go(func() {
			if streaming && key.guest && key.server != nil {
				members = key.stream(ctx, members, work)
			}
			key.load(ctx, namesOf(members))
			work(members)
		})
	}
	loading.Wait()
}

// stream works on a batch page by page, and returns the desired objects that no page has brought.
func (b batch) stream(ctx context.Context, members []*desired, work func([]*desired) []*result) []*desired {
	waiting := make(map[kube.Name][]*desired, len(members))
	for _, o := range members {
		waiting[nameOf(o.Ref)] = append(waiting[nameOf(o.Ref)], o)
	}
	b.server.Stream(ctx, b.kind, namesOf(members), b.labels, func(names []kube.Name) {
		var page []*desired
		for _, name := range names {
			page = append(page, waiting[name]...)
			delete(waiting, name)
		}
		for _, r := range work(page) {
			r.release()
		}
	})
	return slices.DeleteFunc(members, func(o *desired) bool { return waiting[nameOf(o.Ref)] == nil })
}

// release lets go of the bodies of an object that is in sync, of which a report needs none.
func (r *result) release() {
	if r.State != report.ObjectInSync || r.Action != "" || r.Live == nil {
		return
	}
	r.releasedVersion = r.Live.GetResourceVersion()
	r.remarks = r.Remarks()
	r.desired.leaveReferences(r.Live)
	r.Live, r.Given, r.Comparison = nil, nil, judge.Comparison{}
	r.desired.server.Release(r.Kind, nameOf(r.Ref))
}
