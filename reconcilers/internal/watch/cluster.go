package watch

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch/notify"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A cluster is one member of the fleet, for as long as it is ours.
type cluster struct {
	*watcher
	name string
	pool *kube.Pool
	// claim ends when the cluster's shard is no longer ours; ctx also when it leaves.
	claim, ctx context.Context
	cancel     context.CancelFunc
	member     atomic.Pointer[fleet.Member]
	schedule   *schedule
	watches    *notify.Subscription
	settled    func()

	// passing guards the fields below.
	passing sync.Mutex
	// release lets go of the connections that the watches use.
	release    func()
	fullPasses int
	// found is the engine's latest word, and shown the same with our warnings.
	found, shown *report.Cluster
	wanted       []engine.Wanted
	contests     contests
	// memory spares the passes over a few objects what the last full one derived.
	memory engine.Memory
	scans  scans
}

func (w *watcher) newCluster(claim context.Context, member fleet.Member) *cluster {
	c := &cluster{watcher: w, name: member.Info.Name, pool: member.Pool, claim: claim, release: func() {}, contests: contests{}}
	c.ctx, c.cancel = context.WithCancel(claim)
	c.member.Store(&member)
	c.schedule = newSchedule(c.name, w.queue)
	c.scans.Listener = c.schedule
	c.watches = w.hub.Subscribe(member.Pool, &c.scans)
	w.await()
	c.settled = sync.OnceFunc(w.settle)
	return c
}

func (c *cluster) announce() {
	c.shown = &report.Cluster{ClusterInfo: c.member.Load().Info, State: report.ClusterPending}
	c.outlet.send(report.Update{Cluster: c.shown})
}

// relocate takes a later discovery's description of the cluster.
func (c *cluster) relocate(member fleet.Member) {
	last := c.member.Swap(&member)
	if !reflect.DeepEqual(last.Info, member.Info) || !reflect.DeepEqual(last.Cluster.Routes, member.Cluster.Routes) ||
		last.Cluster.Object != nil && last.Cluster.Object.GetUID() != member.Cluster.Object.GetUID() {
		c.schedule.recheck()
	}
}

// leave returns once nothing of the cluster is left.
func (c *cluster) leave() {
	c.cancel()
	c.passing.Lock()
	defer c.passing.Unlock()
	c.watches.Close()
	c.release()
	c.metrics.forget(c.name)
	reason := "it is no longer in the fleet"
	if c.claim.Err() != nil {
		reason = "it is left to another replica"
	}
	removed := report.Event{Time: time.Now(), Type: report.EventRemoved, Cluster: c.name, Message: reason}
	c.outlet.send(report.Update{Cluster: c.shown, Gone: true, Events: []report.Event{removed}})
	c.settled()
}

// pass does what the schedule has collected.
func (c *cluster) pass(ctx context.Context) {
	if c.follower != nil && c.Repair {
		c.follower.awaitSwap(ctx)
	}
	c.passing.Lock()
	defer c.passing.Unlock()
	if ctx.Err() != nil {
		return
	}
	defer c.metrics.passing(c.name)()
	switch todo := c.schedule.take(); {
	case todo.full:
		c.fullPass(ctx, todo.since)
	case c.found != nil:
		if focus := c.focusOn(todo.changed); len(focus) > 0 {
			c.partialPass(ctx, focus, todo.since)
		}
	}
}

func (c *cluster) fullPass(ctx context.Context, since time.Time) {
	member := *c.member.Load()
	releaseLast := c.release
	defer releaseLast()
	c.release = hold(member)

	scanned := c.scans.begin(c.watches.Watches, time.Now())
	c.memory.KeepScans(scanned)
	outcome, completed := c.run(ctx, member, nil)
	if !completed {
		return
	}
	deleted := c.schedule.deletions.among(c.wanted, outcome.Wanted)
	c.wanted = outcome.Wanted
	interests := c.scans.end(outcome.Inputs, scanned)
	c.schedule.setInputs(interests)
	for _, wanted := range outcome.Wanted {
		// Where a plan follows only the labels of a whole kind, that stands for each object of it.
		if !c.schedule.isInput(read.Interest{Route: wanted.Interest.Route, Kind: wanted.Interest.Kind, LabelsOnly: true}) {
			interests = append(interests, wanted.Interest)
		}
	}
	covered := c.watches.Follow(interests)
	failed := outcome.Summary().Errors > 0
	if covered && !failed {
		c.schedule.healthy()
	}
	c.contests.forgetOld(time.Now())
	c.publish(&outcome.Cluster, outcome.Written, deleted, since)
	// The second pass is the one that sees what changed before the watches began.
	if c.fullPasses++; covered || failed || c.fullPasses > 1 {
		c.settled()
	}
}

// focusOn picks the objects that differ from what the last pass left. That
// rules out the echo of our own writes.
func (c *cluster) focusOn(changed map[read.Interest]string) map[report.ObjectID]bool {
	focus := map[report.ObjectID]bool{}
	for _, wanted := range c.wanted {
		if version, ok := changed[wanted.Interest]; ok && version != wanted.Version {
			focus[wanted.ID] = true
		}
	}
	if c.Repair && len(focus) > 0 {
		// What has changed may be what these wait for.
		for _, object := range c.found.Objects {
			if object.State.Drifted() && object.ContestedBy == "" {
				focus[object.ObjectID] = true
			}
		}
	}
	return focus
}

