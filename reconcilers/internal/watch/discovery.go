package watch

import (
	"context"
	"strings"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch/notify"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// In a large fleet some cluster is always changing. So discovery rests this
	// many times as long as it took, within bounds.
	restFactor   = 5
	shortestRest = 100 * time.Millisecond
	longestRest  = 10 * time.Second
)

// discovery follows the clusters and seeds that come and go.
type discovery struct {
	*watcher
	wake     workqueue.TypedDelayingInterface[string]
	schedule *schedule
	watches  map[*kube.Pool]*notify.Subscription
}

func (w *watcher) newDiscovery() *discovery {
	d := &discovery{watcher: w, wake: workqueue.NewTypedDelayingQueue[string](), watches: map[*kube.Pool]*notify.Subscription{}}
	d.schedule = newSchedule("discovery", d.wake)
	for _, entry := range w.Entries {
		d.watches[entry.Pool] = w.hub.Subscribe(entry.Pool, d.schedule)
	}
	w.await()
	return d
}

func (d *discovery) run(ctx context.Context) {
	context.AfterFunc(ctx, d.wake.ShutDown)
	defer func() {
		for _, watches := range d.watches {
			watches.Close()
		}
	}()
	// Readiness waits for the discovery that sees what changed before the watches began.
	settled := d.follow(d.Roster.Current()) || !d.Roster.Current().Complete()
	if settled {
		d.settle()
	}
	for {
		name, shutDown := d.wake.Get()
		if shutDown {
			return
		}
		if d.schedule.take().full && ctx.Err() == nil {
			start := time.Now()
			d.rediscover(ctx)
			if !settled {
				settled = true
				d.settle()
			}
			select {
			case <-time.After(min(max(restFactor*time.Since(start), shortestRest), longestRest)):
			case <-ctx.Done():
			}
		}
		d.wake.Done(name)
	}
}

func (d *discovery) rediscover(ctx context.Context) {
	// A seed that hangs must not hold up the news from the others.
	survey, last := d.Discover(kube.SkipSilent(ctx)), d.Roster.Current()
	if ctx.Err() != nil {
		survey.Close()
		return
	}
	survey.KeepUnlisted(last)
	err := survey.Select(d.Selection)
	status := survey.Status()
	if err != nil {
		status.Errors = nil
		for line := range strings.SplitSeq(err.Error(), "\n") {
			status.Errors = append(status.Errors, report.Note{Message: line})
		}
	}
	d.outlet.setStatus(fromDiscovery, status)
	d.arrange(func() { d.Roster.Replace(survey) })
	d.follow(survey)
	if survey.Surroundings != last.Surroundings {
		d.recheckAll()
	}
}

// follow watches what a survey read, and reports whether all of it was watched already.
func (d *discovery) follow(survey *fleet.Survey) (covered bool) {
	var inputs []read.Interest
	for _, interests := range survey.Inputs {
		inputs = append(inputs, interests...)
	}
	d.schedule.setInputs(inputs)
	covered = true
	for pool, watches := range d.watches {
		covered = watches.Follow(survey.Inputs[pool]) && covered
	}
	for i := range survey.Members {
		if wait := survey.Members[i].Cluster.Recheck; wait > 0 {
			d.schedule.recheckAt(time.Now().Add(wait))
		}
	}
	if !survey.Complete() {
		d.schedule.retry()
	} else if covered {
		d.schedule.healthy()
	}
	return covered
}
