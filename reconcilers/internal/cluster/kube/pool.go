package kube

import (
	"crypto/sha256"
	"fmt"
	"net"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A RouteKey identifies a route within a pool. It is empty for the entry.
type RouteKey string

// KeyOf returns the key of a route.
func KeyOf(route *plan.Route) RouteKey {
	if route == nil {
		return ""
	}
	return RouteKey(fmt.Sprintf("%s>%#v%q%s%v", KeyOf(route.Via), route.Credentials, route.URLs, route.DialIP, route.Scope))
}

// A Pool holds the connections that are reached from one kubeconfig context.
type Pool struct {
	entry  *Client
	limits Limits

	mu     sync.Mutex
	routes map[RouteKey]*pooled
}

// pooled is a route's connection, which lives as long as someone holds it.
type pooled struct {
	holders    int
	client     *Client
	kubeconfig [sha256.Size]byte
	renewAt    time.Time
	readOnly   bool
}

// NewPool starts from the user's own, trusted, configuration.
func NewPool(entry *rest.Config, limits Limits) (*Pool, error) {
	client, err := NewClient(entry, limits)
	if err != nil {
		return nil, err
	}
	return &Pool{entry: client, limits: limits, routes: map[RouteKey]*pooled{}}, nil
}

// Hold keeps a route's connection open until release is called, once.
func (p *Pool) Hold(key RouteKey) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	route := p.routes[key]
	if route == nil {
		route = &pooled{}
		p.routes[key] = route
	}
	route.holders++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if route.holders--; route.holders == 0 {
			route.close()
			delete(p.routes, key)
		}
	}
}

// Current returns a route's client; nil if it has not been connected.
func (p *Pool) Current(key RouteKey) *Client {
	if key == "" {
		return p.entry
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if route := p.routes[key]; route != nil {
		return route.client
	}
	return nil
}

// Issued returns a route's client if its credentials are of the kind that
// expires, are not due for renewal, and allow what is asked; otherwise nil.
func (p *Pool) Issued(key RouteKey, toWrite bool) *Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if route := p.routes[key]; route != nil && route.serves(toWrite) {
		return route.client
	}
	return nil
}

func (r *pooled) serves(toWrite bool) bool {
	return time.Now().Before(r.renewAt) && (!toWrite || !r.readOnly)
}

// RenewAt returns when a route's credentials are due for renewal; zero if they
// are not of the kind that expires.
func (p *Pool) RenewAt(key RouteKey) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if route := p.routes[key]; route != nil {
		return route.renewAt
	}
	return time.Time{}
}

// Expire has the next pass resolve a route's credentials again.
func (p *Pool) Expire(key RouteKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if route := p.routes[key]; route != nil {
		route.renewAt = time.Time{}
	}
}

// Connect returns the client of a route that the caller holds. If the
// kubeconfig has changed, the old client is closed.
func (p *Pool) Connect(route *plan.Route, access plan.Access) (*Client, error) {
	digest := sha256.Sum256(access.Kubeconfig)
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.routes[KeyOf(route)]
	if held == nil {
		return nil, net.ErrClosed
	}
	if held.serves(!access.ReadOnly) {
		// Another pass was issued credentials meanwhile, and is using them.
		return held.client, nil
	}
	if held.client != nil && held.kubeconfig == digest {
		held.renewAt, held.readOnly = access.RenewAt, access.ReadOnly
		return held.client, nil
	}
	config, err := untrustedConfig(access.Kubeconfig, route.DialIP)
	if err != nil {
		return nil, err
	}
	config.Timeout = p.entry.requestTimeout
	client, err := NewClient(config, p.limits, route.URLs...)
	if err != nil {
		return nil, err
	}
	client.scope = route.Scope
	held.close()
	held.client, held.kubeconfig = client, digest
	held.renewAt, held.readOnly = access.RenewAt, access.ReadOnly
	return client, nil
}

// Rest closes the entry's connections that are not in use. The next request opens one again.
func (p *Pool) Rest() { p.entry.dropIdleConnections() }

// Close ends all connections.
func (p *Pool) Close() {
	p.entry.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, route := range p.routes {
		route.close()
	}
}

func (r *pooled) close() {
	if r.client != nil {
		r.client.Close()
	}
}
