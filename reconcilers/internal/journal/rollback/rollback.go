// Package rollback waits for a repair to become healthy, and takes back one that does not.
package rollback

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/health"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/undo"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Guard watches over the clusters of one repair.
type Guard struct {
	// Engine made the repair.
	Engine *engine.Engine
	// Limit is how long the objects may take to become healthy.
	Limit time.Duration
	// Rollbacks, if set, makes an unhealthy repair be taken back, and returns the record for that.
	Rollbacks func() *repairs.Recording
	// Tell is told what is being waited for.
	Tell func(message string)
}

// Await waits for what a repair has written to a cluster and for the other workloads that
// it covered, and adds the outcome to the cluster's report.
func (g Guard) Await(ctx context.Context, member *fleet.Member, written *repairs.Hook, cluster *report.Cluster) {
	problems := g.wait(member, cluster).Until(ctx, withWorkloads(written.Subjects(), workloadsOf(cluster)))
	if len(problems) == 0 {
		return
	}
	var blamed []plan.Ref
	rows := rowsByID(cluster)
	for _, problem := range problems {
		if row := rows[problem.ID()]; row != nil {
			row.Unhealthy = problem.Reason
		}
		fail(cluster, "%s is not healthy: %s", problem.Ref, problem.Reason)
		if problem.Blamed {
			blamed = append(blamed, problem.Ref)
		}
	}
	switch {
	case g.Rollbacks == nil, len(written.Writes()) == 0:
	case ctx.Err() != nil:
		fail(cluster, "the wait was interrupted, so the repair is not rolled back")
	case len(blamed) == 0:
		fail(cluster, "the repair is not rolled back, since nothing points to it as the cause")
	default:
		g.awaitRestored(ctx, member, withWorkloads(g.rollBack(ctx, member, written, cluster), usersOfConfig(blamed, written)), cluster)
	}
	engine.Conclude(cluster, cluster.State == report.ClusterUnreachable)
}

func (g Guard) wait(member *fleet.Member, cluster *report.Cluster) health.Wait {
	return health.Wait{
		Pool: member.Pool, Routes: member.Cluster.Routes, Limit: g.Limit, LookLimit: g.Engine.Timeout,
		Progress: func(problems []health.Problem) { g.tellOf(cluster.Name, problems) },
	}
}

// awaitRestored says so if the rollback has not brought the cluster back either.
func (g Guard) awaitRestored(ctx context.Context, member *fleet.Member, restored []health.Subject, cluster *report.Cluster) {
	wait := g.wait(member, cluster)
	wait.AfterRollback = true
	for _, problem := range wait.Until(ctx, restored) {
		fail(cluster, "%s is not healthy after the rollback: %s", problem.Ref, problem.Reason)
	}
}

func fail(cluster *report.Cluster, format string, args ...any) {
	cluster.Errors = append(cluster.Errors, report.Note{Message: fmt.Sprintf(format, args...)})
}

// workloadsOf lists the workloads that a pass wanted and found.
func workloadsOf(cluster *report.Cluster) (workloads []plan.Ref) {
	for i := range cluster.Objects {
		row := &cluster.Objects[i]
		isThere := !slices.Contains([]report.ObjectState{report.ObjectMissing, report.ObjectUnwanted, report.ObjectError}, row.State)
		if kind, ok := health.Workload(row.APIVersion, row.Kind); ok && isThere {
			workloads = append(workloads, kind.On(row.Server, row.Namespace, row.Name))
		}
	}
	return workloads
}

// usersOfConfig picks the objects that the repair is blamed for though it did not write them.
func usersOfConfig(blamed []plan.Ref, written *repairs.Hook) []plan.Ref {
	isWritten := refsOf(written.Subjects())
	return slices.DeleteFunc(blamed, isWritten.Has)
}

// withWorkloads adds those of some workloads that were not written.
func withWorkloads(written []health.Subject, workloads []plan.Ref) []health.Subject {
	known := refsOf(written)
	for _, workload := range workloads {
		if !known.Has(workload) {
			known.Insert(workload)
			written = append(written, health.Subject{Ref: workload, Untouched: true})
		}
	}
	return written
}

func refsOf(subjects []health.Subject) sets.Set[plan.Ref] {
	refs := sets.New[plan.Ref]()
	for _, subject := range subjects {
		refs.Insert(subject.Ref)
	}
	return refs
}

func (g Guard) tellOf(cluster string, problems []health.Problem) {
	what := problems[0].String()
	if len(problems) > 1 {
		what = fmt.Sprintf("%d objects, among them %s", len(problems), what)
	}
	g.Tell(fmt.Sprintf("%s: waiting for %s: %s", cluster, what, problems[0].Reason))
}

// rollBack takes a cluster's repair back from memory, which has the secrets that the journal lacks.
// It returns the objects that it has restored or deleted.
func (g Guard) rollBack(ctx context.Context, member *fleet.Member, written *repairs.Hook, cluster *report.Cluster) []health.Subject {
	g.Tell(cluster.Name + ": rolling back")
	e := undo.Reconciler{Writes: written.Writes(), SpareData: !g.Engine.Judge.Prune}.Engine(g.Engine, true)
	restoring := g.Rollbacks().RememberingHook(member)
	// Half a rollback is worse than either state, so only the cluster's time limit ends it.
	outcome := e.Run(context.WithoutCancel(ctx), member.Destination, engine.Request{Mode: engine.Repair, Hooks: []engine.Hook{restoring}})

	rows, failures := rowsByID(cluster), slices.Concat(outcome.Errors, outcome.Skipped)
	for _, undone := range outcome.Objects {
		if undone.State != report.ObjectInSync {
			failures = append(failures, report.Note{Message: undone.String() + ": " + undone.Message})
		} else if row := rows[undone.ObjectID]; row != nil && row.Action != "" && undone.Repaired {
			row.State, row.Message = row.Action.Repairs(), "the repair was rolled back"
			row.Repaired, row.RolledBack, row.Action, row.Effect = false, true, "", ""
		}
	}
	for _, failure := range failures {
		fail(cluster, "not rolled back: %s", failure.Message)
	}
	cluster.Warnings = append(cluster.Warnings, outcome.Warnings...)
	return restoring.Subjects()
}

func rowsByID(cluster *report.Cluster) map[report.ObjectID]*report.Object {
	rows := make(map[report.ObjectID]*report.Object, len(cluster.Objects))
	for i := range cluster.Objects {
		rows[cluster.Objects[i].ObjectID] = &cluster.Objects[i]
	}
	return rows
}
