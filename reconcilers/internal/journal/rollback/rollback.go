// Package rollback waits for a repair to become healthy, and takes back one that does not.
package rollback

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/health"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/undo"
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

// Await waits for what a repair has written to a cluster, and adds the outcome to the cluster's report.
func (g Guard) Await(ctx context.Context, member *fleet.Member, written *repairs.Hook, cluster *report.Cluster) {
	wait := health.Wait{
		Pool: member.Pool, Routes: member.Cluster.Routes, Limit: g.Limit, LookLimit: g.Engine.Timeout,
		Progress: func(ailments []health.Ailment) { g.tellOf(cluster.Name, ailments) },
	}
	ailments := wait.Until(ctx, written.Subjects())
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
	case g.Rollbacks != nil && ctx.Err() != nil:
		cluster.Errors = append(cluster.Errors, report.Note{Message: "the wait was interrupted, so the repair is not rolled back"})
	case g.Rollbacks != nil:
		g.rollBack(ctx, member, written, cluster)
	}
	engine.Conclude(cluster, cluster.State == report.ClusterUnreachable)
}

func (g Guard) tellOf(cluster string, ailments []health.Ailment) {
	what := ailments[0].String()
	if len(ailments) > 1 {
		what = fmt.Sprintf("%d objects, among them %s", len(ailments), what)
	}
	g.Tell(fmt.Sprintf("%s: waiting for %s: %s", cluster, what, ailments[0].Reason))
}

// rollBack takes a cluster's repair back from memory, which has the secrets that the journal lacks.
func (g Guard) rollBack(ctx context.Context, member *fleet.Member, written *repairs.Hook, cluster *report.Cluster) {
	g.Tell(cluster.Name + ": rolling back")
	e := undo.Reconciler{Writes: written.Writes(), SpareData: !g.Engine.Judge.Prune}.Engine(g.Engine, true)
	// Half a rollback is worse than either state, so only the cluster's time limit ends it.
	outcome := e.Run(context.WithoutCancel(ctx), member.Destination, engine.Request{Mode: engine.Repair, Hooks: g.Rollbacks().Hooks(member)})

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
