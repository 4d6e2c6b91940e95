package testenv

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// The images that RunPods has; no other can be pulled. Both hold testdata/app, which runs for
// ever unless the variable EXIT_CODE is set. Then it exits with that code, after EXIT_AFTER.
const (
	AppImage1 = "localhost/app:1"
	AppImage2 = "localhost/app:2"
)

// What a real kubelet was seen to do.
const (
	// shortestRun is for how long a container without a probe is ready, even if it exits at once.
	shortestRun = time.Second
	// backOff is the pause before each restart of a container but the first.
	backOff = 10 * time.Second
)

// RunPods has the Pods of a namespace, or of all, run until the test ends: on kind by the
// real kubelet, and otherwise by a stand-in that reports what that one does.
func (c *Cluster) RunPods(t testing.TB, namespace string) {
	t.Helper()
	if HasNode() {
		c.prepareNode(t)
		return
	}
	// A DaemonSet needs a node, without the taint that admission gives a new one.
	c.Apply(t, "kubelet", "{apiVersion: v1, kind: Node, metadata: {name: stand-in}}")
	c.Patch(t, "kubelet", Ref{Kind: "Node", Name: "stand-in"}, "spec: {taints: null}")
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(t.Context(), kubelet{c.Typed, namespace, map[string]time.Time{}}.sync, 200*time.Millisecond)
	})
	t.Cleanup(running.Wait)
}

func (c *Cluster) prepareNode(t testing.TB) {
	t.Helper()
	app := filepath.Join(t.TempDir(), "app")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", app, "./internal/testenv/testdata/app")
	build.Dir, build.Env = Root(), append(os.Environ(), "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the app: %v\n%s", err, output)
	}
	c.LoadProgram(t, app, AppImage1)
	c.LoadProgram(t, app, AppImage2)
	Eventually(t, func() error {
		nodes, err := c.Typed.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		if err == nil && (len(nodes.Items) == 0 || len(nodes.Items[0].Spec.Taints) > 0) {
			return fmt.Errorf("the node of %s is not ready", c.Name())
		}
		return err
	})
}

// A kubelet stands in for the real one. It knows only the first container of each Pod.
type kubelet struct {
	client    kubernetes.Interface
	namespace string
	// since holds when each state of a container was first seen.
	since map[string]time.Time
}

// sync moves each Pod on. A request that fails is made again the next time.
func (k kubelet) sync(ctx context.Context) {
	pods, _ := k.client.CoreV1().Pods(k.namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	for _, pod := range pods.Items {
		container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name}
		if len(pod.Status.ContainerStatuses) > 0 {
			container = *pod.Status.ContainerStatuses[0].DeepCopy()
		}
		k.advance(ctx, &pod, &container)
		if container.Ready = container.State.Running != nil; equality.Semantic.DeepEqual(pod.Status.ContainerStatuses, []corev1.ContainerStatus{container}) {
			continue
		}
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
		if container.Ready {
			ready.Status = corev1.ConditionTrue
		}
		pod.Status.Phase = phaseOf(&pod, &container)
		pod.Status.Conditions, pod.Status.ContainerStatuses = []corev1.PodCondition{ready}, []corev1.ContainerStatus{container}
		_, _ = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
	}
}

func phaseOf(pod *corev1.Pod, container *corev1.ContainerStatus) corev1.PodPhase {
	switch exit := container.State.Terminated; {
	case container.State.Waiting != nil && container.LastTerminationState.Terminated == nil:
		return corev1.PodPending
	case exit == nil, pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		return corev1.PodRunning
	case exit.ExitCode == 0:
		return corev1.PodSucceeded
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return corev1.PodFailed
	default:
		return corev1.PodRunning
	}
}

// lasted returns for how long something has been true of one run of a container.
func (k kubelet) lasted(pod *corev1.Pod, container *corev1.ContainerStatus, state string) time.Duration {
	key := fmt.Sprint(pod.UID, container.RestartCount, state)
	if k.since[key].IsZero() {
		k.since[key] = time.Now()
	}
	return time.Since(k.since[key])
}

func (k kubelet) advance(ctx context.Context, pod *corev1.Pod, container *corev1.ContainerStatus) {
	variables, obstacle := k.prepare(ctx, pod)
	if container.State.Running != nil {
		code, err := strconv.ParseInt(variables["EXIT_CODE"], 10, 32)
		after, _ := time.ParseDuration(variables["EXIT_AFTER"])
		gracePeriod := time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second
		switch {
		case err == nil && k.lasted(pod, container, "running") > max(after, shortestRun):
			container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: int32(code)}}
		case container.Image != pod.Spec.Containers[0].Image && k.lasted(pod, container, "stopping") > gracePeriod:
			container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}
		}
		return
	}
	if container.State.Terminated != nil {
		container.LastTerminationState = container.State
	}
	if container.RestartCount > 0 && k.lasted(pod, container, "down") < backOff {
		obstacle = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	}
	if container.State = (corev1.ContainerState{Waiting: obstacle}); obstacle == nil {
		container.State.Running, container.Image = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}, pod.Spec.Containers[0].Image
		if container.LastTerminationState.Terminated != nil {
			container.RestartCount++
		}
	}
}

// prepare returns the variables of a Pod's container, or why it cannot start.
func (k kubelet) prepare(ctx context.Context, pod *corev1.Pod) (map[string]string, *corev1.ContainerStateWaiting) {
	configMaps, container := k.client.CoreV1().ConfigMaps(pod.Namespace), pod.Spec.Containers[0]
	for _, volume := range pod.Spec.Volumes {
		isMounted := slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name })
		if volume.ConfigMap == nil || !isMounted {
			continue
		}
		if _, err := configMaps.Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{}); err != nil {
			_, _ = k.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
				ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, InvolvedObject: corev1.ObjectReference{Namespace: pod.Namespace, UID: pod.UID},
				Reason: "FailedMount", Message: fmt.Sprintf("configmap %q not found", volume.ConfigMap.Name),
			}, metav1.CreateOptions{})
			return nil, &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		}
	}
	if !slices.Contains([]string{AppImage1, AppImage2}, container.Image) {
		return nil, &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}
	}
	variables := map[string]string{}
	for _, source := range container.EnvFrom {
		configMap, err := configMaps.Get(ctx, source.ConfigMapRef.Name, metav1.GetOptions{})
		if err != nil {
			return nil, &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: fmt.Sprintf("configmap %q not found", source.ConfigMapRef.Name)}
		}
		maps.Copy(variables, configMap.Data)
	}
	for _, variable := range container.Env {
		variables[variable.Name] = variable.Value
	}
	return variables, nil
}
