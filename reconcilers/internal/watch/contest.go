package watch

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// A repair that lasts this long ends the count.
	lasting = time.Minute
	// An object is contested after this many repairs of the very same drift, or
	// of any drift. The second is generous, since a busy person is no rival.
	sameDriftLimit = 4
	anyDriftLimit  = 25

	firstTruce = 10 * time.Second
	lastTruce  = 30 * time.Minute
)

// contests keeps us from fighting another controller for ever.
type contests map[report.ObjectID]*contest

// A contest is a run of repairs of one object towards one goal, none of which has lasted.
type contest struct {
	goal                 uint64
	repairs, sameRepairs int
	lastRepair           time.Time
	lastDrift            []report.Change
	// truce is how long the object was last left alone, and until when.
	truce time.Duration
	until time.Time
}

// repaired counts a write that veto has let pass.
func (c contests) repaired(object *report.Object, now time.Time) {
	run := c[object.ObjectID]
	if run == nil {
		return
	}
	if !sameDrift(run.lastDrift, object.Changes) {
		run.sameRepairs = 0
	}
	run.repairs++
	run.sameRepairs++
	run.lastRepair, run.lastDrift = now, object.Changes
}

// veto returns a reason if a drifted object is to be left alone for now, and marks it.
func (c contests) veto(write engine.Proposal, now time.Time) (until time.Time, reason string) {
	object, run := write.Object, c[write.ObjectID]
	// A changed input is no rival's doing, and must not wait: it may revoke a key.
	if run == nil || run.over(now) || run.goal != write.Goal {
		c[object.ObjectID] = &contest{goal: write.Goal, lastRepair: now}
		return time.Time{}, ""
	}
	switch inTruce := run.until.After(run.lastRepair); {
	case inTruce && !now.Before(run.until):
		// One repair shows whether the rival is still there.
		return time.Time{}, ""
	case inTruce:
	case run.truce > 0 || run.repairs >= anyDriftLimit || run.sameRepairs >= sameDriftLimit && sameDrift(run.lastDrift, object.Changes):
		run.truce = min(max(2*run.truce, firstTruce), lastTruce)
		run.until = now.Add(run.truce)
	default:
		return time.Time{}, ""
	}
	object.ContestedBy = rival(object.Changes)
	return run.until, fmt.Sprintf("%s keeps undoing the repair, so it is left alone for %s", object.ContestedBy, run.truce)
}

func (c contests) forgetOld(now time.Time) {
	maps.DeleteFunc(c, func(_ report.ObjectID, run *contest) bool { return run.over(now) })
}

func (c *contest) over(now time.Time) bool {
	return now.Sub(c.lastRepair) > lasting && now.Sub(c.until) > lasting
}

func sameDrift(a, b []report.Change) bool {
	return slices.EqualFunc(a, b, func(a, b report.Change) bool {
		return a.Path == b.Path && a.Manager == b.Manager && reflect.DeepEqual(a.Live, b.Live)
	})
}

// rival names the latest writer. Nobody is on record for a removal.
func rival(changes []report.Change) string {
	var latest report.Change
	for _, change := range changes {
		if change.Manager != "" && !change.Time.Before(latest.Time) {
			latest = change
		}
	}
	return cmp.Or(latest.Manager, "an unknown client")
}
