package undo

import (
	"cmp"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestRevert(t *testing.T) {
	container := func(fields string) string { return "spec: {containers: [{name: app, " + fields + "}]}" }
	env := func(items string) string { return container("env: [" + items + "]") }
	for name, test := range map[string]struct {
		// after is sent unless it is given, and want is live.
		before, sent, after, live, want string
		unanswered, status              bool
		changed                         string
	}{
		"an item comes back in its place, beside another's": {
			before: env("{name: A}, {name: B}, {name: C}"), sent: env("{name: A}, {name: C}"),
			live: env("{name: X}, {name: A}, {name: C}"), want: env("{name: X}, {name: A}, {name: B}, {name: C}"),
		},
		"an order comes back": {
			before: env("{name: B}, {name: A}"), sent: env("{name: A}, {name: B}"),
			live: env("{name: A}, {name: X}, {name: B}"), want: env("{name: B}, {name: X}, {name: A}"),
		},
		"another's order stays": {
			before: env("{name: A, value: old}, {name: B}"), sent: env("{name: A, value: new}, {name: B}"),
			live: env("{name: B}, {name: A, value: new}"), want: env("{name: B}, {name: A, value: old}"),
		},
		"a list without keys is one field": {
			before: container("args: [a, b]"), sent: container("args: [a, c]"), live: container("args: [x, c]"),
			changed: ".spec.containers[name=app].args",
		},
		"an added item has changed": {
			before: env("{name: A}"), sent: env("{name: A}, {name: B, value: one}"), live: env("{name: A}, {name: B, value: two}"),
			changed: ".spec.containers[name=app].env[name=B]",
		},
		"a webhook's stamp is no obstacle": {
			before: "{metadata: {labels: {stamp: '1'}}, spec: {hostname: old}}", sent: "{metadata: {labels: {stamp: '1'}}, spec: {hostname: new}}",
			after: "{metadata: {labels: {stamp: '2'}}, spec: {hostname: new}}", live: "{metadata: {labels: {stamp: '3'}}, spec: {hostname: new}}",
			want: "{metadata: {labels: {stamp: '3'}}, spec: {hostname: old}}",
		},
		"an unanswered write that the server completed": {
			unanswered: true, before: "spec: {dnsPolicy: None}", sent: "spec: {initContainers: [{name: init, tty: false, resources: {limits: {cpu: 1000m}}}]}",
			live: "spec: {dnsPolicy: ClusterFirst, initContainers: [{name: init, terminationMessagePolicy: File, resources: {limits: {cpu: '1'}}}]}",
			want: "spec: {dnsPolicy: None}",
		},
		"an unanswered write that never arrived": {
			unanswered: true, before: "spec: {hostname: old}", sent: "spec: {hostname: new}", live: "spec: {hostname: old, subdomain: other}",
		},
		"a first status": {status: true, before: "{}", sent: "status: {phase: Running}", live: "status: {phase: Running}", want: "status: {}"},
	} {
		parse := func(text string) plan.Body {
			body := plan.Body{"metadata": plan.Body{}}
			if err := yaml.Unmarshal([]byte(text), &body); err != nil {
				t.Fatal(err)
			}
			return body
		}
		w := &journal.Write{
			Ref: plan.Ref{Kind: plan.Pod}, Status: test.status, Outcome: journal.Done,
			Before: parse(test.before), Sent: parse(test.sent), After: parse(cmp.Or(test.after, test.sent)),
		}
		if test.unanswered {
			w.Outcome = journal.Unknown
		}
		got := (&history{Write: w, writes: []*journal.Write{w}, schema: kinds.Schema("v1", "Pod")}).judge(plan.NewLive(parse(test.live)))
		var changed string
		if len(got.Unrepairable) > 0 {
			changed = got.Unrepairable[0].Path
		}
		if difference := gocmp.Diff(parse(cmp.Or(test.want, test.live)), got.want); difference != "" || changed != test.changed {
			t.Errorf("%s: got the changed fields %q, want %q; -want +got:\n%s", name, changed, test.changed, difference)
		}
	}
}
