package reconcilers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/health"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/undo"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// waitsPerSlot is how many more clusters are waited for at once than are
// repaired at once. A wait holds a connection, and does little else.
const waitsPerSlot = 16

// awaitHealth waits for the clusters of a batch, and rolls back those that need it.
func (r *repairRun) awaitHealth(ctx context.Context, batch []int) {
	var waits parallel.ErrGroup
	waits.SetLimit(r.Fleet.options.Concurrency * waitsPerSlot)
	for _, i := range batch {
		waits.Go(func() error {
			r.awaitCluster(ctx, &r.survey.Members[i], r.witnesses[i], &r.clusters[i])
			r.witnesses[i] = nil
			return nil
		})
	}
	_ = waits.Wait()
}

func (r *repairRun) awaitCluster(ctx context.Context, member *fleet.Member, w *witness, cluster *report.Cluster) {
	wait := health.Wait{
		Pool: member.Pool, Routes: member.Cluster.Routes, Limit: r.options.Wait, LookLimit: r.Fleet.options.Timeout,
		Progress: func(ailments []health.Ailment) { r.tellOf(cluster.Name, ailments) },
	}
	subjects := slices.SortedFunc(maps.Values(w.subjects), func(a, b health.Subject) int { return strings.Compare(a.String(), b.String()) })
	ailments := wait.Until(ctx, subjects)
	if len(ailments) == 0 {
		return
	}
	rows := rowsByID(cluster)
	for _, ailment := range ailments {
		id := report.ObjectID{Server: ailment.Server, APIVersion: ailment.Kind.APIVersion, Kind: ailment.Kind.Name, Namespace: ailment.Namespace, Name: ailment.Name}
		if row := rows[id]; row != nil {
			row.Unhealthy = ailment.Reason
		}
		cluster.Errors = append(cluster.Errors, report.Note{Message: fmt.Sprintf("%s is not healthy: %s", id, ailment.Reason)})
	}
	switch {
	case r.options.Rollback && ctx.Err() != nil:
		cluster.Errors = append(cluster.Errors, report.Note{Message: "the wait was interrupted, so the repair is not rolled back"})
	case r.options.Rollback:
		r.rollBack(ctx, member, w, cluster)
	}
	engine.Conclude(cluster, cluster.State == report.ClusterUnreachable)
}

func (r *repairRun) tellOf(cluster string, ailments []health.Ailment) {
	what := ailments[0].String()
	if len(ailments) > 1 {
		what = fmt.Sprintf("%d objects, among them %s", len(ailments), what)
	}
	r.tell(fmt.Sprintf("%s: waiting for %s: %s", cluster, what, ailments[0].Reason))
}

func (r *repairRun) tell(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.options.Waiting != nil {
		r.options.Waiting(message)
	}
}

// rollBack takes a cluster's repair back from memory, which has the secrets that the journal lacks.
func (r *repairRun) rollBack(ctx context.Context, member *fleet.Member, w *witness, cluster *report.Cluster) {
	r.tell(cluster.Name + ": rolling back")
	e := r.undoing(undo.Reconciler{Writes: w.writes, SpareData: !r.Fleet.options.Prune}, true)
	hook := r.rollbacks().witness(member.Destination, false)
	// Half a rollback is worse than either state, so only the cluster's time limit ends it.
	outcome := e.Run(context.WithoutCancel(ctx), member.Destination, engine.Request{Mode: engine.Repair, Hooks: []engine.Hook{hook}})

	rows, failures := rowsByID(cluster), slices.Concat(outcome.Errors, outcome.Skipped)
	for _, undone := range outcome.Objects {
		if undone.State != report.ObjectInSync {
			failures = append(failures, report.Note{Message: undone.String() + ": " + undone.Message})
		} else if row := rows[undone.ObjectID]; row != nil && row.Action != "" && undone.Repaired {
			row.State, row.Message = row.Action.Mends(), "the repair was rolled back"
			row.Repaired, row.RolledBack, row.Action, row.Effect = false, true, "", ""
		}
	}
	for _, failure := range failures {
		cluster.Errors = append(cluster.Errors, report.Note{Message: "not rolled back: " + failure.Message})
	}
	cluster.Warnings = append(cluster.Warnings, outcome.Warnings...)
}

func rowsByID(cluster *report.Cluster) map[report.ObjectID]*report.Object {
	rows := make(map[report.ObjectID]*report.Object, len(cluster.Objects))
	for i := range cluster.Objects {
		rows[cluster.Objects[i].ObjectID] = &cluster.Objects[i]
	}
	return rows
}
