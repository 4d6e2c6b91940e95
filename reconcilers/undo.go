package reconcilers

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/undo"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// PlanUndo shows what taking back the last repair of one cluster would do.
func (f *Fleet) PlanUndo(ctx context.Context, cluster string) (report.UndoPlan, error) {
	member := f.roster.Current().Member(cluster)
	if member == nil {
		return report.UndoPlan{}, fmt.Errorf("cluster %s is not in the fleet", cluster)
	} else if f.options.Journal == nil {
		return report.UndoPlan{}, errors.New("the journal is off")
	}
	past, err := f.options.Journal.Find("", Query{Clusters: []string{cluster}, Contexts: []string{member.Entry}})
	if err != nil {
		return report.UndoPlan{}, err
	}
	record := repairs.Undoable(past)
	e := undo.Reconciler{Writes: record.Writes}.Engine(f.inputs.Load().Engine, f.options.Prune)
	run := func(ctx context.Context, request engine.Request) *report.Cluster {
		cluster := e.Run(ctx, member.Destination, request).Cluster
		cluster.Errors = append(cluster.Errors, record.UndoErrors()...)
		engine.Conclude(&cluster, cluster.State == report.ClusterUnreachable)
		return &cluster
	}
	shown := run(ctx, engine.Request{Refresh: true})
	carryOut := func(ctx context.Context) *report.Cluster {
		r := f.record(repairs.FromUndo, past.Summary().ID)
		defer r.Close()
		return run(ctx, engine.Request{Mode: engine.Repair, Veto: engine.UnlessShown(shown.Objects), Hooks: r.Hooks(member)})
	}
	return report.UndoPlan{Repair: past.Summary(), Plan: shown, CarryOut: carryOut}, nil
}
