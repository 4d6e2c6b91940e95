package read

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// ReadAhead starts to read an object from the pool's entry, for a pass that is
// about to begin and will share this session.
func (s *Session) ReadAhead(ctx context.Context, kind plan.Kind, name kube.Name) {
	entry := s.At(nil)
	entry.ahead.Store(objectKey{kind, name}, true)
	// The result, an error too, waits for whoever asks.
	go func() { _, _ = entry.Get(ctx, kind, name) }()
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
