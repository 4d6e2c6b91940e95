package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// fault is what each read but that of the subject meets, and missed what that one does.
	fault, missed error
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

var (
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))
	errServer    = errors.New("the server answered 500")
)

// failure is what a read of Pods or of a class meets.
func (g given) failure() error {
	if g.forbidden {
		return errForbidden
	}
	return g.fault
}

func (g given) selectedPods(*plan.Live) (pods []*corev1.Pod, _ error) {
	if err := g.failure(); err != nil {
		return nil, err
	}
	for _, pod := range g.pods {
		pods = append(pods, decodePod(parse(g.t, plan.Pod, pod)))
	}
	return pods, nil
}

func (g given) lastEvent(_ types.UID, reasons ...string) (corev1.Event, error) {
	if reason, message, _ := strings.Cut(g.event, ": "); slices.Contains(reasons, reason) {
		return corev1.Event{Reason: reason, Message: message}, nil
	}
	return corev1.Event{}, g.fault
}

func (g given) storageClass(name string) (*plan.Live, error) {
	if err := g.failure(); err != nil {
		return nil, err
	}
	return plan.NewLive(plan.Body{"volumeBindingMode": name}), nil
}

func (g given) declaresConditions() (bool, error) { return g.declared, g.fault }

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
		return fmt.Sprintf("%s; final=%t blamed=%t", v.reason, v.final, t.isAffected() && !v.blameless)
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
				if l.missed != nil {
					subject.miss(l.missed)
				} else {
					examination{tracker: subject, evidence: given{t, s, l}, live: parse(t, s.kind, l.live), now: now, writtenConfig: written}.record()
				}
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
	route := func(parents ...string) string {
		return second + ", status: {parents: [{conditions: [{type: " + strings.Join(parents, "}]}, {conditions: [{type: ") + "}]}]}"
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
		"a generation in a string": changed(
			look{live: second + ", status: {observedGeneration: '1', phase: Healthy}", want: "has not seen generation 2"},
			look{live: second + ", status: {observedGeneration: '2', conditions: [{type: Ready, status: 'False'}]}", want: "Ready is False"},
			look{live: second + ", status: {observedGeneration: '2', phase: Healthy}"}),
		"a log of conditions": changed(
			look{live: with(ready, "Ready, status: 'False'"), want: "Ready is False"}, look{live: with("Ready, status: Unknown", ready)}),
		"degraded":          changed(look{live: with("Degraded, status: 'True', message: bad pool"), want: "Degraded is True: bad pool"}),
		"not valid":         changed(look{live: with("Valid, status: 'False'"), want: "Valid is False"}),
		"an update refused": changed(look{live: with("Ready, status: 'True'", "Synced, status: 'False', reason: ReconcileError"), want: "Synced is False"}),
		"only a phase": changed(
			look{live: second + ", status: {phase: Running}", want: "unproven"},
			look{second: 1, live: second + ", status: {phase: Progressing}", want: "its phase is Progressing; final=false blamed=false"},
			look{second: 2, live: second + ", status: {phase: Failed, message: no bucket}", want: "its phase is Failed: no bucket; final=false blamed=true"}),
		"paused by an annotation": changed(look{live: with("Synced, status: 'False', reason: ReconcilePaused, observedGeneration: 2")}),
		"a pause that may be over": changed(
			look{live: with("Paused, status: 'True'", "Ready, status: 'False'"), want: "unproven"},
			look{second: 2, live: with("Paused, status: 'False'", "Ready, status: 'False'"), want: "Ready is False"}),
		"scaled to zero": changed(look{live: "spec: {replicas: 0}, " + with("Available, status: 'False'")}),
		"stalled before": {kind: widget, before: first, written: with("Stalled, status: 'True'"), looks: []look{
			{live: with("Stalled, status: 'True'"), want: "final=false"}, {live: with("Stalled, status: 'True', observedGeneration: 2"), want: "final=true"},
		}},
		"a route": changed(
			look{live: route("Accepted, status: 'True', observedGeneration: 1"), want: "Accepted is of generation 1"},
			look{live: route("Accepted, status: 'True', observedGeneration: 2", "ResolvedRefs, status: 'False', observedGeneration: 2"), want: "ResolvedRefs is False"},
			look{live: route("Accepted, status: 'False', observedGeneration: 1", "Accepted, status: 'True', observedGeneration: 2")}),
		"no status yet": {kind: widget, written: first + ", status: {phase: New}", declared: true, looks: []look{
			{live: first, want: "has not reported"}, {live: first + ", status: {phase: New}", want: "has not reported"}, {live: with(ready)},
		}},
	})
}

