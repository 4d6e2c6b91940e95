package engine

import (
	"context"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Proposal is a write that a repair is about to make.
type Proposal struct {
	// IsInventory is set for our own record of an ApplySet's members.
	IsInventory bool

	ID     report.ObjectID
	Action report.Action
	Effect string
	// Revision, Goal and Symptom are fingerprints: of the drift as shown, of the desired object, and of who wrote what.
	Revision, Goal, Symptom uint64
	// LastWriter is the manager behind the latest of the changes. Nobody is on record for a removal.
	LastWriter string
	// ByProgram is set if that manager is no person's tool.
	ByProgram bool

	// authored is set for an object of files or of a record, and drifted unless only its owners change.
	authored, drifted bool
}

func propose(r *result) Proposal {
	proposal := Proposal{
		ID: idOf(r.Object), Action: r.Action, Effect: r.SideEffect(),
		Revision: r.revision(), Goal: r.goal(), Symptom: r.symptom(),
		authored: holds.Cover(r.Object), drifted: r.State.Drifted(),
	}
	var latest time.Time
	for _, change := range r.Changes {
		if author := r.Author(change); author != nil && !author.Time.Before(latest) {
			proposal.LastWriter, proposal.ByProgram, latest = author.Name, !r.Rules.Additions.Roles.ByHand(author), author.Time
		}
	}
	proposal.IsInventory = !r.Policy.AllowsIgnoring()
	return proposal
}

// A Write is a mutation with its circumstances. Its values are not masked.
type Write struct {
	apply.Mutation
	Cluster    report.ClusterInfo
	Reconciler string
	Source     *report.Source
	ID         report.ObjectID
	Decision   *judge.Decision
	// Mask returns the mask for the object in the given forms, even if the report shows secrets.
	Mask func(forms ...plan.Body) *mask.Mask
	// Server is where the object lives. It can be read only while the pass lasts.
	Server *read.Server
}

// A Hook is told of each write, a dry run's too, and of many at once.
type Hook interface {
	// Before gets the write without its outcome. An error keeps it from being sent.
	Before(ctx context.Context, write Write) error
	After(ctx context.Context, write Write)
}

// objectHooks passes the mutations of one object on to the request's hooks.
type objectHooks struct {
	hooks []Hook
	write Write
}

func (h objectHooks) with(m apply.Mutation) Write {
	h.write.Mutation = m
	return h.write
}

func (h objectHooks) Before(ctx context.Context, m apply.Mutation) error {
	for _, hook := range h.hooks {
		if err := hook.Before(ctx, h.with(m)); err != nil {
			return err
		}
	}
	return nil
}

func (h objectHooks) After(ctx context.Context, m apply.Mutation) {
	for _, hook := range h.hooks {
		hook.After(ctx, h.with(m))
	}
}
