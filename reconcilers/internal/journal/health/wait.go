package health

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The pause between two looks grows from the first to the last.
const (
	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second
)

// failureGrace lets a controller take back a failure that is older than the repair.
const failureGrace = 3 * time.Second

// parallelReads bounds the goroutines of one look. The client bounds the requests.
const parallelReads = 16

// fewWorkloads is how many workloads of one namespace list their Pods each by itself.
const fewWorkloads = 8

// A Subject is an object to wait for.
type Subject struct {
	plan.Ref
	// Before and Written are the object as the repair found it and left it. Each is nil if it was absent.
	Before, Written *plan.Live
	// Untouched is set, and those two are not, for a workload that the repair covered and did not write.
	Untouched bool
	// Mask hides its secrets in what its controller says of it. Without one, nothing that may hold its values is quoted.
	Mask *mask.Mask
}

func (s Subject) wasDeleted() bool { return s.Written == nil && !s.Untouched }

// hasNoHealth reports an object that no controller reports on, such as a ConfigMap.
func (s Subject) hasNoHealth() bool {
	return s.Written != nil && s.Written.GetGeneration() == 0 && s.Written.Field("status") == nil
}

// A Problem says why an object is not healthy.
type Problem struct {
	plan.Ref
	Reason string
	// Blamed is set if the repair may be the cause: it wrote the object, or a ConfigMap or Secret that the object's Pods use.
	Blamed bool
}

// A Wait is for the objects of one cluster.
type Wait struct {
	Pool   *kube.Pool
	Routes map[plan.Server]*plan.Route
	// Limit bounds the wait, but for the look that is under way when it ends and for what has yet to settle.
	Limit time.Duration
	// LookLimit bounds one look at all objects.
	LookLimit time.Duration
	// AfterRollback is set if the subjects have been restored.
	AfterRollback bool
	// Progress is told of the objects that are not healthy yet, whenever that changes.
	Progress func([]Problem)
}

// Until returns nil once all subjects are healthy at one time. Otherwise it returns those that
// are not, when the limit is over, ctx ends, or waiting can no longer change the outcome.
func (w Wait) Until(ctx context.Context, subjects []Subject) []Problem {
	run := &waiting{Wait: w, writtenConfig: map[plan.Ref]bool{}}
	for _, s := range subjects {
		if s.Kind == plan.ConfigMap || s.Kind == plan.Secret {
			run.writtenConfig[s.Ref] = true
		}
		if !s.hasNoHealth() {
			run.trackers = append(run.trackers, &tracker{Subject: s})
		}
	}
	// This session keeps the connections open from one look to the next.
	holder := read.NewSession(w.Pool, nil)
	defer holder.Close()
	for _, route := range w.Routes {
		holder.At(route)
	}
	var told []Problem
	lastHope, deadline := time.Now(), time.Now().Add(w.Limit)
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		run.look(ctx)
		now := time.Now()
		if !run.isDecided() {
			lastHope = now
		}
		pending := run.problems(func(t *tracker) verdict { return t.verdict })
		if pending == nil || ctx.Err() != nil {
			return pending
		}
		end := run.end(deadline)
		if now.Sub(lastHope) > failureGrace || now.After(end) {
			return run.problems(func(t *tracker) verdict { return t.atEnd(now) })
		}
		if !slices.Equal(pending, told) {
			w.Progress(pending)
			told = pending
		}
		select {
		case <-time.After(min(pause, time.Until(end))):
		case <-ctx.Done():
			return pending
		}
	}
}

// waiting is the state of one call of Until.
type waiting struct {
	Wait
	trackers []*tracker
	// writtenConfig holds the ConfigMaps and Secrets that the repair wrote or deleted.
	writtenConfig map[plan.Ref]bool
	// declaring is as in serverEvidence.
	declaring sync.Map
}

func (t *tracker) isAffected() bool { return !t.Untouched || t.newConfig }

func (w *waiting) problems(verdictOf func(*tracker) verdict) (problems []Problem) {
	for _, t := range w.trackers {
		if v := verdictOf(t); !v.isHealthy() {
			problems = append(problems, Problem{Ref: t.Ref, Reason: t.Mask.Text(v.reason), Blamed: t.isAffected() && !v.blameless})
		}
	}
	return problems
}

