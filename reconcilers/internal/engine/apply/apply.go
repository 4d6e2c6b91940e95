// Package apply carries decisions out. Every write to a cluster is made here,
// between the two hooks, and comes back as a Mutation.
package apply

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/rescue"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Mutation is one change to one object: what was, or would be, sent.
type Mutation struct {
	// Verb is Create, Update or Delete. A re-creation is a deletion and a creation.
	Verb   report.Action
	DryRun bool
	// OwnersOnly is set for the update of managedFields alone that follows a guest's write.
	OwnersOnly bool
	// Before is the object as it was read; nil for a creation.
	Before *plan.Live
	// Desired is the whole object as it is meant to be; nil for a deletion.
	Desired plan.Body

	// After is the object as the server left it; nil if it is gone, or the
	// write failed. After a deletion, it is set only if finalizers hold the object.
	After *plan.Live
	// Err is why the write failed. If MayHaveArrived says so, it may have been made all the same.
	Err error
	// Untried is set for the dry run of an object whose namespace or CRD does not exist yet.
	Untried bool
}

// Hooks are told of each mutation, a dry run's too.
type Hooks interface {
	// Before gets the mutation without its outcome. An error keeps it from being sent.
	Before(ctx context.Context, m Mutation) error
	After(ctx context.Context, m Mutation)
}

// Neighbours says what else the plan of an object wants, and has done so far.
type Neighbours struct {
	// WantsNamespace and WantsDefinition are set if the plan also wants the object's namespace, or its CRD.
	WantsNamespace, WantsDefinition bool
	// WroteDefinition is set if this repair has written that CRD.
	WroteDefinition bool
	Origin
}

// An Origin is where the plan's other objects come from, for one that is missing and cannot tell.
type Origin struct {
	Deployer plan.Deployer
	// Release is set if they all belong to one. Helm refuses to take on an object without its marks.
	Release deployers.Release
	// Tool is set if a GitOps controller deploys them, and Marked is then one with the marks that they all have, or nil.
	Tool   *deployers.Tool
	Marked *plan.Live
}

// A Writer writes one object.
type Writer struct {
	Server     *read.Server
	Hooks      Hooks
	DryRun     bool
	Neighbours Neighbours
	// Recorded returns an object as its Helm release has it; nil if no release does.
	Recorded func(*plan.Live) plan.Body
	// Rescue may be nil.
	Rescue *rescue.Store
}

// ErrStale says that the object is no longer as it was read.
var ErrStale = errors.New("the object keeps changing")

// Apply carries out a decision's action. It returns the mutations that it
// tried, in order, and fails with ErrStale if the decision is out of date.
func (w Writer) Apply(ctx context.Context, d judge.Decision) ([]Mutation, error) {
	client, err := w.Server.Client(ctx)
	if err == nil && !w.DryRun && d.Intent != plan.Absent {
		d, err = minted(d)
	}
	if err != nil {
		return nil, err
	}
	a := &action{Writer: w, Decision: d, client: client}
	switch d.Action {
	case report.ActionCreate:
		err = a.create(ctx)
	case report.ActionUpdate:
		err = a.update(ctx)
	case report.ActionRecreate:
		err = a.recreate(ctx)
	case report.ActionDelete:
		err = a.delete(ctx)
	}
	if IsStale(err) || d.Live != nil && isGone(err, d.Name) {
		err = ErrStale
	}
	if err == nil && d.Action != report.ActionDelete && (d.Policy.IsAuthored() || d.FormerOwners != nil) {
		err = a.handBack(ctx)
	}
	return a.mutations, err
}

// minted asks the reconciler for real keys and tokens. Generating them is slow, so it is left until the write.
func minted(d judge.Decision) (judge.Decision, error) {
	if d.Policy.IsAuthored() {
		return d, nil
	}
	given, err := d.Object.Want(d.Live, plan.Minter{Real: true})
	if err != nil {
		return d, err
	}
	return d.WithMinted(given), nil
}

// An action is one decision on its way to the server.
type action struct {
	Writer
	judge.Decision
	client    *kube.Client
	mutations []Mutation
}

// mutate sends one mutation between the hooks.
func (a *action) mutate(ctx context.Context, m Mutation, send func() (*plan.Live, error)) error {
	m.DryRun = a.DryRun
	if err := a.Hooks.Before(ctx, m); err != nil {
		return err
	}
	if m.After, m.Err = send(); errors.Is(m.Err, errUntried) {
		m.Err, m.Untried = nil, true
	}
	if m.Err == nil && !m.DryRun {
		a.Server.Wrote(a.Kind, a.name(), m.After)
	}
	a.mutations = append(a.mutations, m)
	a.Hooks.After(ctx, m)
	return m.Err
}

func (a *action) delete(ctx context.Context) error {
	return a.mutate(ctx, Mutation{Verb: report.ActionDelete, Before: a.Live}, func() (*plan.Live, error) {
		held, err := a.client.Delete(ctx, a.request(a.DryRun), a.Live)
		if err != nil || a.DryRun {
			return nil, err
		}
		return a.awaitFinalizers(ctx, held), nil
	})
}

// finalizerPatience is how long a deletion is watched. Most finalizers take a moment, and some for ever.
const finalizerPatience = 3 * time.Second

// awaitFinalizers returns the object if they still hold it.
func (a *action) awaitFinalizers(ctx context.Context, held *plan.Live) *plan.Live {
	isReleased := func() bool { return held == nil || len(held.GetFinalizers()) == 0 || held.GetUID() != a.Live.GetUID() }
	_ = wait.PollUntilContextTimeout(ctx, 2*pollInterval, finalizerPatience, true, func(context.Context) (bool, error) {
		if !isReleased() {
			if current, err := a.client.Get(ctx, a.Kind, a.name()); err == nil {
				held = current
			}
		}
		return isReleased(), nil
	})
	if isReleased() {
		return nil
	}
	return held
}

func (a *action) name() kube.Name { return kube.Name{Namespace: a.Namespace, Name: a.Name} }

func (a *action) request(dryRun bool) kube.Write {
	return kube.Write{
		Kind: a.Kind, Name: a.name(), Status: a.Status, Manager: a.Manager,
		DryRun: dryRun, RejectUnknownFields: a.Policy.IsFromFiles(), Orphan: a.KeepsPods,
	}
}
