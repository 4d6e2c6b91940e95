package manifests

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// clockSlack allows for the time that it takes us to see that a Job has finished.
const clockSlack = 5 * time.Second

// A jobHistory remembers the Jobs that were seen to finish. Once its time to
// live is over, the cluster keeps nothing that tells such a Job from one that never ran.
type jobHistory struct {
	mu   sync.Mutex
	runs map[jobKey]*jobRun
}

type jobKey struct {
	// clusterUID is there since a cluster that is made anew has run nothing.
	cluster, clusterUID string
	job                 plan.Ref
}

// A jobRun is a Job that will run no more.
type jobRun struct {
	uid types.UID
	// work is that of the manifest at the time.
	work any
	// ended is by our clock or the server's, whichever says that it was earlier.
	ended, expires time.Time
}

// omitFinished takes out of a plan the Jobs that ran and were then removed as they asked.
func (h *jobHistory) omitFinished(ctx context.Context, cluster *plan.Cluster, read plan.Reader, jobs []objects.Placed, wanted *plan.Plan) {
	for _, job := range jobs {
		read.Prefetch(ctx, job.Ref)
	}
	done := sets.New[plan.Ref]()
	for _, job := range jobs {
		key := jobKey{cluster.Name, cluster.Object.Text("metadata", "uid"), job.Ref}
		// The engine meets the same error, and gives it to this Job alone.
		if live, err := read.Get(ctx, job.Ref); err == nil && h.observe(key, job.Body, live, read.Now()) {
			done.Insert(job.Ref)
			wanted.Warnings = append(wanted.Warnings, report.Warning{
				ID: "JobFinished", Level: report.LevelInfo,
				Message: fmt.Sprintf("%s has finished and was removed after its time to live; it runs again when its Pod template changes", job.Ref),
			})
		}
	}
	if len(done) > 0 {
		wanted.Stages = without(wanted.Stages, done)
	}
}

// observe takes note of a Job's state, and reports whether it has finished and expired.
func (h *jobHistory) observe(key jobKey, manifest plan.Body, live *plan.Live, now time.Time) (over bool) {
	expiry := kinds.Of(key.job.Kind).Expiry
	h.mu.Lock()
	defer h.mu.Unlock()
	if live != nil {
		if h.record(key, expiry, manifest, live, now); live.GetDeletionTimestamp() == nil {
			return false
		}
	}
	// A Job that went before its time was deleted by somebody who wants it to run again.
	if run := h.runs[key]; run != nil && reflect.DeepEqual(run.work, expiry.Work(manifest)) && now.Add(clockSlack).After(run.expires) {
		return true
	}
	delete(h.runs, key)
	return false
}

func (h *jobHistory) record(key jobKey, expiry *kinds.Expiry, manifest plan.Body, live *plan.Live, now time.Time) {
	end, ended := expiry.End(live)
	// With a time to live of zero, a Job is gone before anyone can see that it has ended.
	timeToLive, expires := expiry.TimeToLive(live.Object)
	if !expires || !ended && timeToLive > 0 {
		delete(h.runs, key)
		return
	}
	if h.runs == nil {
		h.runs = map[jobKey]*jobRun{}
	}
	if run := h.runs[key]; run == nil || run.uid != live.GetUID() {
		if end.After(now) {
			end = now
		}
		h.runs[key] = &jobRun{uid: live.GetUID(), work: expiry.Work(manifest), ended: end}
	}
	h.runs[key].expires = h.runs[key].ended.Add(timeToLive)
}
