// Package endpoints serves watch mode's metrics and health checks.
package endpoints

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Endpoints are /metrics, /healthz and /readyz.
type Endpoints struct {
	// Metrics is nil unless metrics are served.
	Metrics prometheus.Registerer
	// URLs say where each endpoint listens, which matters with port 0.
	URLs []string

	ready   atomic.Bool
	servers []*http.Server
}

// Serve listens on the addresses that are not empty. They may be the same.
func Serve(ctx context.Context, metricsAddress, healthAddress string) (*Endpoints, error) {
	type route struct {
		address, path string
		handler       http.Handler
	}
	e := &Endpoints{}
	var routes []route
	if metricsAddress != "" {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		e.Metrics = registry
		routes = append(routes, route{metricsAddress, "/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{})})
	}
	if healthAddress != "" {
		routes = append(routes,
			route{healthAddress, "/healthz", http.HandlerFunc(alive)},
			route{healthAddress, "/readyz", http.HandlerFunc(e.readiness)})
	}

	var mux *http.ServeMux
	var bound net.Addr
	for i, r := range routes {
		if i == 0 || r.address != routes[i-1].address {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.address)
			if err != nil {
				e.Close()
				return nil, fmt.Errorf("serving %s: %w", r.path, err)
			}
			mux, bound = http.NewServeMux(), listener.Addr()
			server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
			e.servers = append(e.servers, server)
			go server.Serve(listener) //nolint:errcheck // It retries what is temporary, and ends on Close.
		}
		mux.Handle("GET "+r.path, r.handler)
		e.URLs = append(e.URLs, "http://"+bound.String()+r.path)
	}
	return e, nil
}

// SetReady makes /readyz succeed from now on.
func (e *Endpoints) SetReady() { e.ready.Store(true) }

// Close stops listening.
func (e *Endpoints) Close() {
	for _, server := range e.servers {
		_ = server.Close()
	}
}

func alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (e *Endpoints) readiness(w http.ResponseWriter, r *http.Request) {
	if !e.ready.Load() {
		http.Error(w, "the first pass has not finished", http.StatusServiceUnavailable)
		return
	}
	alive(w, r)
}
