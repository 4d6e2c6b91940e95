package resources

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

// firstTurn is how long a controller that is ready gets to restore envoy's
// configuration. It cannot be for good: one whose every pass fails stays ready.
const firstTurn = 3 * time.Second

// afterKKPsTurn lets KKP restore envoy's configuration, in the spelling that the
// agent's checksum was taken of. We write only if a second read finds it unchanged.
func afterKKPsTurn(found *plan.Live) func(context.Context, plan.Reader) error {
	return func(ctx context.Context, fresh plan.Reader) error {
		select {
		case <-time.After(firstTurn):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		now, err := fresh.Get(ctx, input.EnvoyConfigMap)
		if err == nil && now.Text("metadata", "resourceVersion") != found.Text("metadata", "resourceVersion") {
			return plan.ErrOutdated
		}
		return err
	}
}

// unlessBindingsChanged lists the dashboard's bindings again. KKP names its own
// at random, so the server would not refuse ours beside one that has just come.
func unlessBindingsChanged(found []*plan.Live) func(context.Context, plan.Reader) error {
	return func(ctx context.Context, fresh plan.Reader) error {
		now, err := fresh.On(plan.User).List(ctx, input.BindingsQuery)
		if err == nil && !slices.EqualFunc(found, now, func(a, b *plan.Live) bool { return a.GetUID() == b.GetUID() }) {
			return plan.ErrOutdated
		}
		return err
	}
}