func TestAnObjectWithoutAStatus(t *testing.T) {
	silent := func(apiVersion, kind, spec, want string) scenario {
		live := "metadata: {generation: 1}, spec: {" + spec + "}"
		return scenario{kind: plan.Kind{APIVersion: apiVersion, Name: kind}, written: live, declared: true, looks: []look{{second: 3600, live: live, want: want}}}
	}
	const unreported = "has not reported on it; final=false blamed=false"
	play(t, map[string]scenario{
		"without a controller":  silent("example.com/v1", "Widget", "", unreported),
		"of Istio":              silent("networking.istio.io/v1", "VirtualService", "", ""),
		"a provider's settings": silent("aws.upbound.io/v1beta1", "ProviderConfig", "", ""),
		"a provider's resource": silent("s3.aws.upbound.io/v1beta1", "Bucket", "", unreported),
		"an OCI repository":     silent("source.toolkit.fluxcd.io/v1", "HelmRepository", "type: oci", ""),
		"another repository":    silent("source.toolkit.fluxcd.io/v1", "HelmRepository", "", unreported),
	})
}

func TestAFailedReadIsNeitherHealthNorBlame(t *testing.T) {
	const unknown = "cannot be read: the server answered 500; final=false blamed=false"
	failed := func(kind plan.Kind, written, live string) scenario {
		return scenario{kind: kind, written: written, looks: []look{
			{live: live, fault: errServer, want: unknown}, {second: 60, live: live, fault: errServer, want: unknown},
		}}
	}
	play(t, map[string]scenario{
		"of a schema":                failed(widget, metadata, metadata),
		"of a Deployment's Pods":     failed(plan.Deployment, surging, available),
		"of a Job's Pods":            failed(plan.Job, metadata, metadata+"status: {ready: 1}"),
		"of an expired Job's events": failed(plan.Job, "spec: {ttlSecondsAfterFinished: 0}", ""),
		"of a class":                 failed(plan.PersistentVolumeClaim, metadata, "spec: {storageClassName: any}, status: {phase: Pending}"),
		"of the subject": {kind: plan.Deployment, written: surging, looks: []look{
			{live: available, pods: pod(ready, runs), want: "unproven"}, {missed: errServer, want: unknown},
			{live: surging, pods: waitsFor("ErrImagePull"), want: "blamed=true"},
			{missed: errServer, want: "app:2; since then it cannot be read: the server answered 500; final=false blamed=true"},
		}},
	})
}

func TestARepairOfMetadataAlone(t *testing.T) {
	const sound, down = "status: {conditions: [{type: Ready, status: 'True'}]}", "status: {conditions: [{type: Ready, status: 'False'}]}"
	play(t, map[string]scenario{
		"of a Deployment":   {kind: plan.Deployment, before: available, written: available, looks: []look{{live: surging, want: "blamed=false"}}},
		"and of its spec":   {kind: plan.Deployment, before: available, written: "spec: {replicas: 1}", looks: []look{{live: surging, want: "blamed=true"}}},
		"of what was down":  {kind: widget, before: down, written: down, looks: []look{{live: down, want: "blamed=false"}}},
		"of what was sound": {kind: widget, before: sound, written: sound, looks: []look{{live: down, want: "blamed=true"}}},
	})
}

func TestWhatComesUpLateStillSettles(t *testing.T) {
	deadline := start.Add(time.Minute)
	since := func(before time.Duration) *tracker {
		return &tracker{verdict: verdict{reason: "new", unproven: true}, soundSince: deadline.Add(-before)}
	}
	for name, c := range map[string]struct {
		limit, want time.Duration
		trackers    []*tracker
	}{
		"early":            {time.Minute, 0, []*tracker{since(30 * time.Second)}},
		"late":             {time.Minute, 9 * time.Second, []*tracker{since(time.Second), since(5 * time.Second)}},
		"in a short wait":  {3 * time.Second, 2 * time.Second, []*tracker{since(time.Second)}},
		"beside a failure": {time.Minute, 0, []*tracker{since(time.Second), {verdict: failing("down")}}},
	} {
		w := &waiting{Wait: Wait{Limit: c.limit}, trackers: c.trackers}
		if got := w.end(deadline).Sub(deadline); got != c.want {
			t.Errorf("%s: the wait ends %s after its deadline, want %s", name, got, c.want)
		}
	}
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
