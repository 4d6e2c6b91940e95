// Package read is the engine's view of the servers during one pass: each thing
// is read once, wanted objects are read in batches, and what a reconciler read
// is on record.
package read

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Session remembers the reads of one pass, and holds its connections open.
type Session struct {
	pool *kube.Pool
	// shared, if set, answers what every cluster of a check asks alike.
	shared *Session
	// borrowed is set once shared has answered a list, and alone once it no longer may.
	borrowed, alone atomic.Bool
	// Routes records the credentials that were read.
	Routes Log
	// MayWrite is set, before any read, if the pass is a repair or the dry run of one.
	MayWrite bool
	// pageSize bounds the items of one answer to a list.
	pageSize int

	mu       sync.Mutex
	servers  map[kube.RouteKey]*Server
	releases []func()
}

// NewSession starts a session, which must be closed. shared may be nil.
func NewSession(pool *kube.Pool, shared *Session) *Session {
	return &Session{pool: pool, shared: shared, pageSize: 500, servers: map[kube.RouteKey]*Server{}}
}

// At returns the server at the end of a route, without connecting.
func (s *Session) At(route *plan.Route) *Server {
	key := kube.KeyOf(route)
	s.mu.Lock()
	defer s.mu.Unlock()
	server := s.servers[key]
	if server == nil {
		server = &Server{Key: key, session: s, route: route}
		s.servers[key] = server
		s.releases = append(s.releases, s.pool.Hold(key))
	}
	return server
}

// Forget drops everything that was read, once it is known to be out of date.
func (s *Session) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.servers {
		server.census.Store(nil)
		server.objects.forget(func(objectKey) bool { return true })
		server.lists.forget(func(plan.Query) bool { return true })
	}
}

// StopSharing makes the session read for itself from now on. It reports whether the
// session holds a list that it has not read itself, which may be too old to write by.
func (s *Session) StopSharing() (borrowed bool) {
	s.alone.Store(true)
	return s.borrowed.Swap(false)
}

// Close lets go of the session's connections.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
}

// Client connects on first use.
func (s *Server) Client(ctx context.Context) (*kube.Client, error) {
	if failure := s.failure.Load(); failure != nil {
		return nil, failure
	}
	return s.client.get(ctx, struct{}{}, func() (*kube.Client, error) {
		if s.route == nil || s.Reuse.Load() {
			if client := s.session.pool.Current(s.Key); client != nil {
				return client, nil
			}
		}
		client, err := s.connect(ctx)
		if _, known := errors.AsType[*kube.ServerError](err); err != nil && !known {
			err = &kube.ServerError{Err: err}
		}
		s.refused.Store(err != nil)
		return client, err
	})
}

// Failed reports whether the server has failed as a whole, so that there is
// nothing on it to watch.
func (s *Server) Failed() bool { return s.refused.Load() || s.failure.Load() != nil }

// call runs a request. Once the server has failed as a whole, the pass does not
// wait for it again, and every read gives the same error.
func call[T any](ctx context.Context, s *Server, send func(*kube.Client) (T, error)) (T, error) {
	var none T
	client, err := s.Client(ctx)
	if err != nil {
		return none, err
	}
	result, err := send(client)
	if failure, ok := errors.AsType[*kube.ServerError](err); ok {
		if s.route != nil && s.route.Hint != "" {
			failure = &kube.ServerError{Err: fmt.Errorf("%w (%s)", failure.Err, s.route.Hint), Unreachable: failure.Unreachable}
		}
		// That one caller has given up says nothing about the server. Nor does it
		// that one has run out of time, if other clusters share the server.
		if errors.Is(ctx.Err(), context.Canceled) || ctx.Err() != nil && s.Reuse.Load() {
			return none, failure
		}
		// Credentials that were issued to us may have been revoked early.
		s.session.pool.Expire(s.Key)
		s.failure.CompareAndSwap(nil, failure)
		return none, s.failure.Load()
	}
	return result, err
}
