// Package undo wants the objects of a past repair as they were before it. It is
// a reconciler like any other, whose source is the journal.
package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
)

// Name is the reconciler's name.
const Name = "undo"

// A Reconciler takes back the writes of one repair to one cluster.
type Reconciler struct {
	Writes        []*journal.Write
	IncludePaused bool
	// SpareData leaves the created objects that hold data, even where deletions are allowed.
	SpareData bool
}

func (Reconciler) Name() string { return Name }

func (r Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	if cluster.Paused != "" && !r.IncludePaused {
		return plan.One(plan.Skipped(cluster.Paused), nil)
	}
	if err := r.checkIdentity(ctx, read); err != nil {
		return nil, err
	}
	var created, restored, inventories []*story
	for _, writes := range journal.ByObject(r.Writes) {
		s := &story{Write: writes[0], writes: writes}
		if s.schema = kinds.Schema(s.Kind.APIVersion, s.Kind.Name); s.schema == nil && !s.isCreation() {
			// Without a schema, a list counts as one value, which errs towards leaving the object alone.
			s.schema, _ = read.On(s.Server).Schema(ctx, s.Kind)
		}
		switch {
		case manifests.IsInventory(s.Before) || manifests.IsInventory(s.Sent):
			inventories = append(inventories, s)
		case s.isCreation():
			created = append(created, s)
		default:
			restored = append(restored, s)
		}
	}
	l := layout{Reconciler: r, read: read, created: created, restored: restored}
	for _, s := range inventories {
		if err := l.addInventory(ctx, s); err != nil {
			return nil, fmt.Errorf("ApplySet %s: %w", s.Name, err)
		}
	}
	for _, s := range created {
		if err := l.addDeletion(ctx, s); err != nil {
			return nil, fmt.Errorf("checking what deleting %s would take along: %w", s.Ref, err)
		}
	}
	return plan.One(l.plan(), nil)
}

// checkIdentity refuses a cluster that only has the name of the one that was repaired.
func (r Reconciler) checkIdentity(ctx context.Context, read plan.Reader) error {
	for _, writes := range journal.GroupBy(r.Writes, func(w *journal.Write) plan.Server { return w.Server }) {
		then := writes[0].Identity
		switch now, err := read.On(writes[0].Server).Identity(ctx); {
		case err != nil && (then.UID != "" || !now.Matches(then)):
			return err
		case now.Matches(then):
		case now.UID != "" && then.UID != "":
			return fmt.Errorf("this is not the cluster that was repaired, though it has its name: its namespace kube-system has the UID %s, not %s", now.UID, then.UID)
		default:
			return fmt.Errorf("this may not be the cluster that was repaired: its address or certificate authority has changed (%s, not %s), "+
				"and only the namespace kube-system could tell, which one of the two runs could not read", now.Address, then.Address)
		}
	}
	return nil
}

// A layout puts the objects of an undo in the order in which it is safe to write them.
type layout struct {
	Reconciler
	read              plan.Reader
	created, restored []*story

	// inventories go first, so that they cover the members that come back.
	inventories []plan.Stage
	// contents are deleted before their containers, which are CRDs and inventories.
	contents, containers []plan.Object
	// emptying is set if an inventory is deleted, which needs every member to have left it.
	emptying bool
	plan.Plan
}

func (l *layout) plan() plan.Plan {
	doomed := map[string]bool{}
	for _, s := range l.created {
		doomed[s.Name] = true
	}
	// What the repair pointed at a new object must point away from it before that is deleted.
	dependents := plan.Stage{Gate: true}
	byStage := map[kinds.Stage][]plan.Object{}
	for _, s := range l.restored {
		if l.emptying || s.cameToMention(doomed) {
			dependents.Objects = append(dependents.Objects, s.restoration())
		} else {
			stage := kinds.StageOf(s.Kind, s.Before)
			byStage[stage] = append(byStage[stage], s.restoration())
		}
	}
	l.Stages = l.inventories
	for _, stage := range slices.Sorted(maps.Keys(byStage)) {
		l.Stages = append(l.Stages, plan.Stage{Objects: byStage[stage]})
	}
	l.Stages = append(l.Stages, dependents, plan.Stage{Objects: l.contents, Gate: true}, plan.Stage{Objects: l.containers})
	return l.Plan
}
