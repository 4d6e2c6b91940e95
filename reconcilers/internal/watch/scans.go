package watch

import (
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch/notify"
)

// scans knows which kinds need not be listed again by a full pass: those that have been
// watched without a gap since before their last scan, and of which no change was reported.
// It listens in front of the cluster's schedule.
type scans struct {
	notify.Listener

	mu      sync.Mutex
	changed map[plan.Kind]bool
	lost    bool

	// Only passes use the rest. gapless holds the interests of the latest scans,
	// and whether each was already watched when it was listed.
	gapless map[read.Interest]bool
	// watched holds those of them that were watched when the current pass began.
	watched map[read.Interest]bool
	// expiry is when all kinds are listed again, for what controllers have done.
	expiry time.Time
}

func (s *scans) Changed(interest read.Interest, version string) {
	s.mu.Lock()
	if s.changed == nil {
		s.changed = map[plan.Kind]bool{}
	}
	s.changed[interest.Kind] = true
	s.mu.Unlock()
	s.Listener.Changed(interest, version)
}

func (s *scans) Lost() {
	s.mu.Lock()
	s.lost = true
	s.mu.Unlock()
	s.Listener.Lost()
}

// begin returns the kinds whose scans still hold, at the start of a full pass.
func (s *scans) begin(isWatched func(read.Interest) bool, now time.Time) map[plan.Kind]bool {
	s.mu.Lock()
	changed, lost := s.changed, s.lost
	s.changed, s.lost = nil, false
	s.mu.Unlock()
	all := lost || !now.Before(s.expiry)
	if all {
		s.expiry = now.Add(plan.ScanInterval)
	}
	holds := map[plan.Kind]bool{}
	s.watched = map[read.Interest]bool{}
	for interest, gapless := range s.gapless {
		s.watched[interest] = isWatched(interest)
		// A kind has several interests if it is listed namespace by namespace.
		soFar, known := holds[interest.Kind]
		holds[interest.Kind] = (soFar || !known) && gapless && !all && !changed[interest.Kind]
	}
	return holds
}

// end completes the inputs of a full pass by those of the scans that it did not repeat.
func (s *scans) end(inputs []read.Interest, held map[plan.Kind]bool) []read.Interest {
	for interest := range s.gapless {
		if held[interest.Kind] {
			inputs = append(inputs, interest)
		}
	}
	s.gapless = map[read.Interest]bool{}
	for _, interest := range inputs {
		if interest.Trigger != nil {
			s.gapless[interest] = s.watched[interest]
		}
	}
	return inputs
}
