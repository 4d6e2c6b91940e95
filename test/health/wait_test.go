//go:build unix

package health_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// podSpec has one container. fields follow its image.
func podSpec(image, fields string) string {
	return fmt.Sprintf("terminationGracePeriodSeconds: 3, automountServiceAccountToken: false, containers: [{name: app, image: '%s', %s}]", image, fields)
}

func exits(code int, after string) string {
	return podSpec(testenv.AppImage2, fmt.Sprintf("env: [{name: EXIT_CODE, value: '%d'}, {name: EXIT_AFTER, value: %s}]", code, after))
}

var (
	first      = podSpec(testenv.AppImage1, "")
	second     = podSpec(testenv.AppImage2, "")
	absent     = podSpec("localhost/app:absent", "")
	configured = podSpec(testenv.AppImage1, "envFrom: [{configMapRef: {name: settings}}]")
)

// workload is named web. fields end in a comma.
func workload(kind, fields, pod string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {%s}}}}\n", kind, fields, pod)
}

func deployment(pod string) string { return workload("Deployment", "", pod) }

func job(fields, pod string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {%s template: {spec: {restartPolicy: Never, %s}}}}\n", fields, pod)
}

func pod(spec string) string {
	return "---\n{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {" + spec + "}}\n"
}

func settings(data string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {" + data + "}}\n"
}

const onDelete = "updateStrategy: {type: OnDelete},"

func TestWait(t *testing.T) {
	cluster := newCluster(t)
	if !testenv.HasNode() {
		cluster.Apply(t, "kind", "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard}, provisioner: none, volumeBindingMode: WaitForFirstConsumer}")
	}
	runAll(t, cluster, map[string]func(*operator){
		"a container that exits at once": func(o *operator) {
			o.takesBack(deployment(first), deployment(exits(3, "0s")), "Pod web-", "container app exited with code 3")
		},
		"a container that exits after seconds": func(o *operator) {
			o.fails("", deployment(exits(0, "5s")), "container app exited with code 0")
		},
		"an image that cannot be pulled": func(o *operator) {
			o.takesBack(deployment(first), deployment(absent), "Pod web-", "ImagePull", "localhost/app:absent")
		},
		"a missing ConfigMap": func(o *operator) {
			o.fails("", deployment(configured), `configmap "settings" not found`)
		},
		"a missing volume": func(o *operator) {
			o.fails("", pod(podSpec(testenv.AppImage1, "volumeMounts: [{name: files, mountPath: /files}]")+", volumes: [{name: files, configMap: {name: files}}]"), `configmap "files" not found`)
		},
		"a Job whose Pod fails": func(o *operator) {
			o.fails("", job("", exits(4, "2s")), "Pod once-", "exited with code 4")
		},
		"a Job that fails and expires": func(o *operator) {
			o.fails("", job("backoffLimit: 0, ttlSecondsAfterFinished: 0,", exits(4, "0s")), "the Job has failed")
		},
		"a Job that cannot start": func(o *operator) {
			o.fails("", job("", absent), "Pod once-", "ImagePull")
		},
		"a Pod whose old container is still ready": func(o *operator) {
			o.takesBack(pod(first), pod(absent), "ImagePull")
		},
		"an OnDelete StatefulSet that is down": func(o *operator) {
			o.fails("", workload("StatefulSet", onDelete, absent), "Pod web-0", "ImagePull")
		},
		"a StatefulSet that is stuck after the rollback": func(o *operator) {
			o.keeps(workload("StatefulSet", "", first))
			o.fails("--rollback", workload("StatefulSet", "", absent), "after the rollback", "Pod web-0 is stuck at the former revision")
		},
		"a right repair beside a former Pod that is down": func(o *operator) {
			o.fails("", workload("StatefulSet", onDelete, absent), "ImagePull")
			o.fails("--rollback", workload("StatefulSet", onDelete, first), "Pod web-0 is stuck at the former revision", "the repair is not rolled back")
		},
		"a workload that is still down": staysDown,
		"a ConfigMap that breaks its workload": func(o *operator) {
			// The container reads its variables anew each time that it starts, and never stays up with these.
			o.run(0, "reconcile", settings("EXIT_CODE: '1'")+deployment(configured))
			o.fails("--rollback", settings("EXIT_CODE: '2'")+deployment(configured), "Deployment "+o.namespace+"/web is not healthy", "the repair was rolled back")
			o.run(0, "diff", settings("EXIT_CODE: '1'"))
		},

		"a new image": func(o *operator) {
			o.keeps(deployment(first) + pod(first))
			o.keeps(deployment(second) + pod(second))
		},
		"a paused Deployment": func(o *operator) {
			o.keeps(deployment(first))
			o.keeps(workload("Deployment", "paused: true,", second))
		},
		"an OnDelete DaemonSet": func(o *operator) {
			o.keeps(workload("DaemonSet", onDelete, first))
			o.keeps(workload("DaemonSet", onDelete, second))
		},
		"a claim that binds on first use": func(o *operator) {
			o.keeps("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " +
				"spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
		},
		"a Job that completes and expires": func(o *operator) {
			o.run(0, "reconcile --rollback", job("ttlSecondsAfterFinished: 0,", exits(0, "0s")))
		},
		"a wait that is shorter than the settling time": func(o *operator) {
			o.keeps(settings("mode: old") + deployment(configured))
			o.run(0, "reconcile --rollback --wait=1s", settings("mode: new")+deployment(configured))
		},
		"Pods that the user may not read": func(o *operator) {
			o.kubeconfig = o.cluster.UserIn(o.t, o.namespace, testenv.Rule("*", "apps", "*")).KubeconfigFile()
			o.keeps(deployment(first))
		},
	})
}

// staysDown waits for a workload that the repair did not write, and takes nothing back for it.
func staysDown(o *operator) {
	o.run(0, "reconcile", deployment(absent))
	// With a selector, the plugin would first show its plan, and that is empty.
	for _, flags := range []string{"", "--all-contexts"} {
		o.run(2, "reconcile --wait=1s "+flags, deployment(absent), "Deployment "+o.namespace+"/web is not healthy")
	}
	if output := o.fails("--rollback", settings("mode: new")+deployment(absent), "ImagePull"); strings.Contains(output, "rolling back") {
		o.t.Errorf("a ConfigMap that the workload does not use was rolled back:\n%s", output)
	}
	if _, err := o.cluster.Typed.CoreV1().ConfigMaps(o.namespace).Get(o.t.Context(), "settings", metav1.GetOptions{}); err != nil {
		o.t.Error(err)
	}
}
