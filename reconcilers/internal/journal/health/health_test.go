package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var (
	start  = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	widget = plan.Kind{APIVersion: "example.com/v1", Name: "Widget"}
)

// A look is a cluster at one time, and the verdict that is due.
type look struct {
	second int
	live   string
	pods   []string
	// event is "REASON: MESSAGE", and concerns any object.
	event string
	// want is empty for a healthy object. Otherwise it is part of what outcome gives.
	want string
}

// A scenario is the wait for one object, which is named web.
type scenario struct {
	kind            plan.Kind
	before, written string
	untouched       bool
	// forbidden makes Pods and classes unreadable.
	forbidden bool
	// declared is whether the kind's schema has conditions.
	declared bool
	looks    []look
}

type given struct {
	t *testing.T
	scenario
	look
}

var errForbidden = errors.New("forbidden")

func (g given) selectedPods(*plan.Live) (pods []*corev1.Pod, _ error) {
	if g.forbidden {
		return nil, errForbidden
	}
	for _, pod := range g.pods {
		pods = append(pods, decodePod(parse(g.t, plan.Pod, pod)))
	}
	return pods, nil
}

func (g given) lastEvent(_ types.UID, reasons ...string) corev1.Event {
	if reason, message, _ := strings.Cut(g.event, ": "); slices.Contains(reasons, reason) {
		return corev1.Event{Reason: reason, Message: message}
	}
	return corev1.Event{}
}

func (g given) storageClass(name string) (*plan.Live, error) {
	if g.forbidden {
		return nil, errForbidden
	}
	return plan.NewLive(plan.Body{"volumeBindingMode": name}), nil
}

func (g given) reportsConditions() bool { return g.declared }

func parse(t *testing.T, kind plan.Kind, text string) *plan.Live {
	t.Helper()
	if text == "" {
		return nil
	}
	body := plan.Body{"apiVersion": kind.APIVersion, "kind": kind.Name}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &body); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return plan.NewLive(body)
}

// outcome says what a wait would make of the subject if it ended now.
func outcome(t *tracker, now time.Time) string {
	v := t.atEnd(now)
	switch {
	case t.verdict.isHealthy():
		return ""
	case v.isHealthy():
		return "unproven"
	default:
		return fmt.Sprintf("%s; final=%t blamed=%t", v.reason, v.final, t.isAffected() && !v.inherited)
	}
}

func play(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	written := map[plan.Ref]bool{plan.ConfigMap.On(plan.User, "shop", "written"): true}
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			subject := &tracker{Subject: Subject{
				Ref: s.kind.On(plan.User, "shop", "web"), Before: parse(t, s.kind, s.before), Written: parse(t, s.kind, s.written), Untouched: s.untouched,
			}}
			if !s.untouched {
				subject.Mask = mask.New(&plan.Object{Ref: subject.Ref})
			}
			for _, l := range s.looks {
				now := start.Add(time.Duration(l.second) * time.Second)
				examination{tracker: subject, evidence: given{t, s, l}, live: parse(t, s.kind, l.live), now: now, writtenConfig: written}.record()
				if got := outcome(subject, now); !strings.Contains(got, l.want) || l.want == "" && got != "" {
					t.Errorf("at second %d: got %q, want %q", l.second, got, l.want)
				}
			}
		})
	}
}

func TestDeletions(t *testing.T) {
	const terminating = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"
	play(t, map[string]scenario{
		"by the repair":         {kind: widget, looks: []look{{live: terminating, want: "it is still being deleted"}, {}}},
		"by somebody else":      {kind: plan.Job, written: "spec: {}", looks: []look{{want: "it has been deleted since"}}},
		"of another's workload": {kind: plan.Deployment, untouched: true, looks: []look{{}}},
	})
}

func TestConditions(t *testing.T) {
	const first, second = "metadata: {generation: 1}", "metadata: {generation: 2}"
	with := func(conditions ...string) string {
		return second + ", status: {conditions: [{type: " + strings.Join(conditions, "}, {type: ") + "}]}"
	}
	changed := func(looks ...look) scenario {
		return scenario{kind: widget, before: first, written: second, looks: looks}
	}
	const ready = "Ready, status: 'True', observedGeneration: 2"
	play(t, map[string]scenario{
		"not ready":        changed(look{live: with("Ready, status: 'False', message: no quorum"), want: "no quorum"}),
		"only a reason":    changed(look{live: with("Ready, status: 'False', reason: NoCapacity"), want: "Ready is False: NoCapacity"}),
		"not programmed":   changed(look{live: with("Programmed, status: 'False'"), want: "Programmed is False"}),
		"stalled":          changed(look{live: with("Stalled, status: 'True', message: bad spec"), want: "bad spec; final=true"}),
		"another shape":    changed(look{live: "status: {conditions: {Ready: {status: 'True'}}}"}),
		"suspended":        changed(look{live: second + ", spec: {suspend: true}, status: {observedGeneration: 1}"}),
		"no status at all": changed(look{live: second}),
		"a stale Ready": changed(
			look{live: with("Ready, status: 'True', observedGeneration: 1"), want: "Ready is of generation 1, not 2"},
			look{live: with(ready)}),
		"a stale condition of any type": changed(look{live: with("Issued, status: 'True', observedGeneration: 1"), want: "Issued is of generation 1"}),
		"a condition that was left behind": changed(
			look{live: with(ready, "Released, status: 'True', observedGeneration: 1"), want: "unproven"},
			look{second: 10, live: with(ready, "Released, status: 'True', observedGeneration: 1")}),
		"no word of a generation": changed(
			look{live: with("Ready, status: 'True'"), want: "unproven"},
			look{second: 10, live: with("Ready, status: 'True'")}),
		"no status yet": {kind: widget, written: first + ", status: {phase: New}", declared: true, looks: []look{
			{live: first, want: "has not reported"}, {live: first + ", status: {phase: New}", want: "has not reported"}, {live: with(ready)},
		}},
	})
}

func TestClaims(t *testing.T) {
	claim := func(class, metadata string) string {
		return "metadata: {" + metadata + "}, spec: {storageClassName: " + class + "}, status: {phase: Pending}"
	}
	const firstUse = "WaitForFirstConsumer"
	play(t, map[string]scenario{
		"binds on first use": {kind: plan.PersistentVolumeClaim, written: "spec: {}", looks: []look{
			{live: claim(firstUse, "")},
			{live: claim(firstUse, "annotations: {"+selectedNode+": a}"), event: "ProvisioningFailed: no space", want: "not Bound. phase: Pending: no space"},
		}},
		"binds at once": {kind: plan.PersistentVolumeClaim, written: "spec: {}", looks: []look{{live: claim("Immediate", ""), want: "not Bound"}}},
		"of a class that cannot be read": {kind: plan.PersistentVolumeClaim, written: "spec: {}", forbidden: true, looks: []look{
			{live: claim("any", ""), want: "not Bound"}, {live: claim("any", ""), event: firstUse},
		}},
	})
}
