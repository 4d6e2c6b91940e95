package health

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const (
	metadata  = "metadata: {uid: web, generation: 2}, "
	rolledOut = "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, " +
		"conditions: [{type: Available, status: 'True'}]}"
	available = metadata + rolledOut
	surging   = metadata + "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1}"

	ready    = "phase: Running, conditions: [{type: Ready, status: 'True'}], "
	runs     = "state: {running: {}}"
	runsLong = "state: {running: {startedAt: '2026-01-01T00:00:00Z'}}"
	crashed  = "restartCount: 1, lastState: {terminated: {exitCode: 3, reason: Error, message: S3cret}}, "
)

// pod returns a Pod of the subject, with some fields of its status and of that of its container.
func pod(status, container string) []string {
	return []string{fmt.Sprintf("metadata: {name: web-0, labels: {controller-revision-hash: v1}, ownerReferences: [{uid: web, controller: true}]}, "+
		"spec: {containers: [{name: app, image: 'app:2'}]}, status: {%s containerStatuses: [{name: app, %s}]}", status, container)}
}

func waitsFor(reason string) []string {
	return pod("phase: Pending, ", "state: {waiting: {reason: "+reason+"}}")
}

func TestDeployments(t *testing.T) {
	written := func(looks ...look) scenario { return scenario{kind: plan.Deployment, written: surging, looks: looks} }
	uses := func(name string) string {
		return metadata + "spec: {template: {spec: {containers: [{envFrom: [{configMapRef: {name: " + name + "}}]}]}}}, " + rolledOut
	}
	const late = metadata + "status: {observedGeneration: 2, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}"
	play(t, map[string]scenario{
		"a new container settles": written(
			look{live: surging, pods: waitsFor("ContainerCreating"), want: "Pod web-0: it has not started"},
			look{second: 1, live: available, pods: pod(ready, runsLong), want: "unproven"},
			look{second: 10, live: available, pods: pod(ready, runsLong), want: "unproven"},
			look{second: 11, live: available, pods: pod(ready, runsLong)}),
		"an old container has settled": written(look{live: available, pods: pod(ready, runsLong)}),
		"a crash loop": written(
			look{live: available, pods: pod(ready, runs), want: "unproven"},
			look{second: 8, live: available, pods: pod(ready, crashed+runs), want: "container app exited with code 3, and was restarted"},
			look{second: 12, live: available, pods: pod("phase: Running, ", crashed+"state: {waiting: {reason: CrashLoopBackOff}}"),
				want: "Pod web-0: container app exited with code 3, and is in CrashLoopBackOff; final=false blamed=true"}),
		"a crash that the kubelet forgot": written(look{live: available, pods: pod(ready, "restartCount: 1, "+runs), want: "exited, and was restarted"}),
		"one crash at the start": written(
			look{live: available, pods: pod(ready, crashed+runs), want: "was restarted"},
			look{second: 10, live: available, pods: pod(ready, crashed+runs)}),
		"a missing image": written(look{live: surging, pods: waitsFor("ImagePullBackOff"), want: "Pod web-0: container app is in ImagePullBackOff for the image app:2"}),
		"a missing volume": written(look{
			live: surging, pods: waitsFor("ContainerCreating"), event: "FailedMount: configmap x not found", want: "Pod web-0: FailedMount: configmap x not found",
		}),
		"a full quota": written(look{
			live: metadata + "status: {conditions: [{type: ReplicaFailure, status: 'True', message: exceeded quota}]}", want: "exceeded quota",
		}),
		"an evicted Pod":             written(look{live: available, pods: pod("phase: Failed, ", "state: {}")}),
		"a neighbour's Pod":          written(look{live: available, pods: []string{"metadata: {ownerReferences: [{uid: job, name: migrate, controller: true}]}"}}),
		"paused":                     written(look{live: "spec: {paused: true}, " + surging}),
		"a missed deadline":          written(look{live: late, want: "final=true"}),
		"one that was missed before": {kind: plan.Deployment, written: late, looks: []look{{live: late, want: "final=false"}}},
		"Pods that cannot be read": {kind: plan.Deployment, written: surging, forbidden: true, looks: []look{
			{live: available, want: "unproven"}, {second: 2, live: surging, want: "Pending termination"},
			{second: 4, live: available, want: "Pending termination"}, {second: 14, live: available},
		}},
		"down without the repair's doing": {kind: plan.Deployment, untouched: true, looks: []look{
			{live: uses("other"), pods: waitsFor("ErrImagePull"), want: "blamed=false"}, {live: uses("other"), pods: nil},
		}},
		"refused, with no mask for the refusal": {kind: plan.Deployment, untouched: true, looks: []look{
			{live: surging, event: "FailedCreate: S3cret is too short", want: ": the server refuses its Pods; kubectl describe says why;"},
		}},
		"with a new ConfigMap": {kind: plan.Deployment, untouched: true, looks: []look{
			{live: uses("written"), pods: pod(ready, crashed+runsLong), want: "unproven"},
			{second: 4, live: uses("written"), pods: pod("phase: Running, ", "state: {terminated: {exitCode: 1}}"), want: "blamed=true"},
		}},
	})
}

