package rollback

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Pruning is the deletions of a repair, put off until the rest is healthy.
// No rollback could bring back what goes with an object, such as a claim's data.
type Pruning struct {
	engine *engine.Engine
	// request is the repair's, as it was.
	request engine.Request
	putOff  sets.Set[report.ObjectID]
}

// PutOffPruning keeps a repair's request from deleting anything, but to re-create it.
func PutOffPruning(e *engine.Engine, request *engine.Request) *Pruning {
	p := &Pruning{engine: e, request: *request, putOff: sets.New[report.ObjectID]()}
	request.Veto = func(write engine.Proposal) judge.Reason {
		reason := p.veto(write)
		if reason.Code == "" && write.Action == report.ActionDelete {
			p.putOff.Insert(write.ID)
			return judge.Reason{Code: report.ReasonWaiting, Subject: "the rest of the repair"}
		}
		return reason
	}
	return p
}

func (p *Pruning) veto(write engine.Proposal) judge.Reason {
	if p.request.Veto == nil {
		return judge.Reason{}
	}
	return p.request.Veto(write)
}

// Prune follows Await. If the cluster has no error, it makes the deletions and waits for them.
func (g Guard) Prune(ctx context.Context, member *fleet.Member, p *Pruning, recording *repairs.Recording, cluster *report.Cluster) {
	if p == nil || len(p.putOff) == 0 {
		return
	}
	rows := rowsByID(cluster)
	if cluster.Summary().Errors > 0 || ctx.Err() != nil {
		for id := range p.putOff {
			if row := rows[id]; row != nil {
				row.Message = "it is not pruned, since the rest of the repair has not become healthy"
			}
		}
		return
	}
	waited := func(id report.ObjectID) bool { return rows[id] != nil && rows[id].Reason == report.ReasonWaiting }
	written, request := recording.RememberingHook(member), p.request
	request.Hooks = []engine.Hook{written}
	request.Veto = func(write engine.Proposal) judge.Reason {
		// What has drifted during the wait may be somebody's fix, and a write to it could no longer be rolled back.
		if !waited(write.ID) && !write.IsInventory {
			return judge.Reason{Code: report.ReasonNotShown}
		}
		return p.veto(write)
	}
	pruned := p.engine.Run(ctx, member.Destination, request).Cluster
	outcomes := rowsByID(&pruned)
	// An object without an outcome has gone meanwhile.
	isGone := func(row report.Object) bool {
		return row.Reason == report.ReasonWaiting && outcomes[row.ObjectID] == nil && len(pruned.Errors)+len(pruned.Skipped) == 0
	}
	for _, outcome := range pruned.Objects {
		if row := rows[outcome.ObjectID]; row != nil && (waited(outcome.ObjectID) || outcome.State == report.ObjectError) {
			*row = outcome
		}
	}
	cluster.Objects = slices.DeleteFunc(cluster.Objects, isGone)
	cluster.Errors = append(cluster.Errors, pruned.Errors...)
	engine.Conclude(cluster, pruned.State == report.ClusterUnreachable)
	g.Rollbacks = nil
	g.Await(ctx, member, written, cluster)
}
