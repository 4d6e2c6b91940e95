package flux

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// patience is how long Flux may take beyond two intervals, for health checks and its queue.
const patience = 15 * time.Minute

// whyIdle says why Flux is not applying the Kustomization; empty if it is.
// The message of a condition is never quoted, since it may have a Secret's value.
func (k *kustomization) whyIdle(now time.Time) string {
	switch ready, due := k.ready(), k.overdueAt(); {
	case k.Spec.Suspend:
		return "it is suspended"
	// Flux looks at the health of objects after it has applied them.
	case ready.Status == metav1.ConditionFalse && ready.Reason != unhealthy:
		return "it is failing with " + ready.Reason
	case !due.IsZero() && now.After(due):
		return fmt.Sprintf("its last run was at %s, though its interval is %s", k.lastRun().LastReconciled.UTC().Format(time.RFC3339), k.Spec.Interval.Duration)
	case len(k.Status.Conditions) == 0 && now.After(k.CreationTimestamp.Add(patience)):
		return "no controller has ever looked at it"
	default:
		return ""
	}
}

// overdueAt is when the lack of another run shows that the controller is not at work. It is zero if no run is on record.
func (k *kustomization) overdueAt() time.Time {
	if last := k.lastRun().LastReconciled; !last.IsZero() {
		return last.Add(2*k.Spec.Interval.Duration + patience)
	}
	return time.Time{}
}

// hold says why none of the Kustomization's objects is repaired.
func (k *kustomization) hold() plan.Hold {
	unseen := k.Generation - k.ready().ObservedGeneration
	if k.Spec.Suspend {
		// Suspending is itself a change that the condition never reflects.
		unseen--
	}
	name := k.Namespace + "/" + k.Name
	switch status := k.lastRun().Status; {
	case status != succeeded && status != "":
		return plan.Refusal(fmt.Sprintf("the last run of the Kustomization %s ended with %s, so it may be only partly applied", name, status))
	case k.Spec.Suspend && unseen <= 0:
		return plan.Paused("the Kustomization " + name + " is suspended")
	case k.Spec.Suspend:
		return plan.Refusal(fmt.Sprintf("the Kustomization %s is suspended, and has changed since Flux applied it; resume it", name))
	case unseen > 0:
		return plan.Refusal(fmt.Sprintf("Flux has not yet applied the latest change to the Kustomization %s", name))
	default:
		return plan.Hold{}
	}
}

// verify finds out whether Flux has begun another run, which it records before it touches any object.
func (k *kustomization) verify(ctx context.Context, fresh plan.Reader) error {
	live, err := fresh.Get(ctx, Kind.On(plan.User, k.Namespace, k.Name))
	if err != nil {
		return fmt.Errorf("looking at the Kustomization again: %w", err)
	}
	var now kustomization
	if live == nil || live.Decode(&now) != nil || now.progress() != k.progress() {
		return plan.ErrOutdated
	}
	return nil
}

// progress changes with whatever a plan depends on, and not with a run that found nothing new.
func (k *kustomization) progress() string {
	return strings.Join([]string{
		string(k.UID), fmt.Sprint(k.Generation), string(k.ready().Status), k.Status.LastAttemptedRevision, k.lastRun().Digest, k.lastRun().Status,
	}, " ")
}
