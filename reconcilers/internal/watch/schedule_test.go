package watch

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// onFakeClock gives a test a schedule, and a way to wait for its next work.
func onFakeClock(t *testing.T, test func(t *testing.T, s *schedule, next func() (work, time.Duration))) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		queue := workqueue.NewTypedDelayingQueue[string]()
		defer queue.ShutDown()
		s := newSchedule("cluster", queue)
		test(t, s, func() (work, time.Duration) {
			for start := time.Now(); ; {
				name, _ := queue.Get()
				todo := s.take()
				queue.Done(name)
				if todo.full || len(todo.changed) > 0 {
					return todo, time.Since(start)
				}
			}
		})
	})
}

func TestATimedRecheckOutlivesOtherWork(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *schedule, next func() (work, time.Duration)) {
		s.recheckAt(time.Now().Add(time.Hour))
		s.recheckAt(time.Now().Add(2 * time.Hour))
		s.Changed(read.Interest{Name: "wanted"}, "7")
		if todo, waited := next(); todo.full || waited != 0 {
			t.Errorf("a wanted object brought %+v after %s", todo, waited)
		}
		if todo, waited := next(); !todo.full || waited != time.Hour {
			t.Errorf("the recheck brought %+v after %s", todo, waited)
		}
	})
}

func TestFailuresBackOffUntilRecovery(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *schedule, next func() (work, time.Duration)) {
		var delays []time.Duration
		fail := func() {
			// Every watch of a server is lost at once.
			s.Lost()
			s.Lost()
			_, waited := next()
			delays = append(delays, waited)
		}
		fail()
		fail()
		s.healthy()
		fail()
		s.healthy()
		<-time.After(2 * recovery)
		fail()
		if want := []time.Duration{firstRetry, 2 * firstRetry, 4 * firstRetry, firstRetry}; !slices.Equal(delays, want) {
			t.Errorf("waited %v, want %v", delays, want)
		}
	})
}

func TestANewCRDIsLookedAtAgainOnceItMustBeServed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *schedule, next func() (work, time.Duration)) {
		crd := read.Interest{Kind: plan.CustomResourceDefinition}
		s.setInputs([]read.Interest{crd})
		s.Changed(crd, "7")
		for _, want := range []time.Duration{0, establishing} {
			if todo, waited := next(); !todo.full || waited != want {
				t.Errorf("got %+v after %s, want a full pass after %s", todo, waited, want)
			}
		}
	})
}
