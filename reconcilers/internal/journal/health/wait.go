package health

import (
	"context"
	"errors"
	"slices"
	"time"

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

// A Subject is an object that a repair wrote.
type Subject struct {
	plan.Ref
	// Written is the object as the repair left it; nil if it was deleted.
	Written *plan.Live
	// Mask hides its secrets in what its controller says of it.
	Mask *mask.Mask
}

// An Ailment says why an object is not healthy.
type Ailment struct {
	plan.Ref
	Reason string
}

// A Wait is for the objects of one cluster.
type Wait struct {
	Pool   *kube.Pool
	Routes map[plan.Server]*plan.Route
	// Limit bounds the wait, but for the look that is under way when it ends.
	Limit time.Duration
	// LookLimit bounds one look at all objects.
	LookLimit time.Duration
	// Progress is told of the objects that are not healthy yet, whenever that changes.
	Progress func([]Ailment)
}

// Until returns nil once all subjects are healthy at one time. Otherwise it
// returns those that are not, when the limit is over, ctx ends, or all of them have failed for good.
func (w Wait) Until(ctx context.Context, subjects []Subject) []Ailment {
	subjects = slices.DeleteFunc(slices.Clone(subjects), hasNoHealth)
	// This session keeps the connections open from one look to the next.
	holder := read.NewSession(w.Pool, nil)
	defer holder.Close()
	for _, route := range w.Routes {
		holder.At(route)
	}
	verdicts := make([]verdict, len(subjects))
	var told []Ailment
	lastHope, deadline := time.Now(), time.Now().Add(w.Limit)
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		w.look(ctx, subjects, verdicts)
		var ailments []Ailment
		for i, v := range verdicts {
			if v.reason != "" {
				ailments = append(ailments, Ailment{subjects[i].Ref, subjects[i].Mask.Text(v.reason)})
			}
		}
		if slices.ContainsFunc(verdicts, func(v verdict) bool { return v.reason != "" && !v.final }) {
			lastHope = time.Now()
		}
		if ailments == nil || time.Since(lastHope) > failureGrace || time.Now().After(deadline) {
			return ailments
		}
		if !slices.Equal(ailments, told) {
			w.Progress(ailments)
			told = ailments
		}
		select {
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
			return ailments
		}
	}
}

// hasNoHealth reports an object that no controller reports on, such as a ConfigMap.
func hasNoHealth(s Subject) bool {
	return s.Written != nil && s.Written.GetGeneration() == 0 && s.Written.Field("status") == nil
}

// look judges each subject anew. One that has failed stays so if it is gone, as a Job is after its TTL.
func (w Wait) look(ctx context.Context, subjects []Subject, verdicts []verdict) {
	ctx, cancel := context.WithTimeout(ctx, w.LookLimit)
	defer cancel()
	// A session remembers what it has read, and that a server has failed.
	session := read.NewSession(w.Pool, nil)
	defer session.Close()
	batches := map[plan.Ref][]kube.Name{}
	for _, s := range subjects {
		batch := s.Kind.On(s.Server, "", "")
		batches[batch] = append(batches[batch], kube.Name{Namespace: s.Namespace, Name: s.Name})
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
	for i, s := range subjects {
		reads.Go(func() error {
			switch live, err := session.At(w.Routes[s.Server]).Get(ctx, s.Kind, kube.Name{Namespace: s.Namespace, Name: s.Name}); {
			case verdicts[i].final && live == nil:
			case err != nil && (s.Written != nil || !errors.Is(err, plan.ErrNoAPI)):
				verdicts[i] = verdict{reason: "it cannot be read: " + err.Error()}
			default:
				verdicts[i] = judge(s.Kind, s.Written, live)
			}
			return nil
		})
	}
	_ = reads.Wait()
}
