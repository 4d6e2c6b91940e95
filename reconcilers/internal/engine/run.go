package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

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

// A reconcilerRun is one attempt of one reconciler within a pass: its plans, and what came of them.
type reconcilerRun struct {
	reconciler plan.Reconciler
	// earlier are the runs whose desired objects this one reads.
	earlier []*reconcilerRun
	reads   read.Log

	// planned is closed once the fields below are set. They do not change afterwards.
	planned chan struct{}
	plans   []*placedPlan
	objects map[identity]*desired
	// autoscaled returns the workloads that the run's own objects scale.
	autoscaled func() map[kinds.Workload]int64

	// err is why the reconciler failed as a whole.
	err error
	// results has an entry for each desired object that has been judged.
	results map[*desired]*result
	// written holds the results of this and earlier attempts that changed something.
	written *writeLog
}

// A placedPlan is a plan with its objects placed on servers.
type placedPlan struct {
	*plan.Plan
	// stages has an entry for each of the plan's. A skipped one is empty.
	stages [][]*desired
	// manager is distinct for each reconciler and scope, since a manager's
	// fields that its plan does not want are removed.
	manager     string
	byNamespace func() map[string][]*desired
}

// desired is one object of a plan, within a pass.
type desired struct {
	*plan.Object
	run  *reconcilerRun
	plan *placedPlan
	// server is nil if there is no way to it.
	server *read.Server
	// selected is unset for an object that the user or the request left out.
	selected bool
	// ignoredBy, if set, is the rule that leaves the whole object to somebody else.
	ignoredBy *filter.Ignore
	// needsDryRun is set once the object's write has turned out not to confirm its drift.
	needsDryRun bool
	// leftReferences is set once the live object's body has been let go.
	leftReferences atomic.Pointer[mask.References]
}

func (o *desired) source() *report.Source { return cmp.Or(o.Source, o.plan.Source) }

// skips reports whether the reconciler passes over the object because of what is live.
func (o *desired) skips(live *plan.Live) bool {
	isGoneAlready := o.Intent == plan.Absent && live == nil
	return o.Skip != nil && !isGoneAlready && o.Skip(live)
}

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

func (o *desired) identity() identity { return identify(o.Ref, o.Status) }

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

func newRun(reconciler plan.Reconciler, earlier []*reconcilerRun, written *writeLog) *reconcilerRun {
	return &reconcilerRun{reconciler: reconciler, earlier: earlier, written: written, planned: make(chan struct{})}
}

// planAll runs reconcilers at once. One that reads what an earlier one wants waits for that one.
func (p *pass) planAll(ctx context.Context, reconcilers []plan.Reconciler) []*reconcilerRun {
	var runs []*reconcilerRun
	var planning parallel.WaitGroup
	for _, reconciler := range reconcilers {
		run := newRun(reconciler, runs, &writeLog{})
		runs = append(runs, run)
		planning.Go(func() { p.runReconciler(ctx, run) })
	}
	planning.Wait()
	return runs
}

// runReconciler asks for a run's plans, and places their objects.
func (p *pass) runReconciler(ctx context.Context, run *reconcilerRun) {
	defer close(run.planned)
	var plans []plan.Plan
	plans, run.err = p.plansOf(ctx, run)
	run.objects, run.results = map[identity]*desired{}, map[*desired]*result{}
	run.autoscaled = sync.OnceValue(run.desiredAutoscalers)
	for i := range plans {
		if p.leavesOut(plans[i].About) {
			continue
		}
		d := &placedPlan{Plan: &plans[i], manager: owners.OurPrefix + "-" + run.reconciler.Name()}
		d.byNamespace = sync.OnceValue(d.groupByNamespace)
		if d.Scope != "" {
			d.manager += "-" + d.Scope
		}
		if run.err == nil && d.Err == nil {
			for _, stage := range d.Stages {
				d.stages = append(d.stages, p.place(run, d, stage))
			}
		}
		run.plans = append(run.plans, d)
	}
}

// leavesOut reports whether the user has excluded what a plan without stages is about.
func (p *pass) leavesOut(about plan.Ref) bool {
	if about.Name != "" {
		return p.judgeOf(about).Ignore.Whole(&plan.Object{Ref: about, Policy: plan.Record}) != nil
	}
	return about.Kind != (plan.Kind{}) && !filter.SelectsKind(p.Objects, about.Kind)
}

func (p *pass) place(run *reconcilerRun, d *placedPlan, stage plan.Stage) []*desired {
	if stage.Skip != "" {
		return nil
	}
	objects := make([]*desired, len(stage.Objects))
	for i := range stage.Objects {
		object := &stage.Objects[i]
		ignoredBy := p.judgeOf(object.Ref).Ignore.Whole(object)
		selected := ignoredBy == nil && p.picks(object)
		objects[i] = &desired{Object: object, run: run, plan: d, server: p.servers[object.Server], selected: selected, ignoredBy: ignoredBy}
		run.objects[objects[i].identity()] = objects[i]
	}
	return objects
}

// allObjects goes through the desired objects of some runs in the order of their plans.
func allObjects(runs []*reconcilerRun) iter.Seq[*desired] {
	return func(yield func(*desired) bool) {
		for _, run := range runs {
			for _, d := range run.plans {
				for _, o := range slices.Concat(d.stages...) {
					if !yield(o) {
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

// selected lists the desired objects of some runs that the pass is about, in the order of their plans.
func selected(runs ...*reconcilerRun) []*desired {
	return slices.DeleteFunc(slices.Collect(allObjects(runs)), func(o *desired) bool { return !o.selected })
}

// wantedBy returns an object as the first of some runs wants it; nil if none does.
func wantedBy(runs []*reconcilerRun, id identity) *desired {
	for _, run := range runs {
		<-run.planned
		if o := run.objects[id]; o != nil {
			return o
		}
	}
	return nil
}
