package engine

import (
	"context"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/kube"
)

// stalledPerSlot bounds how many clusters may wait for a server beside those at work.
const stalledPerSlot = 16

// Slots bounds the clusters worked on at once. One that waits for a server that
// does not answer gives up its slot, so that it costs the others nothing.
type Slots struct {
	working, stalled chan struct{}
}

// NewSlots allows n clusters at a time.
func NewSlots(n int) *Slots {
	return &Slots{working: make(chan struct{}, n), stalled: make(chan struct{}, n*stalledPerSlot)}
}

// Take waits for a slot. The work must run under the returned context, and call
// release at its end. Once ctx has ended there is no wait: the work fails at once.
func (s *Slots) Take(ctx context.Context) (_ context.Context, release func()) {
	select {
	case s.working <- struct{}{}:
	case <-ctx.Done():
		return ctx, func() {}
	}
	var mu sync.Mutex
	held := s.working
	stall := func() {
		mu.Lock()
		defer mu.Unlock()
		if held != s.working {
			return
		}
		select {
		case s.stalled <- struct{}{}:
			<-s.working
			held = s.stalled
		default:
		}
	}
	return kube.OnStall(ctx, stall), func() {
		mu.Lock()
		defer mu.Unlock()
		<-held
		held = nil
	}
}