func (c *cluster) partialPass(ctx context.Context, focus map[report.ObjectID]bool, since time.Time) {
	outcome, completed := c.run(ctx, *c.member.Load(), func(id report.ObjectID) bool { return focus[id] })
	if !completed {
		return
	}
	versions := make(map[report.ObjectID]string, len(outcome.Wanted))
	for _, wanted := range outcome.Wanted {
		versions[wanted.ID] = wanted.Version
	}
	for i := range c.wanted {
		if version, ok := versions[c.wanted[i].ID]; ok {
			c.wanted[i].Version = version
		}
	}
	last := c.found
	warnings, othersChanged := mergeWarnings(last.Warnings, outcome.Warnings)
	readsMore := slices.ContainsFunc(outcome.Inputs, func(input read.Interest) bool { return !c.schedule.isInput(input) })
	// Whatever concerns more than these objects takes a full pass to tell.
	if len(versions) < len(focus) || !slices.Equal(outcome.Errors, last.Errors) ||
		!slices.Equal(outcome.Skipped, last.Skipped) || othersChanged || readsMore {
		c.schedule.recheck()
	}
	if len(outcome.Errors) > len(last.Errors) || len(outcome.Skipped) > len(last.Skipped) {
		// An object that was not looked at must not pass for one that is gone.
		focus = nil
	}
	merged := merge(last, outcome.Objects, focus)
	merged.Warnings = warnings
	c.publish(merged, outcome.Written, c.schedule.deletions.among(c.wanted, c.wanted), since)
}

// merge returns a cluster's state with the objects in focus judged anew.
func merge(last *report.Cluster, objects []report.Object, focus map[report.ObjectID]bool) *report.Cluster {
	merged := *last
	judged := make(map[report.ObjectID]*report.Object, len(objects))
	for i := range objects {
		judged[objects[i].ObjectID] = &objects[i]
	}
	merged.Objects = make([]report.Object, 0, len(last.Objects))
	for _, known := range last.Objects {
		if fresh := judged[known.ObjectID]; fresh != nil {
			merged.Objects = append(merged.Objects, *fresh)
			delete(judged, known.ObjectID)
		} else if !focus[known.ObjectID] {
			merged.Objects = append(merged.Objects, known)
		}
	}
	for i := range objects {
		if judged[objects[i].ObjectID] == &objects[i] {
			merged.Objects = append(merged.Objects, objects[i])
		}
	}
	engine.Conclude(&merged, last.State == report.ClusterUnreachable)
	return &merged
}

// run makes one pass, and schedules the next one that it calls for. completed
// is unset if the pass was cut short, whose errors are then nobody's fault.
func (c *cluster) run(ctx context.Context, member fleet.Member, focus func(report.ObjectID) bool) (_ engine.Outcome, completed bool) {
	request := engine.Request{Focus: focus, Refresh: true, Details: c.Details, Memory: &c.memory, Trace: true}
	if c.Repair {
		request.Mode = engine.Repair
		request.Veto = func(write engine.Proposal) judge.Reason {
			until, reason := c.contests.veto(write, time.Now())
			if reason.Code == report.ReasonContested {
				c.schedule.recheckAt(until)
			}
			return reason
		}
	}
	start := time.Now()
	outcome := c.Pass(ctx, &member, request)
	if ctx.Err() != nil {
		c.outlet.send(report.Update{Cluster: c.shown, Events: repairs(c.name, outcome.Written, time.Now())})
		return outcome, false
	}
	c.metrics.passed(&outcome.Cluster, time.Since(start))
	if outcome.Recheck > 0 {
		c.schedule.recheckAt(start.Add(outcome.Recheck))
	}
	if renewal := c.pool.RenewAt(kube.KeyOf(member.Cluster.Routes[report.ServerUser])); renewal.After(start) {
		// A pass renews the credentials before the watches lose them.
		c.schedule.recheckAt(renewal)
	}
	if outcome.Summary().Errors > 0 {
		c.schedule.retry()
	}
	return outcome, true
}

// publish tells what differs from the last state. since is when we first had
// reason to look.
func (c *cluster) publish(found *report.Cluster, written []report.Object, deleted map[report.ObjectID]bool, since time.Time) {
	now := time.Now()
	events := repairs(c.name, written, now)
	for _, event := range events {
		c.contests.repaired(event.Object.ObjectID, now)
		c.metrics.repaired(c.name, event.Object, now.Sub(since))
	}
	shown := *found
	if err := c.watches.Err(); err != nil && len(found.Errors) == 0 {
		shown.Warnings = append(slices.Clone(found.Warnings), report.Warning{
			ID: "Polling", Level: report.LevelWarning,
			Message: fmt.Sprintf("changes may take %s to be seen: %v", lastRetry, err),
		})
	}
	events = append(events, tellDeletions(changes(c.shown, &shown, now), c.shown, &shown, deleted, now)...)
	// A repair is an event. As a state, the object is simply in sync.
	for i, object := range found.Objects {
		if object.Repaired {
			found.Objects[i] = report.Object{
				Reconciler: object.Reconciler, ObjectID: object.ObjectID, State: report.ObjectInSync,
				Foreign: object.Foreign, Accepted: object.Accepted, Ignored: object.Ignored,
			}
			if len(object.Accepted) > 0 {
				found.Objects[i].State = report.ObjectAccepted
			}
		}
	}
	same := len(events) == 0 && reflect.DeepEqual(c.shown, &shown)
	if !same {
		c.metrics.describe(c.shown, &shown)
		c.outlet.send(report.Update{Cluster: &shown, Events: events})
	}
	c.found, c.shown = found, &shown
}

// hold keeps the connections to a cluster's servers open between passes.
func hold(member fleet.Member) (release func()) {
	var releases []func()
	for _, route := range member.Cluster.Routes {
		for ; route != nil; route = route.Via {
			releases = append(releases, member.Pool.Hold(kube.KeyOf(route)))
		}
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}
