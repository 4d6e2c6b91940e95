package kube

import (
	"context"
	"net/http"
	"time"
)

// signOfLife is how long a request waits for a server that was silent. A slower
// answer still counts, for the request after it.
const signOfLife = 500 * time.Millisecond

type skipSilentKey struct{}

// SkipSilent returns a context under which a server that gave no answer last
// time is not waited for again, but tried in the background.
func SkipSilent(ctx context.Context) context.Context {
	return context.WithValue(ctx, skipSilentKey{}, true)
}

func (c *Client) stillSilent(ctx context.Context) error {
	silence := c.silence.Load()
	if silence == nil || ctx.Value(skipSilentKey{}) == nil {
		return nil
	}
	probed := c.probing.DoChan("", func() (any, error) {
		// Any answer will do. Close and the limit on connecting end the wait.
		response, err := c.open(context.WithoutCancel(ctx), request{method: http.MethodGet, path: "/version"})
		if err == nil {
			_ = response.Body.Close()
		}
		return nil, err
	})
	select {
	case probe := <-probed:
		return probe.Err
	case <-time.After(signOfLife):
	case <-ctx.Done():
	}
	return silence
}