func TestSets(t *testing.T) {
	const onDelete = metadata + "spec: {replicas: 1, updateStrategy: {type: OnDelete}}, "
	const updating = metadata + "status: {observedGeneration: 2, updateRevision: v2}"
	unschedulable := pod("conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}], ", "state: {}")
	daemons := func(template string) string {
		return "metadata: {uid: web, annotations: {deprecated.daemonset.template.generation: '" + template + "'}}, spec: {updateStrategy: {type: OnDelete}}"
	}
	firstDaemon := []string{strings.Replace(waitsFor("ErrImagePull")[0], "controller-revision-hash: v1", "pod-template-generation: '1'", 1)}
	play(t, map[string]scenario{
		"an OnDelete StatefulSet": {kind: plan.StatefulSet, written: onDelete, looks: []look{
			{live: onDelete + "status: {observedGeneration: 1, readyReplicas: 1}", want: "has not seen generation 2"},
			{live: onDelete + "status: {observedGeneration: 2}", want: "Ready: 0/1"},
			{live: onDelete + "status: {observedGeneration: 2, readyReplicas: 1, updatedReplicas: 0}"},
		}},
		"an OnDelete DaemonSet": {kind: plan.DaemonSet, written: onDelete, looks: []look{
			{live: onDelete + "status: {observedGeneration: 2, desiredNumberScheduled: 2, numberReady: 1}", want: "Ready: 1/2"},
			{live: onDelete + "status: {observedGeneration: 2, desiredNumberScheduled: 2, numberReady: 2, updatedNumberScheduled: 0}"},
		}},
		"a time to stay ready": {kind: plan.StatefulSet, written: metadata, looks: []look{{
			live: metadata + "spec: {replicas: 1, minReadySeconds: 60}, status: {observedGeneration: 2, replicas: 1, readyReplicas: 1, currentReplicas: 1}",
			want: "Available: 0/1",
		}}},
		"an OnDelete StatefulSet's former Pod": {kind: plan.StatefulSet, written: onDelete, looks: []look{
			{live: onDelete + "status: {observedGeneration: 2, updateRevision: v2}", pods: waitsFor("ErrImagePull"), want: "app:2; final=false blamed=false"},
		}},
		"an OnDelete DaemonSet's former Pod": {kind: plan.DaemonSet, written: onDelete, looks: []look{
			{live: daemons("2"), pods: firstDaemon, want: "stuck at the former revision 1"}, {live: daemons("1"), pods: firstDaemon, want: "blamed=true"},
		}},
		"a former Pod that never had a node": {kind: plan.StatefulSet, before: "status: {replicas: 1}", written: "spec: {}", looks: []look{
			{live: updating, pods: unschedulable, want: "delete it: Unschedulable; final=false blamed=false"},
		}},
		"a former Pod that was ready before": {kind: plan.StatefulSet, before: rolledOut, written: "spec: {}", looks: []look{
			{live: updating, pods: unschedulable, want: "blamed=true"},
		}},
		"a Pod that blocks the update": {kind: plan.StatefulSet, written: metadata, looks: []look{
			{live: metadata + "status: {observedGeneration: 2, updateRevision: v1}", pods: waitsFor("ErrImagePull"), want: "image app:2; final=false blamed=true"},
			{live: metadata + "status: {observedGeneration: 2, updateRevision: v2}", pods: waitsFor("ErrImagePull"), want: "Pod web-0 is stuck at the former revision v1"},
			{
				live: metadata + "status: {observedGeneration: 2, updateRevision: v2}", want: "blamed=true",
				pods: append(waitsFor("ErrImagePull"), strings.Replace(waitsFor("ErrImagePull")[0], "hash: v1", "hash: v2", 1)),
			},
		}},
	})
}

