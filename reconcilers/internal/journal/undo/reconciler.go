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
	// AnyAddress is set if the user has named the way to the cluster, which may then be another than the repair's.
	AnyAddress bool
}

func (Reconciler) Name() string { return Name }

func (r Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	if cluster.Paused != "" && !r.IncludePaused {
		return plan.One(plan.Skipped(cluster.Paused), nil)
	}
	if err := r.checkIdentity(ctx, read); err != nil {
		return nil, err
	}
	var created, restored, inventories []*history
	for _, writes := range journal.ByObject(r.Writes) {
		h := &history{Write: writes[0], writes: writes}
		if h.schema = kinds.Schema(h.Kind.APIVersion, h.Kind.Name); h.schema == nil && !h.isCreation() {
			// Without a schema, a list counts as one value, which errs towards leaving the object alone.
			h.schema, _ = read.On(h.Server).Schema(ctx, h.Kind)
		}
		switch {
		case manifests.IsInventory(h.Before) || manifests.IsInventory(h.Sent):
			inventories = append(inventories, h)
		case h.isCreation():
			created = append(created, h)
		default:
			restored = append(restored, h)
		}
	}
	l := layout{Reconciler: r, read: read, created: created, restored: restored}
	for _, h := range inventories {
		if err := l.addInventory(ctx, h); err != nil {
			return nil, fmt.Errorf("ApplySet %s: %w", h.Name, err)
		}
	}
	for _, h := range created {
		if err := l.addDeletion(ctx, h); err != nil {
			return nil, fmt.Errorf("checking what deleting %s would take along: %w", h.Ref, err)
		}
	}
	return plan.One(l.plan(), nil)
}

// checkIdentity refuses a cluster that only has the name of the one that was repaired.
func (r Reconciler) checkIdentity(ctx context.Context, read plan.Reader) error {
	for _, writes := range journal.GroupBy(r.Writes, func(w *journal.Write) plan.Server { return w.Server }) {
		then := writes[0].Identity
		now, err := read.On(writes[0].Server).Identity(ctx)
		hasUIDs := now.UID != "" && then.UID != ""
		switch {
		case err != nil && (then.UID != "" || now.Address != then.Address):
			return err
		case hasUIDs && !journal.IsUID(then.UID, now.UID):
			return fmt.Errorf("this is not the cluster that was repaired, though it has its name: its namespace kube-system has another UID, %s", now.UID)
		case hasUIDs && !r.AnyAddress && !then.SharesAddressOrAuthority(now):
			return fmt.Errorf("this may be a restored copy of the cluster that was repaired: both its address and its certificate authority differ (%s, not %s). "+
				"If it is the same cluster, give the ID of the repair and name the way with --context", now.Address, then.Address)
		case !hasUIDs && now.Address != then.Address:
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
	created, restored []*history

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
	for _, h := range l.created {
		doomed[h.Name] = true
	}
	// What the repair pointed at a new object must point away from it before that is deleted.
	dependents := plan.Stage{Gate: true}
	byStage := map[kinds.Stage][]plan.Object{}
	for _, h := range l.restored {
		if l.emptying || h.cameToMention(doomed) {
			dependents.Objects = append(dependents.Objects, h.restoration())
		} else {
			stage := kinds.StageOf(h.Kind, h.Before)
			byStage[stage] = append(byStage[stage], h.restoration())
		}
	}
	l.Stages = l.inventories
	for _, stage := range slices.Sorted(maps.Keys(byStage)) {
		l.Stages = append(l.Stages, plan.Stage{Objects: byStage[stage]})
	}
	l.Stages = append(l.Stages, dependents, plan.Stage{Objects: l.contents, Gate: true}, plan.Stage{Objects: l.containers})
	return l.Plan
}
