package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A job is one round of one reconciler within a pass: its plans, and what came of them.
type job struct {
	reconciler plan.Reconciler
	// earlier are the jobs whose wants this one reads.
	earlier []*job
	// later returns the jobs that follow, whose Secrets may have been copied into this one's objects.
	later func() []*job
	reads read.Log

	// drafted is closed once the fields below are set. They do not change afterwards.
	drafted chan struct{}
	drafts  []*draft
	wishes  map[identity]*wish
	// secrets returns the values whose copies are masked in all of the job's objects.
	secrets func() mask.Values
	// autoscaled returns the workloads that the job's own objects scale.
	autoscaled func() map[kinds.Workload]int64

	// err is why the reconciler failed as a whole.
	err error
	// results has an entry for each wish that has been judged.
	results map[*wish]*result
	// written holds the results of this and earlier rounds that changed something.
	written *ledger
}

// A draft is a plan with its objects placed on servers.
type draft struct {
	*plan.Plan
	// stages has an entry for each of the plan's. A held one has no wishes.
	stages [][]*wish
	// manager is distinct for each reconciler and scope, since a manager's
	// fields that its plan does not want are removed.
	manager     string
	byNamespace func() map[string][]*wish
}

// A wish is one wanted object within a pass. It never changes.
type wish struct {
	*plan.Object
	job   *job
	draft *draft
	// server is nil if there is no way to it.
	server *read.Server
	// selected is unset for an object that the user or the request left out.
	selected bool
	// ignoredBy, if set, is the rule that leaves the whole object to somebody else.
	ignoredBy *filter.Ignore
}

func (w *wish) source() *report.Source { return cmp.Or(w.Source, w.draft.Source) }

// An identity is the same for an object under any API version.
type identity struct {
	server          plan.Server
	group, kind     string
	namespace, name string
	status          bool
}

func identify(ref plan.Ref, status bool) identity {
	return identity{ref.Server, ref.Kind.Group(), ref.Kind.Name, ref.Namespace, ref.Name, status}
}

func (w *wish) identity() identity { return identify(w.Ref, w.Status) }

func nameOf(ref plan.Ref) kube.Name { return kube.Name{Namespace: ref.Namespace, Name: ref.Name} }

func idOf(object *plan.Object) report.ObjectID {
	id := report.ObjectID{
		Server: object.Server, APIVersion: object.Kind.APIVersion, Kind: object.Kind.Name,
		Namespace: object.Namespace, Name: object.Name,
	}
	if object.Status {
		id.Subresource = "status"
	}
	return id
}

func newJob(reconciler plan.Reconciler, earlier []*job, written *ledger) *job {
	return &job{reconciler: reconciler, earlier: earlier, written: written, drafted: make(chan struct{})}
}

// draftAll runs reconcilers at once. One that reads what an earlier one wants waits for that one.
func (p *pass) draftAll(ctx context.Context, reconcilers []plan.Reconciler) []*job {
	var jobs []*job
	var drafting parallel.WaitGroup
	for i, reconciler := range reconcilers {
		j := newJob(reconciler, jobs, &ledger{})
		// Nothing is masked before all are drafted.
		j.later = func() []*job { return jobs[i+1:] }
		jobs = append(jobs, j)
		drafting.Go(func() { p.draft(ctx, j) })
	}
	drafting.Wait()
	return jobs
}

// draft runs a job's reconciler, and places the objects of its plans.
func (p *pass) draft(ctx context.Context, j *job) {
	defer close(j.drafted)
	var plans []plan.Plan
	j.err = parallel.Recover(func() (err error) {
		plans, err = j.reconciler.Plans(ctx, p.cluster, &reader{pass: p, visit: p.visit, job: j})
		return err
	})
	j.wishes, j.results = map[identity]*wish{}, map[*wish]*result{}
	j.secrets = sync.OnceValue(func() mask.Values { return j.secretValues(ctx) })
	j.autoscaled = sync.OnceValue(j.wantedAutoscalers)
	for i := range plans {
		if about := plans[i].About.Kind; about != (plan.Kind{}) && !filter.SelectsKind(p.Objects, about) {
			continue
		}
		d := &draft{Plan: &plans[i], manager: owners.OurPrefix + "-" + j.reconciler.Name()}
		d.byNamespace = sync.OnceValue(d.groupByNamespace)
		if d.Scope != "" {
			d.manager += "-" + d.Scope
		}
		if j.err == nil && d.Err == nil {
			for _, stage := range d.Stages {
				d.stages = append(d.stages, p.place(j, d, stage))
			}
		}
		j.drafts = append(j.drafts, d)
	}
}

func (p *pass) place(j *job, d *draft, stage plan.Stage) []*wish {
	if stage.Skip != "" {
		return nil
	}
	wishes := make([]*wish, len(stage.Objects))
	for i := range stage.Objects {
		object := &stage.Objects[i]
		ignoredBy := p.Judge.Ignore.Whole(object)
		selected := ignoredBy == nil && p.picks(object)
		wishes[i] = &wish{Object: object, job: j, draft: d, server: p.servers[object.Server], selected: selected, ignoredBy: ignoredBy}
		j.wishes[wishes[i].identity()] = wishes[i]
	}
	return wishes
}

// allWishes goes through the wishes of some jobs in the order of their plans.
func allWishes(jobs []*job) iter.Seq[*wish] {
	return func(yield func(*wish) bool) {
		for _, j := range jobs {
			for _, d := range j.drafts {
				for _, w := range slices.Concat(d.stages...) {
					if !yield(w) {
						return
					}
				}
			}
		}
	}
}

// picks reports whether the user and the request have asked for an object.
func (p *pass) picks(object *plan.Object) bool {
	return filter.Selects(p.Objects, object.Ref) && (p.Focus == nil || p.Focus(idOf(object)))
}

// selected lists the wishes of some jobs that the pass is about, in the order of their plans.
func selected(jobs ...*job) []*wish {
	return slices.DeleteFunc(slices.Collect(allWishes(jobs)), func(w *wish) bool { return !w.selected })
}

// wantedBy returns the first of some jobs' wishes for an object; nil if there is none.
func wantedBy(jobs []*job, id identity) *wish {
	for _, j := range jobs {
		<-j.drafted
		if w := j.wishes[id]; w != nil {
			return w
		}
	}
	return nil
}
