// Package watch keeps a fleet checked, or repaired, as things change.
//
// Each cluster has the engine's ordinary passes. What a pass read and wanted is
// then watched: a change to an input brings a full pass, and a change to a
// wanted object a pass over that object alone.
package watch

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch/notify"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch/shard"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Config is what watch mode works with.
type Config struct {
	Details     engine.Details
	Concurrency int
	Repair      bool
	// Pass runs the engine on a cluster, from the latest inputs.
	Pass func(context.Context, *fleet.Member, engine.Request) engine.Outcome

	// Roster holds the fleet as it was found, and is kept up to date.
	Roster    *fleet.Roster
	Entries   []fleet.Entry
	Discover  func(context.Context) *fleet.Survey
	Selection fleet.Selection
	// Files, if set, are inputs of every cluster.
	Files *Files
	// Sharding, if set, shares the clusters with other processes.
	Sharding *shard.Config

	// Metrics and Ready may be nil.
	Metrics prometheus.Registerer
	Ready   func()
	Emit    func(report.Update)
}

type watcher struct {
	Config
	hub     notify.Hub
	queue   workqueue.TypedDelayingInterface[string]
	metrics *metrics
	outlet  outlet
	// follower is nil if there are no files.
	follower *follower

	// arranging orders the changes to which clusters there are, and guards shards.
	arranging sync.Mutex
	// shards holds, for each shard that is ours, a context that ends with our claim.
	shards map[int]context.Context

	mu       sync.Mutex
	clusters map[string]*cluster
	// unsettled counts what readiness waits for.
	unsettled int
}

// Run returns nil once ctx has ended and nothing that it started is left.
func Run(ctx context.Context, config Config) error {
	w := &watcher{Config: config, clusters: map[string]*cluster{}, shards: map[int]context.Context{}, unsettled: 1}
	var err error
	if w.metrics, err = newMetrics(config.Metrics); err != nil {
		return err
	}
	defer w.metrics.unregister()
	w.outlet = outlet{emit: config.Emit, stopped: ctx.Done(), metrics: w.metrics}
	w.queue = workqueue.NewTypedDelayingQueue[string]()

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer func() {
		stop()
		w.queue.ShutDown()
		running.Wait()
		w.hub.Wait()
	}()
	if config.Files != nil {
		if w.follower, err = newFollower(config.Files); err != nil {
			return err
		}
		running.Go(func() { w.follower.follow(ctx, w.filesRead) })
	}
	w.outlet.setStatus(fromDiscovery, w.Roster.Current().Status())
	d := w.newDiscovery()
	running.Go(func() { d.run(ctx) })
	running.Go(w.dispatch)

	if config.Sharding == nil {
		w.own(ctx, 0, w.settle)
		return nil
	}
	return shard.Run(ctx, *config.Sharding, shard.Callbacks{
		Own:      w.own,
		Balanced: w.settle,
		Trouble:  func(err error) { w.outlet.setError(fromLeases, err) },
	})
}

// dispatch starts a pass for each cluster that is due, several at a time.
func (w *watcher) dispatch() {
	slots := engine.NewSlots(w.Concurrency)
	var passes sync.WaitGroup
	defer passes.Wait()
	for {
		name, shutDown := w.queue.Get()
		if shutDown {
			return
		}
		w.mu.Lock()
		c := w.clusters[name]
		w.mu.Unlock()
		if c == nil {
			w.queue.Done(name)
			continue
		}
		ctx, release := slots.Take(c.ctx)
		passes.Go(func() {
			defer w.queue.Done(name)
			defer release()
			c.pass(ctx)
		})
	}
}

// own looks after a shard's clusters until ctx ends, and returns when no write
// to them is in flight. It calls started once they are known.
func (w *watcher) own(ctx context.Context, index int, started func()) {
	w.arrange(func() { w.shards[index] = ctx })
	started()
	<-ctx.Done()
	w.arrange(func() { delete(w.shards, index) })
}

// arrange makes a change to the roster or the shards, then starts and stops
// clusters to match.
func (w *watcher) arrange(change func()) {
	w.arranging.Lock()
	defer w.arranging.Unlock()
	change()
	w.metrics.shards.Set(float64(len(w.shards)))

	next := map[string]*cluster{}
	var joining []*cluster
	for _, member := range w.Roster.Current().Members {
		claim := w.shards[w.shardOf(&member)]
		if claim == nil {
			continue
		}
		c := w.clusters[member.Info.Name]
		if c != nil && c.claim == claim && c.pool == member.Pool {
			c.relocate(member)
		} else {
			c = w.newCluster(claim, member)
			joining = append(joining, c)
		}
		next[c.name] = c
	}
	for name, c := range w.clusters {
		if next[name] != c {
			c.leave()
		}
	}
	for _, c := range joining {
		c.announce()
	}
	w.mu.Lock()
	w.clusters = next
	w.mu.Unlock()
	for _, c := range joining {
		c.schedule.recheck()
	}
}

// shardOf goes by the cluster's own name, which is the same for every replica.
func (w *watcher) shardOf(member *fleet.Member) int {
	if w.Sharding == nil {
		return 0
	}
	return shard.Of(member.Cluster.Name, w.Sharding.Shards)
}

func (w *watcher) filesRead(changed bool, err error) {
	w.outlet.setError(fromFiles, err)
	if changed {
		w.recheckAll()
	}
}

func (w *watcher) recheckAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.clusters {
		c.schedule.recheck()
	}
}

// await makes readiness wait for one more call of settle.
func (w *watcher) await() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsettled++
}

func (w *watcher) settle() {
	var ready func()
	w.mu.Lock()
	if w.unsettled--; w.unsettled == 0 {
		ready, w.Ready = w.Ready, nil
	}
	w.mu.Unlock()
	if ready != nil && !w.outlet.isStopped() {
		ready()
	}
}

// The delays after a failure, and between checks of what cannot be watched.
const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
)
