//go:build unix

package undo_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func release(image, password string) string {
	return fmt.Sprintf(workload, "{name: web, image: '"+image+"'}") +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: " + password + "}}\n"
}

func TestUnhealthyRepairIsRolledBackAndStopsTheFleet(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "a"))
	o.namespace = "fleet"
	o.cluster.RunPods(t, o.namespace)
	kubeconfigs, later := map[string][]byte{"prod": o.cluster.Kubeconfig()}, []*testenv.Proxy{}
	for _, name := range []string{"b", "c"} {
		proxy := testenv.NewProxy(t, server(t, name).Config())
		kubeconfigs["prod-"+name], later = proxy.Kubeconfig(), append(later, proxy)
	}
	o.connect(kubeconfigs)
	home := "{apiVersion: v1, kind: Namespace, metadata: {name: " + o.namespace + "}}\n"
	o.wants(home + release(testenv.AppImage1, "old-S3cret"))
	o.run(0, "reconcile -f app.yaml --wait=2m")
	o.run(0, "reconcile -f app.yaml --all-contexts --yes")

	for _, proxy := range later {
		proxy.Reset()
	}
	const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
	o.wants(home + release("absent:2", "new-S3cret") + configMap("added", "new") + claim)
	o.run(2, "reconcile -f app.yaml --all-contexts --yes --batch 1 --wait=2s --rollback",
		"prod: waiting for 2 objects", "Deployment "+o.namespace+"/web is not healthy", "the repair was rolled back",
		"not rolled back: PersistentVolumeClaim", "not repaired, since cluster prod failed before it")
	for _, proxy := range later {
		if writes := proxy.Writes(); len(writes) > 0 {
			t.Errorf("a later cluster got %v", writes)
		}
	}
	o.wants(home + release(testenv.AppImage1, "old-S3cret"))
	o.run(0, "diff -f app.yaml --all-contexts")
	if o.get("ConfigMap", "added") != "" || o.get("PersistentVolumeClaim", "data") == "" {
		t.Error("want the new ConfigMap deleted, and the new claim kept")
	}
	o.run(0, "history", "rollback of")
	for _, file := range o.state("journal") {
		if text := testenv.ReadFile(t, file); strings.Contains(text, "S3cret") || strings.Contains(text, "MzY3JldA") {
			t.Errorf("the journal holds a secret: %s", text)
		}
	}
}

func TestWaitNamesWhatIsNotHealthy(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "a"))
	o.cluster.RunPods(t, o.namespace)
	const exitsWith = "image: '" + testenv.AppImage1 + "', env: [{name: EXIT_CODE, value: "
	const job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0, " +
		"template: {spec: {restartPolicy: Never, containers: [{name: once, " + exitsWith + "'0'}]}]}}}}\n"
	// The plugin first sees the Job when its time to live is over.
	proxy, direct := o.proxied()
	jobs := o.cluster.Typed.BatchV1().Jobs(o.namespace)
	proxy.Intercept(testenv.Before(func(testenv.Request) {
		_ = wait.PollUntilContextCancel(t.Context(), 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			job, err := jobs.Get(ctx, "once", metav1.GetOptions{})
			return apierrors.IsNotFound(err) || job.DeletionTimestamp != nil, nil
		})
	}).When(func(r testenv.Request) bool { return !r.Write() && strings.HasSuffix(r.Path, "/jobs/once") }))
	o.wants(job + release(testenv.AppImage1, "x"))
	o.run(0, "reconcile -f app.yaml --rollback")
	direct()

	o.wants("{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {restartPolicy: Never, containers: [{name: probe, " + exitsWith + "'1'}]}]}}")
	// This ends long before the default limit, since the failure is final.
	o.run(2, "reconcile -f app.yaml --wait -o json", `"unhealthy": "container probe exited with code 1"`)
	if o.get("Pod", "probe") == "" {
		t.Error("--wait alone has rolled back")
	}
}
