package undo

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Scope is a past repair, placed on the clusters as they are found today.
type Scope struct {
	// Members holds the undo of each member, by its name.
	Members map[string]Reconciler
	// Lost tells of the clusters that are no longer found, and of writes that the record may lack.
	Lost []report.Note
}

// Narrow keeps the members of a survey that a repair wrote to. With anyContext, one context may
// stand in for another, and the servers' identities show whether it leads to the same clusters.
func Narrow(survey *fleet.Survey, record *journal.Record, anyContext bool) Scope {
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
	scope := Scope{Members: map[string]Reconciler{}}
	for _, writes := range journal.GroupBy(record.Writes, func(w *journal.Write) journal.Cluster { return w.Cluster }) {
		c := writes[0].Cluster
		if m, found := members[keyOf(c.System, c.Context, c.Seed, c.ID)]; found {
			scope.Members[m.Info.Name] = Reconciler{Writes: writes, AnyAddress: record.AnyAddress}
		} else {
			scope.Lost = append(scope.Lost, report.Note{Message: fmt.Sprintf("cluster %s is no longer found through context %s", c.Name, c.Context)})
		}
	}
	survey.Members = slices.DeleteFunc(survey.Members, func(m fleet.Member) bool { return scope.Members[m.Info.Name].Writes == nil })
	if len(scope.Lost) == 0 {
		survey.Gaps = nil
	}
	scope.Lost, survey.Warnings = append(scope.Lost, record.UndoErrors()...), nil
	return scope
}

// Engine returns one that runs the undo, with the settings of another. The repair has
// applied the user's rules and filters, and the undo takes back all that it then wrote.
func (r Reconciler) Engine(base *engine.Engine, prune bool) *engine.Engine {
	r.IncludePaused = base.IncludePaused
	e := *base
	e.Reconcilers = func(*plan.Cluster) []plan.Reconciler { return []plan.Reconciler{r} }
	e.Rivals, e.Objects, e.JudgeFor = nil, nil, nil
	e.Judge = judge.Judge{Prune: prune, Recreate: base.Judge.Recreate}
	return &e
}
