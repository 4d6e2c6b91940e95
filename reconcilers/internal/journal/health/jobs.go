package health

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// job waits for a new Job to complete. One that outlasts the wait passes if it runs, and no Pod of it has failed.
func (e examination) job() verdict {
	end := endOf(e.live)
	isIdle := e.live.Field("spec", "suspend") == true || e.live.Field("spec", "parallelism") == int64(0)
	if end.Type == string(batchv1.JobComplete) || isIdle {
		return verdict{}
	}
	pods, err := e.ownPods()
	if end.Type != "" {
		v := failing("the Job has failed (%s)", cmp.Or(end.Reason, end.Type))
		if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return faultOf(pod) != "" }); i >= 0 {
			v.reason += ": " + e.inPod(pods[i], faultOf(pods[i]))
		}
		v.final, v.blameless = true, endOf(e.first).Type != ""
		return v
	}

	isNew := !e.Untouched && e.first.Field("status", "startTime") == nil
	hasFailedSince := number(e.live, "status", "failed") > number(e.first, "status", "failed")
	// A Pod that failed before the repair has been retried, and is no news.
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return hasEnded(pod) && !isNew && !hasFailedSince })
	running := e.followRuns(pods)
	for _, pod := range pods {
		if fault := faultOf(pod); fault != "" {
			if hasEnded(pod) {
				e.podFailure = e.inPod(pod, fault)
			}
			return verdict{reason: e.inPod(pod, fault)}
		}
	}
	isAtWork := number(e.live, "status", "succeeded")+number(e.live, "status", "ready") > 0 ||
		slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodPending })
	switch {
	case hasFailedSince:
		e.podFailure = cmp.Or(e.podFailure, "a Pod of the Job has failed")
		return verdict{reason: e.podFailure}
	case isFailedRead(err):
		return unreadable("its Pods", err)
	case running.isFailing():
		return running
	case !isAtWork && len(pods) > 0:
		return verdict{reason: e.inPod(pods[0], e.delayOf(pods[0]))}
	case !isAtWork:
		return failing("no Pod of the Job runs: %s", cmp.Or(e.whyNoPods(), "it has not started"))
	case isNew:
		return verdict{reason: "the Job is running", unproven: true}
	case err != nil:
		return e.settled("its Pods cannot be read, so none may fail for " + settleTime.String())
	default:
		return running
	}
}

// endOf returns the condition that says how a Job has ended, or is bound to; the zero value if there is none.
func endOf(job *plan.Live) metav1.Condition {
	ends := []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobFailureTarget}
	for _, condition := range conditionsOf(job) {
		if condition.Status == metav1.ConditionTrue && slices.Contains(ends, batchv1.JobConditionType(condition.Type)) {
			return condition
		}
	}
	return metav1.Condition{}
}

// expiredJob judges a Job that its time to live has removed, perhaps between two looks. Its events outlast it.
func (e examination) expiredJob() verdict {
	if e.live != nil && endOf(e.live).Type != "" {
		return e.job()
	}
	const completed = "Completed"
	event, err := e.lastEvent(e.first.GetUID(), completed, batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded,
		batchv1.JobReasonPodFailurePolicy, batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded)
	switch {
	case event.Reason == completed:
		return verdict{}
	case e.verdict.final:
		return e.verdict
	case isFailedRead(err):
		return unreadable("its events", err)
	case e.podFailure != "":
		return verdict{reason: "the Job has failed: " + e.podFailure, final: true}
	case event.Reason != "":
		return verdict{reason: "the Job has failed (" + event.Reason + ")", final: true}
	default:
		return verdict{}
	}
}
