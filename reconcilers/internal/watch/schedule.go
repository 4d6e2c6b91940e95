package watch

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const (
	// recovery is how long all must go well before a failure is a first one again.
	recovery = 2 * time.Second
	// establishing is how long after its last change a CRD may come to be served.
	establishing = 5 * time.Second
)

// A schedule collects the reasons for a pass, and queues its owner when one is
// due. It is a notify.Listener, and safe for concurrent use.
type schedule struct {
	name    string
	queue   workqueue.TypedDelayingInterface[string]
	backoff workqueue.TypedRateLimiter[string]

	deletions deletions

	mu sync.Mutex
	// inputs are the interests whose change calls for a full pass.
	inputs map[read.Interest]bool
	work   work
	// due is when a full pass must start; zero for never.
	due time.Time
	// kindsSettle is when a full pass must start at the earliest to be the last.
	kindsSettle  time.Time
	retrying     bool
	healthySince time.Time
}

// work is what a pass is to do.
type work struct {
	full bool
	// changed holds the latest resourceVersion of each interest that has one.
	changed map[read.Interest]string
	// since is when the first reason for it was seen.
	since time.Time
}

func newSchedule(name string, queue workqueue.TypedDelayingInterface[string]) *schedule {
	return &schedule{name: name, queue: queue, backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry)}
}

func (s *schedule) Covered() { s.recheck() }
func (s *schedule) Lost()    { s.retry() }

func (s *schedule) Changed(interest read.Interest, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.inputs[interest] {
		if s.work.changed == nil {
			s.work.changed = map[read.Interest]string{}
		}
		s.work.changed[interest] = version
		s.deletions.note(interest, version == "")
	} else {
		s.work.full = true
		if interest.Kind == plan.CustomResourceDefinition {
			s.kindsSettle = time.Now().Add(establishing)
		}
	}
	s.enqueue()
}

// recheck asks for a full pass now.
func (s *schedule) recheck() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.work.full = true
	s.enqueue()
}

func (s *schedule) enqueue() {
	if s.work.since.IsZero() {
		s.work.since = time.Now()
	}
	s.queue.Add(s.name)
}

// recheckAt asks for a full pass no later than at a time.
func (s *schedule) recheckAt(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bringForward(at)
}

func (s *schedule) bringForward(at time.Time) {
	if s.due.IsZero() || at.Before(s.due) {
		s.due = at
	}
	s.queue.AddAfter(s.name, time.Until(s.due))
}

// retry asks for a full pass after a delay that grows with each failure. Those
// between two passes count as one.
func (s *schedule) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retrying {
		return
	}
	if !s.healthySince.IsZero() && time.Since(s.healthySince) > recovery {
		s.backoff.Forget(s.name)
	}
	s.retrying, s.healthySince = true, time.Time{}
	s.bringForward(time.Now().Add(s.backoff.When(s.name)))
}

// healthy records a full pass with no failure, and all of it watched.
func (s *schedule) healthy() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.healthySince.IsZero() && !s.retrying {
		s.healthySince = time.Now()
	}
}

func (s *schedule) setInputs(interests []read.Interest) {
	inputs := make(map[read.Interest]bool, len(interests))
	for _, interest := range interests {
		inputs[interest] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inputs = inputs
	for interest := range s.work.changed {
		s.work.full = s.work.full || inputs[interest]
	}
}

func (s *schedule) isInput(interest read.Interest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inputs[interest]
}

// take returns what is to be done now, which may be nothing.
func (s *schedule) take() work {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, taken := time.Now(), s.work
	s.work = work{}
	if taken.since.IsZero() {
		taken.since = now
	}
	if taken.full = taken.full || !s.due.IsZero() && !now.Before(s.due); taken.full {
		s.due, s.retrying = time.Time{}, false
		if now.Before(s.kindsSettle) {
			s.due = s.kindsSettle
		}
	}
	// The queue keeps only the earliest of an item's times.
	if !s.due.IsZero() {
		s.bringForward(s.due)
	}
	return taken
}
