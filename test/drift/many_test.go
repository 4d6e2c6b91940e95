package drift_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const manyObjects = 40

// repeated numbers the name "app" in copies of a manifest.
func repeated(manifest string) (copies string) {
	for i := range manyObjects {
		copies += strings.Replace(manifest, "name: app", fmt.Sprint("name: app-", i), 1)
	}
	return copies
}

func TestManyPlainUpdatesNeedFewDryRuns(t *testing.T) {
	t.Parallel()
	s := newSubject(t, repeated(configMap("app", "a: b")))
	s.create(person, repeated(configMap("app", "a: c")))
	proxy := s.proxied()
	got := s.tryRepair()
	if dryRuns := slices.DeleteFunc(proxy.Requests(), func(r testenv.Request) bool { return !r.DryRun() }); len(dryRuns) > manyObjects/2 {
		t.Errorf("%d dry runs for %d updates", len(dryRuns), manyObjects)
	}
	for _, object := range got.Clusters[0].Objects {
		if !object.Repaired || len(object.Changes) != 1 || object.Changes[0].Live != "c" || object.Changes[0].Desired != "b" {
			t.Errorf("want one change that is repaired, got %s", asJSON(object))
		}
	}
	s.wantDrift(s.diff())
}

func TestManyImmutableObjectsAreNamedAsSuch(t *testing.T) {
	t.Parallel()
	s := newSubject(t, repeated(configMap("app", "a: b")+"immutable: true\n"))
	s.create(person, repeated(configMap("app", "a: c")+"immutable: true\n"))
	for _, object := range s.tryRepair().Clusters[0].Objects {
		if object.State != report.ObjectModified || object.Reason != report.ReasonNeedsRecreate {
			t.Errorf("want drift that needs --recreate, got %s", asJSON(object))
		}
	}
	s.options.Recreate = true
	s.repair()
}

func TestManyObjectsUnderAWebhookAreNotWritten(t *testing.T) {
	t.Parallel()
	// The webhook changes only the image of these.
	s := newSubject(t, repeated(deployment("args: [--traced]")))
	startMutator(s)
	s.repair()
	proxy := s.proxied()
	s.wantDrift(s.tryRepair())
	wantNoWrites(t, proxy)
}

func TestManyObjectsThatTheServerRewritesAreNotWritten(t *testing.T) {
	t.Parallel()
	for name, manifest := range map[string]string{
		"an annotation that is a field": `---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: app
  annotations:
    autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 3
`,
		"an annotation that the server counts": `---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: app
  annotations: {deprecated.daemonset.template.generation: "0"}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: web, image: web}]}
`,
		"a time in another zone": `---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: app
spec: {acquireTime: "2020-01-01T02:00:00.000000+02:00"}
`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, repeated(manifest))
			s.repair()
			proxy := s.proxied()
			s.wantDrift(s.tryRepair())
			wantNoWrites(t, proxy)
		})
	}
}
