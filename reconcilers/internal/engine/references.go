package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// references holds, for each server, what some objects on it say of Secrets.
type references map[kube.RouteKey]mask.References

func (r references) add(server kube.RouteKey, more mask.References) {
	if _, known := r[server]; !known {
		r[server] = mask.ReferencesOf("")
	}
	r[server].Merge(more)
}

func (r references) addAll(others references) {
	for server, more := range others {
		r.add(server, more)
	}
}

// A referencesKey recalls the references of all the live objects of one reconciler.
type referencesKey string

// referencesIn returns what a run's objects say of Secrets, as desired and as live.
func (p *pass) referencesIn(ctx context.Context, run *reconcilerRun) references {
	found := references{}
	for _, o := range run.objects {
		if o.mayReferToSecrets() {
			found.add(o.server.Key, mask.ReferencesOf(o.Namespace, bodyOf(o.Object, nil)))
		}
	}
	found.addAll(p.recallReferences(ctx, run))
	return found
}

// recallReferences returns those of a run's live objects. A value may be pasted into any object,
// so the ones that a focused pass leaves out count too, as the pass's memory has them.
func (p *pass) recallReferences(ctx context.Context, run *reconcilerRun) references {
	var checked []*desired
	for _, o := range run.objects {
		if o.mayReferToSecrets() && o.ignoredBy == nil && filter.Selects(p.Objects, o.Ref) {
			checked = append(checked, o)
		}
	}
	isNew := false
	known := p.memory.recall(referencesKey(run.reconciler.Name()), func() any {
		isNew = true
		return liveReferences(ctx, checked)
	}).(references)
	if !isNew {
		known.addAll(liveReferences(ctx, slices.DeleteFunc(checked, func(o *desired) bool { return !o.selected })))
	}
	return known
}

// rememberReferences spares the focused passes of a watch the reading of other objects.
func (p *pass) rememberReferences(ctx context.Context, runs []*reconcilerRun) {
	if p.Memory == nil {
		return
	}
	for _, run := range runs {
		p.recallReferences(ctx, run)
	}
}

// mayReferToSecrets leaves out CRDs, which only describe references and are slow to read.
func (o *desired) mayReferToSecrets() bool {
	return o.Policy.IsAuthored() && o.server != nil && !kinds.Of(o.Kind).Confidential && o.Kind != plan.CustomResourceDefinition
}

// liveReferences reads the objects that are not in memory, unless they have left their references behind.
func liveReferences(ctx context.Context, objects []*desired) references {
	found, batches := references{}, map[batch][]*desired{}
	for _, o := range objects {
		if left := o.leftReferences.Load(); left != nil {
			found.add(o.server.Key, *left)
		} else {
			batches[o.batch()] = append(batches[o.batch()], o)
		}
	}
	var adding sync.Mutex
	var reading parallel.WaitGroup
	for b, members := range batches {
		reading.Go(func() {
			inBatch := mask.ReferencesOf("")
			// An object that cannot be read has the error on its own row.
			b.each(ctx, members, func(o *desired, live *plan.Live, _ error) {
				if live == nil {
					return
				}
				inBatch.Add(o.Namespace, live.Object)
				if bodyOf(o.Object, nil) == nil {
					// What it should be is written on the live object, as in kubectl's annotation.
					inBatch.Add(o.Namespace, bodyOf(o.Object, live))
				}
			})
			adding.Lock()
			defer adding.Unlock()
			found.add(b.server.Key, inBatch)
		})
	}
	reading.Wait()
	return found
}

// noReferences stands for those of most objects, and takes no memory of its own.
var noReferences = &mask.References{}

// leaveReferences keeps what a live object says of Secrets, before its body is let go.
func (o *desired) leaveReferences(live *plan.Live) {
	if !o.mayReferToSecrets() {
		return
	}
	if found := mask.ReferencesOf(o.Namespace, live.Object); found.IsEmpty() {
		o.leftReferences.Store(noReferences)
	} else {
		o.leftReferences.Store(&found)
	}
}
