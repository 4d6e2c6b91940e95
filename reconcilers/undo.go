package reconcilers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/undo"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func searchOf(o Options) journal.Search {
	return journal.Search{KKPNamespace: o.KKP.Namespace, KKPWorkerName: o.KKP.WorkerName, ArgoCDNamespace: o.ArgoCD.Namespace}
}

// searchAsFor makes the options find the clusters of a past repair.
func (o *Options) searchAsFor(record *journal.Record) {
	o.KKP.Namespace = cmp.Or(o.KKP.Namespace, record.Search.KKPNamespace)
	o.KKP.WorkerName = cmp.Or(o.KKP.WorkerName, record.Search.KKPWorkerName)
	o.ArgoCD.Namespace = cmp.Or(o.ArgoCD.Namespace, record.Search.ArgoCDNamespace)
}

// chooseUndo looks for the systems that a past repair's clusters belong to.
func (f *Fleet) chooseUndo() error {
	record := f.options.Undo.undoable()
	if len(record.Writes) == 0 {
		return fmt.Errorf("repair %s changed nothing, so there is nothing to undo", record.ID)
	}
	f.options.searchAsFor(record)
	clusters := record.Clusters()
	has := func(name report.System) bool {
		return slices.ContainsFunc(clusters, func(c journal.Cluster) bool { return c.System == name })
	}
	f.withEntries = has(report.SystemContext)
	for _, s := range systems {
		if !has(s.name) {
			continue
		}
		finder, err := s.finder(f.options)
		if err != nil {
			return err
		}
		f.finders = append(f.finders, finder)
	}
	return nil
}

// aimUndo keeps the members that the past repair wrote to, and has the engine take those writes back.
func (f *Fleet) aimUndo(survey *fleet.Survey) {
	record := f.options.Undo.undoable()
	// One context may stand in for another. The servers' identities show whether it leads to the same clusters.
	anyContext := len(f.entries) == 1 && len(f.options.Undo.Contexts()) == 1
	type key struct {
		system            report.System
		context, seed, id string
	}
	keyOf := func(system report.System, context, seed, id string) key {
		if anyContext {
			context = ""
		}
		if system == report.SystemContext {
			id = ""
		}
		return key{system, context, seed, id}
	}
	members := map[key]fleet.Member{}
	for _, m := range survey.Members {
		members[keyOf(m.Cluster.System, m.Entry, m.Cluster.Seed, m.Cluster.Name)] = m
	}
	f.undone = map[string][]*journal.Write{}
	for _, writes := range journal.GroupBy(record.Writes, func(w *journal.Write) journal.Cluster { return w.Cluster }) {
		c := writes[0].Cluster
		if m, found := members[keyOf(c.System, c.Context, c.Seed, c.ID)]; found {
			f.undone[m.Info.Name] = writes
		} else {
			f.lost = append(f.lost, report.Note{Message: fmt.Sprintf("cluster %s is no longer found through context %s", c.Name, c.Context)})
		}
	}
	survey.Members = slices.DeleteFunc(survey.Members, func(m fleet.Member) bool { return f.undone[m.Info.Name] == nil })
	if len(f.lost) == 0 {
		survey.Gaps = nil
	}
	survey.Warnings = record.Warnings()
}

// engineFor returns the engine to run on a member.
func (f *Fleet) engineFor(member *fleet.Member) *engine.Engine {
	if f.options.Undo == nil {
		return f.engine
	}
	return f.undoing(undo.Reconciler{Writes: f.undone[member.Info.Name]}, f.options.Prune)
}

// undoing returns an engine that runs an undo. The repair has applied the
// user's rules and filters, and the undo takes back all that it then wrote.
func (f *Fleet) undoing(reconciler undo.Reconciler, prune bool) *engine.Engine {
	reconciler.IncludePaused = f.options.IncludePaused
	e := *f.engine
	e.Reconcilers = func(*plan.Cluster) []plan.Reconciler { return []plan.Reconciler{reconciler} }
	e.Rivals, e.Objects, e.JudgeFor = nil, nil, nil
	e.Judge = judge.Judge{Prune: prune, Recreate: f.options.Recreate}
	return &e
}

// A PlannedUndo is ready to take back the last repair of one cluster.
type PlannedUndo struct {
	Repair report.Repair
	Plan   *report.Cluster
	// CarryOut makes no deletion, re-creation or effect that Plan does not show.
	CarryOut func(context.Context) *report.Cluster
}

// PlanUndo shows what taking back the last repair of one cluster would do.
func (f *Fleet) PlanUndo(ctx context.Context, cluster string) (PlannedUndo, error) {
	member := f.roster.Current().Member(cluster)
	if member == nil {
		return PlannedUndo{}, fmt.Errorf("cluster %s is not in the fleet", cluster)
	} else if f.options.Journal == nil {
		return PlannedUndo{}, errors.New("the journal is off")
	}
	past, err := f.options.Journal.Find("", Query{Clusters: []string{cluster}, Contexts: []string{member.Entry}})
	if err != nil {
		return PlannedUndo{}, err
	}
	e := f.undoing(undo.Reconciler{Writes: past.undoable().Writes}, f.options.Prune)
	shown := e.Run(ctx, member.Destination, engine.Request{Refresh: true}).Cluster
	carryOut := func(ctx context.Context) *report.Cluster {
		r := f.record(originUndo, past.record.ID)
		defer r.close()
		request := engine.Request{Mode: engine.Repair, Veto: unlessShown(shown.Objects), Hooks: []engine.Hook{r.witness(member.Destination, false)}}
		return new(e.Run(ctx, member.Destination, request).Cluster)
	}
	return PlannedUndo{past.Summary(), &shown, carryOut}, nil
}
