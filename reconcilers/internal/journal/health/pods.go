package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func (e examination) pod() verdict {
	pod := decodePod(e.live)
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		return verdict{}
	case corev1.PodFailed:
		return verdict{reason: faultOf(pod), final: true, blameless: e.first.Text("status", "phase") == string(corev1.PodFailed)}
	default:
	}
	running := e.followRuns([]*corev1.Pod{pod})
	if cause := cmp.Or(faultOf(pod), e.delayOf(pod)); cause != "" {
		return verdict{reason: cause}
	}
	for _, container := range statusesOf(pod) {
		if container.State.Running != nil && container.RestartCount < e.expectedRestarts(container.Name) && !runsWantedImage(pod, container) {
			return failing("container %s still runs the former image %s", container.Name, container.Image)
		}
	}
	return running
}

// expectedRestarts is how often a container will have been restarted once it runs the image that the repair gave its Pod.
func (e examination) expectedRestarts(container string) int32 {
	if e.Kind.Name != plan.Pod.Name || e.Before == nil || e.Before.GetUID() != e.live.GetUID() {
		return 0
	}
	before := decodePod(e.Before)
	for _, status := range statusesOf(before) {
		hasRun := status.State.Waiting == nil || status.LastTerminationState.Terminated != nil
		if status.Name == container && hasRun && imageOf(before, container) != imageOf(decodePod(e.Written), container) {
			return status.RestartCount + 1
		}
	}
	return 0
}

// runsWantedImage allows for the registry that a runtime puts before a short name. It may be
// wrong to say no, since a runtime reports any one of an image's tags.
func runsWantedImage(pod *corev1.Pod, container corev1.ContainerStatus) bool {
	return strings.HasSuffix("/"+container.Image, "/"+imageOf(pod, container.Name))
}

func imageOf(pod *corev1.Pod, name string) string {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if container.Name == name {
			return container.Image
		}
	}
	return ""
}

// A containerRun lasts from one start of a container to its exit.
type containerRun struct {
	pod       types.UID
	container string
	restarts  int32
}

// followRuns notes which containers run, and returns a healthy verdict once each has done so for the settling time.
func (e examination) followRuns(pods []*corev1.Pod) (v verdict) {
	runs := map[containerRun]time.Time{}
	for _, pod := range pods {
		for _, container := range statusesOf(pod) {
			if container.State.Running == nil {
				continue
			}
			run := containerRun{pod.UID, container.Name, container.RestartCount}
			runs[run] = e.startOf(run, container.State.Running.StartedAt.Time)
			switch {
			case e.now.Sub(runs[run]) >= settleTime, v.isFailing():
			case container.RestartCount > e.expectedRestarts(container.Name):
				v = verdict{reason: e.inPod(pod, fmt.Sprintf("container %s %s, and was restarted", container.Name, exitOf(container.LastTerminationState.Terminated)))}
			default:
				v = verdict{reason: "its containers must keep running for " + settleTime.String(), unproven: true}
			}
		}
	}
	e.runs = runs
	if v.isHealthy() && e.newConfig {
		return e.settled("it must stay ready for " + settleTime.String() + " after the change to its configuration")
	}
	return v
}

// startOf goes by our own clock for a container that starts while we watch, since the node's may differ.
func (e examination) startOf(run containerRun, byNode time.Time) time.Time {
	if known, ok := e.runs[run]; ok {
		return known
	}
	if e.runs == nil && !byNode.IsZero() && byNode.Before(e.now) {
		return byNode
	}
	return e.now
}

// troubleAmong names a Pod that is not ready and says why. A fault goes before a mere delay.
func (e examination) troubleAmong(pods []*corev1.Pod) string {
	for _, why := range []func(*corev1.Pod) string{faultOf, e.delayOf} {
		for _, pod := range pods {
			if cause := why(pod); cause != "" {
				return e.inPod(pod, cause)
			}
		}
	}
	return ""
}

func (e examination) inPod(pod *corev1.Pod, cause string) string {
	if e.Kind.Name == plan.Pod.Name {
		return cause
	}
	return "Pod " + pod.Name + ": " + cause
}

// faultOf says what has gone wrong in a Pod. It never quotes a container's own last words, or
// the runtime's about its command, since either may hold a secret.
func faultOf(pod *corev1.Pod) string {
	if pod.Status.Phase == corev1.PodSucceeded {
		// Its sidecars were stopped by a signal, and their exit codes mean nothing.
		return ""
	}
	for _, container := range statusesOf(pod) {
		waiting, exit := container.State.Waiting, container.State.Terminated
		mustRun := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && !isInit(pod, container.Name)
		switch {
		case exit != nil && (exit.ExitCode != 0 || mustRun):
			return fmt.Sprintf("container %s %s", container.Name, exitOf(exit))
		case waiting == nil, slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		case strings.Contains(waiting.Reason, "Image"):
			return fmt.Sprintf("container %s is in %s for the image %s", container.Name, waiting.Reason, imageOf(pod, container.Name))
		case waiting.Reason == "CreateContainerConfigError":
			return fmt.Sprintf("container %s is in %s: %s", container.Name, waiting.Reason, waiting.Message)
		case container.LastTerminationState.Terminated != nil:
			return fmt.Sprintf("container %s %s, and is in %s", container.Name, exitOf(container.LastTerminationState.Terminated), waiting.Reason)
		default:
			return fmt.Sprintf("container %s is in %s", container.Name, waiting.Reason)
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return strings.TrimSuffix("the Pod has failed: "+pod.Status.Reason, ": ")
	}
	return ""
}

// exitOf accepts nil, since the kubelet forgets an exit once the dead container is collected.
func exitOf(exit *corev1.ContainerStateTerminated) string {
	if exit == nil {
		return "exited"
	}
	text := fmt.Sprintf("exited with code %d", exit.ExitCode)
	if !slices.Contains([]string{"", "Error", "Completed"}, exit.Reason) {
		text += " (" + exit.Reason + ")"
	}
	return text
}

// delayOf says what a Pod that is not ready is waiting for.
func (e examination) delayOf(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue:
			return ""
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			return strings.TrimSuffix(condition.Reason+": "+condition.Message, ": ")
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		for _, container := range pod.Status.ContainerStatuses {
			if !container.Ready {
				return "container " + container.Name + " runs, and is not ready"
			}
		}
		return "it runs, and is not ready"
	}
	// A volume of a missing ConfigMap shows in no status.
	if event := e.explanation(pod.UID, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"); event.Reason != "" {
		return event.Reason + ": " + event.Message
	}
	return "it has not started"
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isInit(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == name })
}

func statusesOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func decodePod(live *plan.Live) *corev1.Pod {
	pod := &corev1.Pod{}
	// What a server holds as a Pod always decodes.
	_ = live.Decode(pod)
	return pod
}
