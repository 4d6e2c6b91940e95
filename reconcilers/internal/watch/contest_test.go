package watch

import (
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
)

// fight has a rival drift an object at an interval for an hour, and returns the
// times of our repairs.
func fight(interval time.Duration, byProgram bool, value func(round int) uint64) (repairs []time.Duration, contestedBy string) {
	c, start := contests{}, time.Unix(1e9, 0)
	for round := 0; time.Duration(round)*interval < time.Hour; round++ {
		elapsed := time.Duration(round) * interval
		write := engine.Proposal{Symptom: value(round), LastWriter: "rival", ByProgram: byProgram}
		c.forgetOld(start.Add(elapsed))
		if _, reason := c.veto(write, start.Add(elapsed)); reason.Code != "" {
			contestedBy = reason.Subject
			continue
		}
		c.repaired(write.ID, start.Add(elapsed))
		repairs = append(repairs, elapsed)
	}
	return repairs, contestedBy
}

func TestControllerThatActsAtAnIntervalIsARivalToo(t *testing.T) {
	repairs, contestedBy := fight(2*time.Minute, true, func(int) uint64 { return 0 })
	if len(repairs) > 15 || contestedBy != "rival" {
		t.Errorf("contested by %q with %d repairs in 30 rounds", contestedBy, len(repairs))
	}
}

func TestRepairsDieDownAgainstARival(t *testing.T) {
	same, different := func(int) uint64 { return 0 }, func(round int) uint64 { return uint64(round) }
	// Backoffs of 10, 20 ... 1280 s fit into an hour, with one repair after each.
	const backoffs = 8
	tests := map[string]struct {
		interval    time.Duration
		value       func(int) uint64
		repairs     int
		contestedBy string
	}{
		"a controller reverts at once":  {time.Second, same, sameDriftLimit + backoffs, "rival"},
		"it writes a new value":         {time.Second, different, anyDriftLimit + backoffs, "rival"},
		"each repair lasts for a while": {2 * time.Minute, same, 30, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			repairs, contestedBy := fight(test.interval, false, test.value)
			if len(repairs) != test.repairs || contestedBy != test.contestedBy {
				t.Errorf("contested by %q with %d repairs, want %q and %d: %v", contestedBy, len(repairs), test.contestedBy, test.repairs, repairs)
			}
		})
	}
}

// contested returns a write that has been undone until it is vetoed, and the end of the backoff.
func contested(t *testing.T, c contests, now time.Time) (write engine.Proposal, until time.Time) {
	t.Helper()
	for range sameDriftLimit {
		c.veto(write, now)
		c.repaired(write.ID, now)
	}
	until, reason := c.veto(write, now)
	if reason.Subject != "an unknown client" {
		t.Fatalf("one who deletes is named %q", reason.Subject)
	}
	return write, until
}

func TestAContestEndsWhenTheRivalIsGone(t *testing.T) {
	c := contests{}
	write, until := contested(t, c, time.Unix(1e9, 0))
	c.repaired(write.ID, until)
	if _, reason := c.veto(write, until.Add(2*lasting)); reason.Code != "" {
		t.Errorf("after a repair that lasted: %s", reason)
	}
}

func TestChangedInputsAreNoContest(t *testing.T) {
	c, now := contests{}, time.Unix(1e9, 0)
	write, _ := contested(t, c, now)
	for range 2 * anyDriftLimit {
		write.Goal++
		if _, reason := c.veto(write, now); reason.Code != "" {
			t.Fatalf("after %d changes: %s", write.Goal, reason)
		}
		c.repaired(write.ID, now)
	}
}
