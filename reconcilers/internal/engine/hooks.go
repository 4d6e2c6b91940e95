package engine

import (
	"context"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Proposal is a write that a repair is about to make.
type Proposal struct {
	ID     report.ObjectID
	Action report.Action
	Effect string
	// Revision, Goal and Symptom are the fingerprints of judge.Decision.
	Revision, Goal, Symptom uint64
	// LastWriter is the manager behind the latest of the changes. Nobody is on record for a removal.
	LastWriter string
}

func propose(d judge.Decision) Proposal {
	proposal := Proposal{
		ID: idOf(d.Object), Action: d.Action, Effect: d.SideEffect(),
		Revision: d.Revision(), Goal: d.Goal(), Symptom: d.Symptom(),
	}
	var latest time.Time
	for _, change := range d.Changes {
		if author := d.Author(change); author != nil && !author.Time.Before(latest) {
			proposal.LastWriter, latest = author.Name, author.Time
		}
	}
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

func (o objectHooks) with(m apply.Mutation) Write {
	o.write.Mutation = m
	return o.write
}

func (o objectHooks) Before(ctx context.Context, m apply.Mutation) error {
	for _, hook := range o.hooks {
		if err := hook.Before(ctx, o.with(m)); err != nil {
			return err
		}
	}
	return nil
}

func (o objectHooks) After(ctx context.Context, m apply.Mutation) {
	for _, hook := range o.hooks {
		hook.After(ctx, o.with(m))
	}
}
