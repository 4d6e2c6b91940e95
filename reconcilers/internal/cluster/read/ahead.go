package read

import (
	"context"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Ahead reads CRDs while the manifests that name them are still being parsed. A server takes
// longer to send a large CRD than we take for all the rest. The zero value reads nothing.
type Ahead struct{ session atomic.Pointer[Session] }

// Start returns the function that begins the read of one CRD from a pool's entry.
func (a *Ahead) Start(ctx context.Context, pool *kube.Pool) func(definition string) {
	a.session.Store(NewSession(pool, nil))
	return func(definition string) {
		session, key := a.session.Load(), objectKey{plan.CustomResourceDefinition, kube.Name{Name: definition}}
		if session == nil {
			return
		}
		entry := session.At(nil)
		if _, begun := entry.ahead.LoadOrStore(key, true); !begun {
			// The result, an error too, waits for whoever asks.
			parallel.Prefetch(func() error {
				_, err := entry.Get(ctx, key.kind, key.name)
				return err
			})
		}
	}
}

// Take starts the session that the passes of one check share. Only the first gets what was read ahead.
func (a *Ahead) Take(pool *kube.Pool) *Session {
	if session := a.session.Swap(nil); session != nil {
		return session
	}
	return NewSession(pool, nil)
}

// readsAhead returns the server of the shared session if that has begun to read an object; otherwise nil.
func (s *Server) readsAhead(key objectKey) *Server {
	if s.route != nil || s.session.shared == nil {
		return nil
	}
	entry := s.session.shared.At(nil)
	if _, begun := entry.ahead.Load(key); !begun {
		return nil
	}
	return entry
}
