package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// deletionTimeout is how long finalizers may hold an object that is being replaced.
	deletionTimeout = time.Minute
	// creationTimeout is how long the creation is tried, and refusalTimeout how long while the server says no.
	creationTimeout = 30 * time.Second
	refusalTimeout  = 2 * time.Second
)

// recreate deletes an object only once the server has shown that it would accept the new one.
func (a *action) recreate(ctx context.Context) error {
	body := a.marked(a.Replacement())
	if err := a.tryReplacement(ctx, body); err != nil {
		return err
	}
	if a.DryRun {
		return a.delete(ctx)
	}
	file := a.save(ctx, body)
	if ctx.Err() != nil {
		file.Remove()
		return context.Cause(ctx)
	}
	if file.Path != "" {
		// A second Ctrl-C ends the process before it can print a report.
		stop := context.AfterFunc(ctx, func() {
			a.Rescue.Warn(fmt.Sprintf("%s is still being re-created. It is saved in %s, from which the next run finishes if this one cannot", a.Ref, file.Path))
		})
		defer stop()
	}
	// From here on, giving up could leave the object deleted.
	mayBeGone, err := a.replace(context.WithoutCancel(ctx), body)
	if err == nil || !mayBeGone {
		file.Remove()
		return err
	}
	return naming(file, err)
}

// replace deletes the object and creates it again.
func (a *action) replace(ctx context.Context, body plan.Body) (mayBeGone bool, err error) {
	err = a.mutate(ctx, Mutation{Verb: report.ActionDelete, Before: a.Live}, func() (*plan.Live, error) {
		mayBeGone, err = a.deleteAndWait(ctx)
		return nil, err
	})
	if err != nil {
		return mayBeGone, err
	}
	return true, a.mutate(ctx, Mutation{Verb: report.ActionCreate, Desired: body}, func() (*plan.Live, error) { return a.createAgain(ctx, body) })
}

func (a *action) tryReplacement(ctx context.Context, body plan.Body) error {
	if facts := a.Rules.Facts.Recreation; facts.Allocations != nil {
		if err := a.checkAllocations(ctx, body, facts.Allocations); err != nil {
			return fmt.Errorf("not deleted, since the new object might be refused: %w", err)
		}
		body = facts.WithoutHeld(body, a.Live.Object)
	}
	// The server checks the name last, so "already exists" means that validation and admission have passed.
	switch _, err := a.client.Create(ctx, a.request(true), body); {
	case err == nil:
		return ErrStale
	case !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("not deleted, since the new object would be refused: %w", err)
	default:
		return nil
	}
}

// checkAllocations finds out what a dry run does not: whether another object
// holds an address or a port that the new one asks for.
func (a *action) checkAllocations(ctx context.Context, body plan.Body, allocations func(plan.Body) []string) error {
	held := allocations(a.Live.Object)
	asked := slices.DeleteFunc(allocations(body), func(allocation string) bool { return slices.Contains(held, allocation) })
	if len(asked) == 0 {
		return nil
	}
	others, err := new(read.Log).View(a.Writer.Server).List(ctx, plan.Query{Kind: a.Kind})
	if err != nil {
		return fmt.Errorf("finding out whether %s is free: %w", asked[0], err)
	}
	for _, other := range others {
		for _, allocation := range allocations(other.Object) {
			if slices.Contains(asked, allocation) {
				return fmt.Errorf("%s belongs to %s", allocation, a.Kind.On("", other.GetNamespace(), other.GetName()))
			}
		}
	}
	return nil
}

// deleteAndWait returns no error once the object is gone.
func (a *action) deleteAndWait(ctx context.Context) (mayBeGone bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, deletionTimeout)
	defer cancel()
	_, unanswered := a.client.Delete(ctx, a.request(false), a.Live)
	if unanswered != nil && !MayHaveArrived(unanswered) {
		return false, unanswered
	}
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		switch current, err := a.client.Get(ctx, a.Kind, a.name()); {
		case apierrors.IsForbidden(err) && unanswered == nil:
			// The object may have been what gave us access. Creating it will tell.
			return true, nil
		case err != nil:
			return false, nil //nolint:nilerr // The server may come back.
		case current == nil || current.GetUID() != a.Live.GetUID():
			return true, nil
		case current.GetDeletionTimestamp() == nil:
			return false, unanswered
		default:
			return false, nil
		}
	})
	if err != nil && ctx.Err() != nil {
		return true, fmt.Errorf("its deletion has not been seen to end within %s; run again to create it", deletionTimeout)
	}
	// A deletion that got no answer may yet arrive.
	return true, err
}

// createAgain outlasts a failing request. The server has just accepted this very
// object in a dry run, so even a refusal may be a gateway's, or come from a quota that lags.
func (a *action) createAgain(ctx context.Context, body plan.Body) (created *plan.Live, err error) {
	start := time.Now()
	// After a timeout, the last attempt's error says more than the timeout does.
	_ = wait.PollUntilContextTimeout(ctx, 4*pollInterval, creationTimeout, true, func(ctx context.Context) (bool, error) {
		created, err = a.createOnce(ctx, body, false)
		refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || isGone(err, a.Namespace)
		return err == nil || IsStale(err) || refused && time.Since(start) > refusalTimeout, nil
	})
	return created, err
}
