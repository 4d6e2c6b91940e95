package health

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestVerdicts(t *testing.T) {
	const terminating = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"
	widget := plan.Kind{APIVersion: "example.com/v1", Name: "Widget"}
	for name, test := range map[string]struct {
		kind          plan.Kind
		written, live string
		want          verdict
	}{
		"a Job that its TTL removed": {plan.Job, "spec: {ttlSecondsAfterFinished: 0}", "", verdict{}},
		"a Job that was deleted":     {plan.Job, "spec: {}", "", verdict{reason: "it has been deleted since"}},
		"a suspended Job":            {plan.Job, "{}", "spec: {suspend: true}", verdict{}},
		"a failed Job":               {plan.Job, "{}", "status: {failed: 1, conditions: [{type: Failed, status: 'True'}]}", verdict{"Job Failed. failed: 1/1", true}},
		"a crashing Pod": {
			plan.Pod, "{}", "status: {phase: Running, containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]}",
			verdict{reason: "Containers in CrashLoop state: app"},
		},
		"a resource that is not ready": {widget, "{}", "status: {conditions: [{type: Ready, status: 'False', message: no quorum}]}", verdict{reason: "no quorum"}},
		"a status of another shape":    {widget, "{}", "status: {conditions: {Ready: {status: 'True'}}}", verdict{}},
		"a deletion that has ended":    {widget, "", "", verdict{}},
		"a deletion that is held":      {widget, "", terminating, verdict{reason: "it is still being deleted"}},
	} {
		parse := func(text string) *plan.Live {
			if text == "" {
				return nil
			}
			body := plan.Body{"apiVersion": test.kind.APIVersion, "kind": test.kind.Name}
			if err := yaml.Unmarshal([]byte(text), &body); err != nil {
				t.Fatal(err)
			}
			return plan.NewLive(body)
		}
		if got := judge(test.kind, parse(test.written), parse(test.live)); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
