// Package health waits until the objects of a repair are healthy.
//
// It starts from cli-utils' kstatus, and adds two rules. Health needs evidence from the
// object's current generation and, for a workload, from its Pods. What rests by design, as a
// paused Deployment does, is healthy.
package health

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// settleTime is how long a container must run before we believe in it. Without a probe, the
// kubelet calls it ready as soon as it starts, even if it exits at once.
const settleTime = 10 * time.Second

// A verdict is the health of one object at one time. The zero value is healthy.
type verdict struct {
	// reason is why the object is not healthy yet.
	reason string
	// unproven is set if nothing is wrong, and only time can tell. Such an object passes when the wait ends.
	unproven bool
	// final is set if waiting will not help.
	final bool
	// blameless is set if nothing points to the repair, as where the cause is older, so that a rollback would not help.
	blameless bool
}

func failing(format string, args ...any) verdict {
	return verdict{reason: fmt.Sprintf(format, args...)}
}

// unreadable is the verdict for want of evidence. It is neither health nor a reason to roll back.
func unreadable(what string, err error) verdict {
	return verdict{reason: fmt.Sprintf("%s cannot be read: %v", what, err), blameless: true}
}

func (v verdict) isHealthy() bool { return v.reason == "" }
func (v verdict) isFailing() bool { return v.reason != "" && !v.unproven }

// A tracker follows one subject from look to look.
type tracker struct {
	Subject
	verdict verdict
	// seen is the verdict of the last look that could read the subject.
	seen verdict
	// first is the object as the repair left it, or else as the wait first saw it.
	first *plan.Live
	// newConfig is set if the subject's Pods use a ConfigMap or Secret that the repair wrote.
	newConfig bool
	// runs holds since when each running container has run. It is nil until Pods have been seen.
	runs map[containerRun]time.Time
	// soundSince is since when nothing has been wrong; zero while something is.
	soundSince time.Time
	// relapse is what last went wrong after a time in which nothing was.
	relapse string
	// podsUnread is set if the last look could not list the Pods.
	podsUnread bool
	// podFailure is how a Pod of a Job was seen to fail.
	podFailure string
}

// An examination is one look at one subject.
type examination struct {
	*tracker
	evidence
	live *plan.Live
	now  time.Time
	// afterRollback is as in Wait.
	afterRollback bool
	// writtenConfig is the same for all subjects of a wait.
	writtenConfig map[plan.Ref]bool
}

func groupKind(kind plan.Kind) schema.GroupKind {
	return schema.GroupKind{Group: kind.Group(), Kind: kind.Name}
}

// workloads holds the rule of each kind that runs Pods.
var workloads = map[schema.GroupKind]func(examination) verdict{
	groupKind(plan.DaemonSet):   examination.daemonSet,
	groupKind(plan.Deployment):  examination.deployment,
	groupKind(plan.Job):         examination.job,
	groupKind(plan.Pod):         examination.pod,
	groupKind(plan.ReplicaSet):  examination.replicaSet,
	groupKind(plan.StatefulSet): examination.statefulSet,
}

// Workload returns the kind of that name if it runs Pods. A wait covers such objects even where the repair did not write them.
func Workload(apiVersion, name string) (_ plan.Kind, ok bool) {
	kind, ok := plan.BuiltinKind(apiVersion, name)
	return kind, ok && workloads[groupKind(kind)] != nil
}

// record judges the subject, and keeps what the next look needs to know.
func (e examination) record() {
	if e.first == nil {
		e.first = cmp.Or(e.Written, e.live)
		e.newConfig = usesAny(e.Ref, e.first, e.writtenConfig)
	}
	e.verdict = e.judge()
	if e.verdict.isFailing() && e.isBesideTheCause() {
		e.verdict.blameless = true
	}
	e.seen = e.verdict
	switch {
	case e.verdict.isFailing() && !e.soundSince.IsZero():
		e.soundSince, e.relapse = time.Time{}, e.verdict.reason
	case !e.verdict.isFailing() && e.soundSince.IsZero():
		e.soundSince = e.now
	}
}

// isBesideTheCause reports a repair of an object's metadata alone that cannot be why it is unhealthy:
// the object was so before, or it runs Pods from a template, which its own metadata does not reach.
func (e examination) isBesideTheCause() bool {
	if e.Before == nil || e.Written == nil || e.newConfig || !reflect.DeepEqual(contentOf(e.Before), contentOf(e.Written)) {
		return false
	}
	hasTemplate := workloads[groupKind(e.Kind)] != nil && e.Kind.Name != plan.Pod.Name
	return hasTemplate || statementOf(e.Before).complaint().isFailing()
}

func contentOf(live *plan.Live) plan.Body {
	content := maps.Clone(live.Object)
	delete(content, "metadata")
	delete(content, "status")
	return content
}

// miss notes a look that could not read the subject. What it was last seen to be keeps its weight.
func (t *tracker) miss(err error) {
	switch {
	case t.seen.final:
	case t.seen.isFailing():
		t.verdict = verdict{reason: fmt.Sprintf("%s; since then it cannot be read: %v", t.seen.reason, err), blameless: t.seen.blameless}
	default:
		t.verdict = unreadable("it", err)
	}
}

func (e examination) judge() verdict {
	gone := e.live == nil || e.live.GetDeletionTimestamp() != nil
	switch {
	case e.wasDeleted() && e.live != nil && gone:
		return failing("it is still being deleted")
	case e.wasDeleted():
		return verdict{}
	case gone && e.first.Field("spec", "ttlSecondsAfterFinished") != nil:
		return e.expiredJob()
	case gone && e.Untouched:
		return verdict{}
	case gone:
		return failing("it has been deleted since")
	case workloads[groupKind(e.Kind)] != nil:
		return workloads[groupKind(e.Kind)](e)
	case groupKind(e.Kind) == groupKind(plan.PersistentVolumeClaim):
		return e.claim()
	case status.GetLegacyConditionsFn(&e.live.Unstructured) != nil:
		return kstatus(e.live)
	default:
		return e.byConditions()
	}
}

func kstatus(live *plan.Live) verdict {
	result, err := status.Compute(&live.Unstructured)
	if err != nil {
		return unreadable("its status", err)
	} else if result.Status == status.CurrentStatus {
		return verdict{}
	}
	return verdict{reason: cmp.Or(result.Message, string(result.Status)), final: result.Status == status.FailedStatus}
}

// settled is for an object of which nothing is wrong now, where that proves little. It is
// healthy once that has lasted for the settling time.
func (e examination) settled(doubt string) verdict {
	if !e.soundSince.IsZero() && e.now.Sub(e.soundSince) >= settleTime {
		return verdict{}
	}
	return verdict{reason: doubt, unproven: true}
}

// atEnd is the verdict that stands when the wait is over.
func (t *tracker) atEnd(now time.Time) verdict {
	switch {
	case !t.verdict.unproven:
		return t.verdict
	case t.relapse != "" && t.podsUnread && now.Sub(t.soundSince) < settleTime:
		// With no Pods to count restarts in, this is the only sign of a crash loop, which looks healthy after each start.
		return verdict{reason: t.relapse}
	default:
		return verdict{}
	}
}

// number returns an integer field; zero if it is absent.
func number(live *plan.Live, path ...string) int64 {
	value, _ := live.Field(path...).(int64)
	return value
}