func TestPods(t *testing.T) {
	const before = "spec: {containers: [{name: app, image: 'app:1'}]}, status: {containerStatuses: [{name: app, " + runsLong + "}]}"
	replaced := pod(ready, crashed+runs)[0]
	play(t, map[string]scenario{
		"a new image": {kind: plan.Pod, before: before, written: replaced, looks: []look{
			{live: pod(ready, "image: 'docker.io/app:1', "+runsLong)[0], want: "still runs the former image docker.io/app:1"},
			{second: 2, live: replaced, want: "unproven"}, {second: 12, live: replaced},
		}},
		"one that fails": {kind: plan.Pod, written: metadata, looks: []look{
			{live: pod("phase: Failed, ", "state: {terminated: {exitCode: 137, reason: OOMKilled}}")[0], want: "exited with code 137 (OOMKilled); final=true"},
		}},
		"one that has no node": {kind: plan.Pod, written: metadata, looks: []look{
			{live: "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no cpu}]}", want: "Unschedulable: no cpu"},
		}},
	})
}

func TestJobs(t *testing.T) {
	const (
		expiring = metadata + "spec: {ttlSecondsAfterFinished: 0}"
		started  = metadata + "status: {startTime: '2026-01-01T00:00:00Z'}"
		retried  = metadata + "status: {startTime: '2026-01-01T00:00:00Z', failed: 1}"
		failed   = metadata + "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}"
	)
	exited := pod("phase: Failed, ", "state: {terminated: {exitCode: 3}}")
	created := func(looks ...look) scenario { return scenario{kind: plan.Job, written: expiring, looks: looks} }
	play(t, map[string]scenario{
		"suspended":    created(look{live: "spec: {suspend: true}"}),
		"cannot start": created(look{live: started, pods: waitsFor("ImagePullBackOff"), want: "ImagePullBackOff"}),
		"gets no Pod":  created(look{live: started, event: "FailedCreate: no such account", want: "no such account"}),
		"runs long": created(
			look{live: started, pods: pod(ready, runsLong), want: "unproven"},
			look{second: 60, live: started, pods: pod(ready, runsLong), want: "unproven"}),
		"succeeds at the second try": created(
			look{live: retried, pods: append(pod(ready, runs), exited...), want: "exited with code 3; final=false"},
			look{live: "status: {conditions: [{type: Complete, status: 'True'}]}", pods: exited}),
		"fails": created(
			look{live: failed, pods: exited, want: "the Job has failed (BackoffLimitExceeded): Pod web-0: container app exited with code 3; final=true blamed=true"},
			look{want: "BackoffLimitExceeded"}),
		"has a sidecar that was stopped": created(look{
			live: started, want: "unproven",
			pods: pod("phase: Succeeded, initContainerStatuses: [{name: proxy, state: {terminated: {exitCode: 143}}}], ", "state: {terminated: {}}"),
		}),
		"expires":                 created(look{live: started, want: "has not started"}, look{}),
		"fails unseen":            created(look{event: "BackoffLimitExceeded", want: "the Job has failed"}),
		"expires after a failure": created(look{live: retried, pods: exited, want: "code 3"}, look{want: "code 3; final=true"}),
		"expires after a success": created(look{live: retried, pods: exited, want: "code 3"}, look{event: "Completed"}),
		"was retried long ago":    {kind: plan.Job, untouched: true, looks: []look{{live: retried, pods: append(pod(ready, runsLong), exited...)}}},
		"had failed before":       {kind: plan.Job, written: failed, looks: []look{{live: failed, want: "blamed=false"}}},
	})
}
