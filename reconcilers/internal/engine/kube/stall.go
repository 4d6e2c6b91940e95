package kube

import (
	"context"
	"time"
)

// stallAfter is longer than a healthy server takes, and short enough that one
// that hangs does not hold up the clusters queued behind it.
const stallAfter = 500 * time.Millisecond

type stallKey struct{}

// OnStall returns a context under which stalled is called whenever a request
// has been waiting for long.
func OnStall(ctx context.Context, stalled func()) context.Context {
	return context.WithValue(ctx, stallKey{}, stalled)
}

func watchForStall(ctx context.Context) (stop func()) {
	stalled, ok := ctx.Value(stallKey{}).(func())
	if !ok {
		return func() {}
	}
	timer := time.AfterFunc(stallAfter, stalled)
	return func() { timer.Stop() }
}
