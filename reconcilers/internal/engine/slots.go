package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
)

const (
	// stalledPerSlot bounds how many clusters may wait for a server beside those at work.
	stalledPerSlot = 16
	// A cluster has stalled when it has had no answer for leastPatience, and for
	// patienceFactor times as long as answers lately take. When all are slow, as
	// under overload, to start more clusters would only make it worse.
	leastPatience  = 500 * time.Millisecond
	patienceFactor = 8
	// latencyMemory is about how many answers make up "lately".
	latencyMemory = 32
)

// Slots bounds the clusters worked on at once. One that waits for a server that
// does not answer gives up its slot, so that it costs the others nothing.
type Slots struct {
	working, stalled chan struct{}
	// latency is a moving average. An update that is lost in a race does no harm.
	latency atomic.Int64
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
	taken := &slot{Slots: s, held: s.working, lastAnswer: time.Now()}
	taken.mu.Lock()
	defer taken.mu.Unlock()
	taken.watchdog = time.AfterFunc(leastPatience, taken.yieldIfStalled)
	return kube.OnAnswer(ctx, taken.answered), taken.release
}

type slot struct {
	*Slots
	mu sync.Mutex
	// held is where the slot is counted; nil once it is released.
	held       chan struct{}
	lastAnswer time.Time
	watchdog   *time.Timer
}

func (s *slot) answered(took time.Duration) {
	average := s.latency.Load()
	s.latency.Store(average + (int64(took)-average)/latencyMemory)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastAnswer = time.Now()
}

func (s *slot) yieldIfStalled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held != s.working {
		return
	}
	if time.Since(s.lastAnswer) >= max(leastPatience, patienceFactor*time.Duration(s.latency.Load())) {
		select {
		case s.stalled <- struct{}{}:
			<-s.working
			s.held = s.stalled
			return
		default:
		}
	}
	s.watchdog.Reset(leastPatience / 4)
}

func (s *slot) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchdog.Stop()
	<-s.held
	s.held = nil
}
