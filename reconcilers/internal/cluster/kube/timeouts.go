package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// answerTimeout outlasts the 30 s that a server may wait for a webhook.
const answerTimeout = 45 * time.Second

type streamKey struct{}

// streaming marks a request whose body may pause for as long as its context lasts.
func streaming(ctx context.Context) context.Context { return context.WithValue(ctx, streamKey{}, true) }

// timed is the transport that bounds each wait for the server: for the header
// of an answer, and then for each part of its body. With --request-timeout it
// bounds the whole exchange instead, as in kubectl.
type timed struct {
	*Client

	base http.RoundTripper
}

func (c *Client) withTimeouts(base http.RoundTripper) http.RoundTripper { return timed{c, base} }

func (t timed) RoundTrip(request *http.Request) (*http.Response, error) {
	start, answering := time.Now(), t.answering.Load()
	limit := t.limits.Connect
	if answering {
		limit = cmp.Or(t.requestTimeout, answerTimeout)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer within %s", limit)) })
	defer timer.Stop()

	if !answering {
		select {
		case t.dialing <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		connected := sync.OnceFunc(func() { <-t.dialing })
		defer connected()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected() }}
		t.noteDistance(trace)
		ctx = httptrace.WithClientTrace(ctx, trace)
	}
	request = request.WithContext(ctx)
	t.uncompressedIfNear(request)
	response, err := t.base.RoundTrip(request)
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}

	body := &timedBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel}
	switch {
	case ctx.Value(streamKey{}) != nil:
	case t.requestTimeout > 0:
		body.timer = time.AfterFunc(t.requestTimeout-time.Since(start), func() { cancel(fmt.Errorf("no whole answer within %s", t.requestTimeout)) })
	default:
		body.timer = time.AfterFunc(answerTimeout, func() { cancel(fmt.Errorf("the answer has stalled for %s", answerTimeout)) })
		body.renew = true
	}
	response.Body = body
	return response, nil
}

type timedBody struct {
	io.ReadCloser

	ctx    context.Context
	cancel context.CancelCauseFunc
	// timer cancels the request; nil for a stream. With renew, each part of the body restarts it.
	timer *time.Timer
	renew bool
}

func (b *timedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if err == nil && b.renew {
		b.timer.Reset(answerTimeout)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		// HTTP/2 gives the context's error, and not its cause.
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *timedBody) Close() error {
	if b.timer != nil {
		b.timer.Stop()
	}
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// dropIdleConnections follows a connection's silent death. HTTP/1.1 has no
// pings, so each of the others would cost a timeout to find dead too.
func (c *Client) dropIdleConnections() { utilnet.CloseIdleConnectionsFor(c.own) }

// interruptible stops waiting for a credential plugin when the request's
// context ends, which client-go does not.
type interruptible struct{ http.RoundTripper }

func (i interruptible) RoundTrip(request *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	var sent atomic.Bool
	ctx, done := request.Context(), make(chan result, 1)
	traced := request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { sent.Store(true) }}))
	go func() {
		response, err := i.RoundTripper.RoundTrip(traced) //nolint:bodyclose // The caller does, or else the end of the context.
		done <- result{response, err}
	}()
	select {
	case r := <-done:
		return r.response, r.err
	case <-ctx.Done():
	}
	if !sent.Load() {
		return nil, fmt.Errorf("waiting for the credential plugin: %w", context.Cause(ctx))
	}
	return nil, context.Cause(ctx)
}