// isDecided reports whether all that fails has failed for good. What is only unproven is then
// still waited for, unless the repair has its blame already.
func (w *waiting) isDecided() bool {
	var isUnproven, isBlamed bool
	for _, t := range w.trackers {
		if t.verdict.isFailing() && !t.verdict.final {
			return false
		}
		isUnproven = isUnproven || t.verdict.unproven
		isBlamed = isBlamed || t.verdict.final && t.isAffected() && !t.verdict.blameless
	}
	return isBlamed || !isUnproven
}

// end is when the wait is over. While nothing fails, what came up just before the deadline still
// has to settle: for the settling time, or for the length of the wait if that is shorter.
func (w *waiting) end(deadline time.Time) time.Time {
	end := deadline
	for _, t := range w.trackers {
		if t.verdict.isFailing() {
			return deadline
		}
		if settled := t.soundSince.Add(min(settleTime, w.Limit)); t.verdict.unproven && settled.After(end) {
			end = settled
		}
	}
	return end
}

// look judges each subject anew.
func (w *waiting) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, w.LookLimit)
	defer cancel()
	// A session remembers what it has read, and that a server has failed.
	session := read.NewSession(w.Pool, nil)
	defer session.Close()
	podLists := w.load(ctx, session)
	parallel.Each(len(w.trackers), parallelReads, func(i int) {
		t := w.trackers[i]
		if err := parallel.Recover(func() error { return w.examine(ctx, session.At(w.Routes[t.Server]), t, podLists[podsBeside(t.Ref)]) }); err != nil {
			t.miss(err)
		}
	})
	// A cluster may have thousands of workloads that the repair has nothing to do with. One good look at each is enough.
	w.trackers = slices.DeleteFunc(w.trackers, func(t *tracker) bool { return t.verdict.isHealthy() && !t.isAffected() })
}

func (w *waiting) examine(ctx context.Context, server *read.Server, t *tracker, namespacePods func() ([]*corev1.Pod, error)) error {
	live, err := server.Get(ctx, t.Kind, kube.Name{Namespace: t.Namespace, Name: t.Name})
	if wentWithItsKind := t.wasDeleted() && errors.Is(err, plan.ErrNoAPI); err != nil && !wentWithItsKind {
		return err
	}
	examination{
		tracker: t, live: live, now: time.Now(), afterRollback: w.AfterRollback, writtenConfig: w.writtenConfig,
		evidence: serverEvidence{ctx: ctx, server: server, subject: t.Ref, namespacePods: namespacePods, declaring: &w.declaring},
	}.record()
	return nil
}

// load reads the subjects in batches. It returns a shared list of Pods for each namespace that has many workloads.
func (w *waiting) load(ctx context.Context, session *read.Session) map[plan.Ref]func() ([]*corev1.Pod, error) {
	batches, counts := map[plan.Ref][]kube.Name{}, map[plan.Ref]int{}
	for _, t := range w.trackers {
		batch := t.Kind.On(t.Server, "", "")
		batches[batch] = append(batches[batch], kube.Name{Namespace: t.Namespace, Name: t.Name})
		if workloads[groupKind(t.Kind)] != nil {
			counts[podsBeside(t.Ref)]++
		}
	}
	var reads parallel.ErrGroup
	reads.SetLimit(parallelReads)
	for batch, names := range batches {
		reads.Go(func() error {
			session.At(w.Routes[batch.Server]).Load(ctx, batch.Kind, names)
			return nil
		})
	}
	_ = reads.Wait()
	lists := map[plan.Ref]func() ([]*corev1.Pod, error){}
	for pods, count := range counts {
		if count > fewWorkloads {
			lists[pods] = sync.OnceValues(func() ([]*corev1.Pod, error) {
				return listPods(ctx, session.At(w.Routes[pods.Server]), pods.Namespace, "")
			})
		}
	}
	return lists
}

// podsBeside stands for the Pods of an object's namespace.
func podsBeside(object plan.Ref) plan.Ref { return plan.Pod.On(object.Server, object.Namespace, "") }
