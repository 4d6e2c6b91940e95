package health

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func (e examination) deployment() verdict {
	if e.live.Field("spec", "paused") == true {
		return verdict{}
	}
	v := kstatus(e.live)
	// A progress deadline that had passed before the repair stays in the status until a Pod becomes ready.
	v.final = v.final && !e.Untouched && !missedDeadline(conditionsOf(e.Written))
	return e.withPods(v)
}

func missedDeadline(conditions []metav1.Condition) bool {
	return slices.ContainsFunc(conditions, func(c metav1.Condition) bool { return c.Reason == "ProgressDeadlineExceeded" })
}

func (e examination) replicaSet() verdict { return e.withPods(kstatus(e.live)) }

func (e examination) daemonSet() verdict {
	if !e.updatesOnDelete() {
		return e.withPods(kstatus(e.live))
	}
	v := e.withPods(e.enoughReady(number(e.live, "status", "numberReady"), number(e.live, "status", "desiredNumberScheduled")))
	return e.withStuckPod(v, revisions{
		label: templateGenerationLabel, wanted: e.live.Text("metadata", "annotations", appsv1.DeprecatedTemplateGeneration),
		wasDown: number(e.Before, "status", "numberReady") < number(e.Before, "status", "desiredNumberScheduled"),
	})
}

func (e examination) statefulSet() verdict {
	v, replicas := kstatus(e.live), number(e.live, "spec", "replicas")
	if e.updatesOnDelete() {
		v = e.enoughReady(number(e.live, "status", "readyReplicas"), replicas)
	}
	if available := number(e.live, "status", "availableReplicas"); v.isHealthy() && number(e.live, "spec", "minReadySeconds") > 0 && available < replicas {
		v = failing("Available: %d/%d", available, replicas)
	}
	v = e.withPods(v)
	if !e.updatesOnDelete() && e.live.Text("spec", "podManagementPolicy") == string(appsv1.ParallelPodManagement) {
		return v
	}
	// Even in a rolling update, the controller replaces no Pod while one is not ready, not even that one.
	return e.withStuckPod(v, revisions{
		label: appsv1.StatefulSetRevisionLabel, wanted: e.live.Text("status", "updateRevision"),
		wasDown: number(e.Before, "status", "readyReplicas") < number(e.Before, "status", "replicas"),
	})
}

// templateGenerationLabel says from which of its DaemonSet's templates a Pod was made.
const templateGenerationLabel = "pod-template-generation"

// revisions tells the Pods of a workload's current template from those of a former one.
type revisions struct {
	// label has the value wanted on the current ones.
	label, wanted string
	// wasDown is set if some Pod was not ready before the repair.
	wasDown bool
}

// withStuckPod is for a workload whose controller does not replace a Pod that is down. If only
// Pods of a former template are down, the repair has had no chance to help, and is not the cause.
func (e examination) withStuckPod(v verdict, r revisions) verdict {
	if !v.isFailing() || !e.isObserved() {
		return v
	}
	pods, err := e.ownPods()
	if isFailedRead(err) && r.wasDown {
		return unreadable("its Pods", err)
	}
	trouble := faultOf
	if r.wasDown {
		trouble = func(pod *corev1.Pod) string { return cmp.Or(faultOf(pod), e.delayOf(pod)) }
	}
	down := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return hasEnded(pod) || trouble(pod) == "" })
	if len(down) == 0 || slices.ContainsFunc(down, func(pod *corev1.Pod) bool { return pod.Labels[r.label] == r.wanted }) {
		return v
	}
	stuck := down[0]
	v = failing("Pod %s is stuck at the former revision %s, and is replaced only once you delete it: %s", stuck.Name, stuck.Labels[r.label], trouble(stuck))
	// Outside a rollback, the rest of the repair may still bring the Pod up.
	v.final, v.blameless = e.afterRollback && faultOf(stuck) != "", !e.newConfig
	return v
}

// updatesOnDelete reports a workload that leaves its Pods as they are until somebody deletes them.
func (e examination) updatesOnDelete() bool {
	return e.live.Text("spec", "updateStrategy", "type") == string(appsv1.OnDeleteStatefulSetStrategyType)
}

func (e examination) isObserved() bool {
	return number(e.live, "status", "observedGeneration") >= e.live.GetGeneration()
}

func (e examination) enoughReady(ready, wanted int64) verdict {
	switch {
	case !e.isObserved():
		return failing("its controller has not seen generation %d", e.live.GetGeneration())
	case ready < wanted:
		return failing("Ready: %d/%d", ready, wanted)
	default:
		return verdict{}
	}
}

// withPods completes what a workload's status says by what its Pods do.
func (e examination) withPods(v verdict) verdict {
	pods, err := e.ownPods()
	switch {
	case err == nil:
	case !v.isHealthy():
		return v
	case isFailedRead(err):
		return unreadable("its Pods", err)
	default:
		return e.settled("its Pods cannot be read, so it must stay ready for " + settleTime.String())
	}
	// An evicted Pod stays until it is collected, long after another has taken its place.
	pods = slices.DeleteFunc(pods, hasEnded)
	running := e.followRuns(pods)
	if cause := e.troubleAmong(pods); cause != "" {
		return verdict{reason: cause, final: v.final}
	}
	if v.isHealthy() || running.isFailing() {
		running.final = v.final
		return running
	}
	if refusal := e.whyNoPods(); refusal != "" {
		v.reason = fmt.Sprintf("%s: %s", v.reason, refusal)
	}
	return v
}

// whyNoPods returns what the controller was told when it could not create a Pod, as by a quota.
func (e examination) whyNoPods() string {
	refusal := e.refusal()
	if refusal != "" && e.Mask == nil {
		// Admission may quote any value of the Pod.
		return "the server refuses its Pods; kubectl describe says why"
	}
	return refusal
}

func (e examination) refusal() string {
	for _, condition := range conditionsOf(e.live) {
		if condition.Type == string(appsv1.DeploymentReplicaFailure) && condition.Status == metav1.ConditionTrue {
			return condition.Message
		}
	}
	return e.explanation(e.live.GetUID(), "FailedCreate").Message
}

// ownPods returns the workload's Pods that are not being deleted, the newest first.
func (e examination) ownPods() ([]*corev1.Pod, error) {
	pods, err := e.selectedPods(e.live)
	e.podsUnread = err != nil
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || !e.controls(pod) })
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return pods, err
}

// controls tells a workload's Pods from those of a neighbour whose labels overlap, such as a chart's migration Job.
func (e examination) controls(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return false
	}
	// A Deployment names each ReplicaSet after itself and the hash of the template.
	ofDeployment := e.Kind.Name == plan.Deployment.Name && owner.Name == e.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	return owner.UID == e.live.GetUID() || ofDeployment
}
