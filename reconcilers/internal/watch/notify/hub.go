// Package notify tells subscribers when something that they read has changed.
//
// It keeps one watch for each server and kind, on metadata alone, and no copy
// of any object: a change only says where to look. So unrelated objects cost no
// memory, no Secret's value crosses the network for it, and no verdict rests on
// a stale cache.
//
// A watch that breaks is not restarted here. Its subscribers must read again
// anyway, and their next Follow brings it back, with fresh credentials.
package notify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
)

// A Listener is told of changes. Its methods must return at once, and not call
// into this package.
type Listener interface {
	// Changed reports a new resourceVersion, which is empty after a deletion.
	Changed(interest read.Interest, version string)
	// Covered says that new interests are now watched. What changed between
	// their reading and now has gone unseen.
	Covered()
	// Lost says that some interests are not watched until the next Follow.
	Lost()
}

// A Hub shares watches among subscribers. The zero value is ready to use.
type Hub struct {
	mu      sync.RWMutex
	streams map[scope]*stream
	running sync.WaitGroup
}

// Wait returns when all watches have ended, after all subscriptions are closed.
func (h *Hub) Wait() { h.running.Wait() }

// A Subscription is one listener's interests in the servers of a pool.
type Subscription struct {
	hub      *Hub
	pool     *kube.Pool
	listener Listener

	taps map[read.Interest]*tap
	// owed is set while the listener has a call of Covered to come.
	owed     bool
	failures map[scope]failure
}

// A failure is why a watch did not start or did not last, the last count times in a row.
type failure struct {
	err   error
	count int
}

// Subscribe starts a subscription with no interests. It must be closed.
func (h *Hub) Subscribe(pool *kube.Pool, listener Listener) *Subscription {
	return &Subscription{hub: h, pool: pool, listener: listener, failures: map[scope]failure{}}
}

// Close ends the watches that nobody else needs.
func (s *Subscription) Close() { s.Follow(nil) }

// Follow replaces the interests, whose connections the caller holds open. It
// reports whether all of them were watched already.
func (s *Subscription) Follow(interests []read.Interest) (covered bool) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	last := s.taps
	s.taps = make(map[read.Interest]*tap, len(interests))
	covered = !s.owed
	for _, interest := range interests {
		t := s.taps[interest]
		if t == nil {
			t = last[interest]
		}
		if t == nil {
			t = s.attach(interest)
			s.owed = s.owed || t.stream.live()
			covered = false
		}
		covered = covered && t.stream.live()
		s.taps[interest] = t
		delete(last, interest)
	}
	for _, t := range last {
		s.hub.detach(t)
	}
	s.settle()
	return covered
}

// Watches reports whether every change to an interest is being seen.
func (s *Subscription) Watches(interest read.Interest) bool {
	s.hub.mu.RLock()
	defer s.hub.mu.RUnlock()
	t := s.taps[interest]
	return t != nil && t.stream.live()
}

// Err says why an interest has repeatedly failed to be watched; nil if none has.
func (s *Subscription) Err() error {
	s.hub.mu.RLock()
	defer s.hub.mu.RUnlock()
	var first error
	for _, t := range s.taps {
		if f := s.failures[t.stream.scope]; f.count > 1 && (first == nil || f.err.Error() < first.Error()) {
			first = f.err
		}
	}
	return first
}

func (s *Subscription) attach(interest read.Interest) *tap {
	at := s.scopeOf(interest)
	t := &tap{interest: interest, subscriber: s, stream: s.hub.open(at, s.failures[at].count > 0)}
	if interest.Labels != "" {
		// The server has accepted it. Were it faulty, every object would count.
		t.selector, _ = labels.Parse(interest.Labels)
	}
	t.stream.taps[t.name()] = append(t.stream.taps[t.name()], t)
	return t
}

func (t *tap) name() kube.Name {
	return kube.Name{Namespace: t.interest.Namespace, Name: t.interest.Name}
}

// scopeOf picks the widest watch that our rights have not been found to forbid.
func (s *Subscription) scopeOf(interest read.Interest) scope {
	picked := scope{pool: s.pool, route: interest.Route, kind: interest.Kind}
	for _, picked.Name = range []kube.Name{{}, {Namespace: interest.Namespace}, {Namespace: interest.Namespace, Name: interest.Name}} {
		if !apierrors.IsForbidden(s.failures[picked].err) {
			break
		}
	}
	return picked
}

// settle calls Covered once for all the watches that start together.
func (s *Subscription) settle() {
	if !s.owed {
		return
	}
	for _, t := range s.taps {
		if !t.stream.live() {
			return
		}
	}
	s.owed = false
	s.listener.Covered()
}

func (h *Hub) open(at scope, failedBefore bool) *stream {
	if s := h.streams[at]; s != nil {
		return s
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &stream{scope: at, hub: h, client: at.pool.Current(at.route), stop: stop, onProbation: failedBefore, taps: map[kube.Name][]*tap{}}
	if h.streams == nil {
		h.streams = map[scope]*stream{}
	}
	h.streams[at] = s
	h.running.Go(func() { h.ended(s, s.run(ctx)) })
	return s
}

func (h *Hub) detach(t *tap) {
	s, name := t.stream, t.name()
	if s.taps[name] = slices.DeleteFunc(s.taps[name], func(other *tap) bool { return other == t }); len(s.taps[name]) == 0 {
		delete(s.taps, name)
	}
	if len(s.taps) == 0 {
		s.stop()
		delete(h.streams, s.scope)
	}
}

func (h *Hub) established(s *stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.live() {
		return
	}
	s.liveSince = time.Now()
	for subscriber := range s.subscribers() {
		delete(subscriber.failures, s.scope)
		subscriber.owed = true
		subscriber.settle()
	}
}

func (h *Hub) ended(s *stream, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	subscribers := s.subscribers()
	for subscriber, taps := range subscribers {
		for _, t := range taps {
			delete(subscriber.taps, t.interest)
			h.detach(t)
		}
		if !s.live() || time.Since(s.liveSince) < probation {
			cause := fmt.Errorf("cannot watch %s: %w", s.kind.Resource, err)
			subscriber.failures[s.scope] = failure{err: cause, count: subscriber.failures[s.scope].count + 1}
		}
		subscriber.listener.Lost()
		subscriber.settle()
	}
}

func (s *stream) subscribers() map[*Subscription][]*tap {
	found := map[*Subscription][]*tap{}
	for _, taps := range s.taps {
		for _, t := range taps {
			found[t.subscriber] = append(found[t.subscriber], t)
		}
	}
	return found
}
