package envtest

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// patience is long because start-up is CPU-bound and CI machines are busy.
	// A server that crashes is reported at once.
	patience     = 5 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// retry calls try until it succeeds. On giving up it returns the last failure too.
func retry(ctx context.Context, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		last = try(ctx)
		return last == nil, nil
	})
	return errors.Join(err, last)
}

// interruptible runs create, which takes no context. If ctx ends first, it calls
// destroy until create gives up, since what it must destroy may not exist yet.
func interruptible(ctx context.Context, create, destroy func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result := make(chan error, 1)
	go func() { result <- create() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	for pause := pollInterval; ; pause = min(2*pause, 2*time.Second) {
		if err := destroy(); err != nil {
			return errors.Join(ctx.Err(), err)
		}
		select {
		case <-result:
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
