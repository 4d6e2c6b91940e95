package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const (
	maxRetries = 10
	// maxResponse bounds what a broken server can make us hold.
	maxResponse = 1 << 30
	// discoveryLag is how long discovery and the API may disagree on a CRD that is coming or going.
	discoveryLag = 400 * time.Millisecond
)

type request struct {
	method      string
	path        string
	about       subject
	query       url.Values
	accept      string
	contentType string
	body        []byte
	// packed is set if the answer would gain little from being compressed.
	packed bool
}

// A subject is what a request is about: objects of a kind, or an API.
type subject struct {
	kind plan.Kind
	// name is empty for a list.
	name        Name
	subresource string
	// api is the group, or the group and version, that discovery is asked about.
	api string
}

// to aims the request at a subresource of its object.
func (r request) to(subresource string) request {
	r.path += "/" + subresource
	r.about.subresource = subresource
	return r
}

// do sends a request and returns the body of a successful response. It fails
// with plan.ErrNoAPI only on the API server's own word.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	for pause := discoveryLag / 4; ; pause *= 2 {
		body, err := c.exchange(ctx, r)
		if !errors.Is(err, errDoubtful404) || !r.about.mayBeUnserved() {
			return body, err
		}
		switch lacks, err := c.lacks(ctx, r.about); {
		case err != nil && !errors.Is(err, errDoubtful404):
			return nil, err
		case err == nil && lacks:
			return nil, plan.ErrNoAPI
		case err != nil || pause > discoveryLag || !sleep(ctx, pause):
			return nil, errDoubtful404
		}
	}
}

func (s subject) mayBeUnserved() bool {
	return s.api != "" || s.subresource != "" || s.kind.Resource != "" && !isBuiltin(s.kind)
}

// sleep reports whether ctx has lasted for the whole pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// exchange waits and tries again as long as the server asks for that.
func (c *Client) exchange(ctx context.Context, r request) ([]byte, error) {
	if err := c.stillSilent(ctx); err != nil {
		return nil, err
	}
	asked := time.Now()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, c.unreachable(context.Cause(ctx))
	}
	for attempt := 0; ; attempt++ {
		response, err := c.open(ctx, r)
		if err != nil {
			return nil, err
		}
		body, err := readBody(response)
		// On a 401 the credential plugin runs again, and the body may have timed out meanwhile.
		if err != nil && response.StatusCode != http.StatusUnauthorized {
			return nil, c.unreachable(err)
		}
		reportAnswer(ctx, asked)
		reportWarnings(ctx, r, response.Header)
		if response.StatusCode < http.StatusMultipleChoices {
			return body, nil
		}
		if delay, retry := retryDelay(response); !retry || attempt == maxRetries || !sleep(ctx, delay) {
			return nil, statusError(response, body)
		}
		asked = time.Now()
	}
}

func retryDelay(response *http.Response) (time.Duration, bool) {
	seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
	if response.StatusCode == http.StatusTooManyRequests && err != nil {
		return time.Second, true
	}
	retriable := response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError
	return time.Duration(seconds) * time.Second, retriable && err == nil
}

func readBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if len(body) == maxResponse {
		return nil, errors.New("the response is over 1 GiB")
	}
	return body, err
}

// open returns a response as soon as its header is there. A read is sent again
// to the next address, or over a new connection if the old one broke; a write
// never is, since it may have arrived.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	attempts := len(c.urls)
	if c.answering.Load() {
		attempts++
	}
	for attempt := 1; ; attempt++ {
		index := c.current.Load()
		response, err := c.send(ctx, c.urls[index], r)
		if err == nil {
			c.answering.Store(true)
			c.silence.Store(nil)
			return response, nil
		}
		failure := c.unreachable(err)
		if ctx.Err() != nil {
			return nil, failure
		}
		c.answering.Store(false)
		c.silence.Store(failure)
		c.dropIdleConnections()
		c.current.CompareAndSwap(index, (index+1)%int32(len(c.urls)))
		if attempt == attempts || r.method != http.MethodGet {
			return nil, failure
		}
	}
}

func (c *Client) send(ctx context.Context, base string, r request) (*http.Response, error) {
	target := base + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	httpRequest, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	httpRequest.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.packed {
		httpRequest.Header.Set("Accept-Encoding", "identity")
	}
	if r.contentType != "" {
		httpRequest.Header.Set("Content-Type", r.contentType)
	}
	return c.http.Do(httpRequest)
}
