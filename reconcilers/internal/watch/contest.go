package watch

import (
	"cmp"
	"maps"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// A repair that lasts this long ends the count.
	lasting = time.Minute
	// A controller that acts at an interval, as Flux does, may take this long to undo a repair.
	lastingAgainstProgram = 30 * time.Minute
	// An object is contested after this many repairs of the very same drift, or
	// of any drift. The second is generous, since a busy person is no rival.
	sameDriftLimit = 4
	anyDriftLimit  = 25

	firstBackoff = 10 * time.Second
	lastBackoff  = 30 * time.Minute
)

// contests keeps us from fighting another controller for ever.
type contests map[report.ObjectID]*contest

// A contest is a run of repairs of one object towards one goal, none of which has lasted.
type contest struct {
	goal                 uint64
	repairs, sameRepairs int
	lastRepair           time.Time
	// proposed is the symptom of the drift that veto last let pass, and cured that of the last repair.
	proposed, cured uint64
	// byProgram is set if no person wrote the drift that was last proposed.
	byProgram bool
	// backoff is how long the object was last left alone, and until when.
	backoff time.Duration
	until   time.Time
}

// repaired counts a write that veto has let pass.
func (c contests) repaired(id report.ObjectID, now time.Time) {
	run := c[id]
	if run == nil {
		return
	}
	if run.cured != run.proposed {
		run.sameRepairs = 0
	}
	run.repairs++
	run.sameRepairs++
	run.lastRepair, run.cured = now, run.proposed
}

// veto returns a reason if a drifted object is to be left alone for now.
func (c contests) veto(write engine.Proposal, now time.Time) (until time.Time, reason judge.Reason) {
	run := c[write.ID]
	// A changed input is no rival's doing, and must not wait: it may revoke a key.
	if run == nil || run.over(now, write.Symptom) || run.goal != write.Goal {
		c[write.ID] = &contest{goal: write.Goal, proposed: write.Symptom, lastRepair: now, byProgram: write.ByProgram}
		return time.Time{}, judge.Reason{}
	}
	run.proposed, run.byProgram = write.Symptom, write.ByProgram
	switch inBackoff := run.until.After(run.lastRepair); {
	case inBackoff && !now.Before(run.until):
		// One repair shows whether the rival is still there.
		return time.Time{}, judge.Reason{}
	case inBackoff:
	case run.backoff > 0 || run.repairs >= anyDriftLimit || run.sameRepairs >= sameDriftLimit && run.cured == write.Symptom:
		run.backoff = min(max(2*run.backoff, firstBackoff), lastBackoff)
		run.until = now.Add(run.backoff)
	default:
		return time.Time{}, judge.Reason{}
	}
	return run.until, judge.Reason{Code: report.ReasonContested, Subject: cmp.Or(write.LastWriter, "an unknown client"), Detail: run.backoff.String()}
}

func (c contests) forgetOld(now time.Time) {
	maps.DeleteFunc(c, func(_ report.ObjectID, run *contest) bool { return run.over(now, run.cured) })
}

// over reports whether the last repair has lasted, given the drift that has come since.
func (c *contest) over(now time.Time, symptom uint64) bool {
	limit := lasting
	if c.byProgram && symptom == c.cured {
		limit = lastingAgainstProgram
	}
	return now.Sub(c.lastRepair) > limit && now.Sub(c.until) > limit
}
