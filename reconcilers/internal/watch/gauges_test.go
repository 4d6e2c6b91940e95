package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// described returns the series after some states of a cluster, each as its name and its labels that are not empty.
func described(t *testing.T, states ...report.Cluster) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	m, err := newMetrics(registry)
	if err != nil {
		t.Fatal(err)
	}
	last := &report.Cluster{}
	for _, state := range states {
		m.describe(last, &state)
		last = &state
	}
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := []string{strings.TrimPrefix(family.GetName(), "usercluster_")}
			for _, label := range metric.GetLabel() {
				if label.GetValue() != "" {
					key = append(key, label.GetName()+"="+label.GetValue())
				}
			}
			values[strings.Join(key, " ")] = metric.GetGauge().GetValue()
		}
	}
	return values
}

func wantSeries(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for key, value := range want {
		if have, ok := got[key]; !ok || have != value {
			t.Errorf("%s: want %v in %v", key, value, got)
		}
	}
}

func handMade(name string, level report.Level, at int64) report.Warning {
	return report.Warning{ID: report.WarningHandMade, Level: level, Object: report.ObjectID{Name: name}, Manager: "k9s", Time: time.Unix(at, 0)}
}

func TestGaugesNameEachFinding(t *testing.T) {
	id := report.ObjectID{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}
	editedAt := func(at int64) report.Cluster {
		return report.Cluster{Objects: []report.Object{{
			Reconciler: "manifests", ObjectID: id, State: report.ObjectModified, Source: &report.Source{File: "\xffweb.yaml", Line: int(at)},
			Changes: []report.Change{{}, {Manager: "kubectl", Subresource: "scale", Time: time.Unix(at, 0)}},
		}}}
	}
	inSync := report.Cluster{Objects: []report.Object{{ObjectID: id, State: report.ObjectInSync}}}
	const drift = "drift_since_timestamp_seconds group=apps kind=Deployment name=web object_namespace=shop " +
		"reconciler=manifests source=?web.yaml state=Modified writer=kubectl scale"
	wantSeries(t, described(t, editedAt(100), editedAt(200)), map[string]float64{drift: 100})
	if start := time.Now().Unix(); described(t, inSync, editedAt(100))[drift] < float64(start) {
		t.Error("the drift is older than the last time that the object was in sync")
	}
	if _, ok := described(t, editedAt(100), inSync)[drift]; ok {
		t.Error("the series outlives the drift")
	}

	wantSeries(t, described(t, report.Cluster{
		Deployers: report.Deployers{}, Warnings: []report.Warning{handMade("admin", report.LevelError, 7)},
		Coverage: &report.Coverage{Compared: 3, Unchecked: 2, UnreadKinds: []string{"secrets"}},
		Errors:   []report.Note{{Reconciler: "helm", Source: "shop/web", Reason: report.ReasonReleaseNotDeployed}},
		Skipped:  []report.Note{{Reconciler: "helm", Source: "shop/old", Reason: report.ReasonNothingToCheck}},
	}), map[string]float64{
		"hand_made_objects danger=high": 1, "hand_made_objects danger=low": 0,
		"hand_made_since_timestamp_seconds danger=high name=admin writer=k9s": 7,
		"coverage_objects depth=compared":                                     3, "coverage_objects depth=audited": 0, "coverage_objects depth=unchecked": 2,
		"unchecked_info reason=release-not-deployed reconciler=helm what=shop/web": 1, "unchecked_info reason=unread-kind what=secrets": 1,
	})
}

func TestSeriesAreBoundedAndKeepWhatMatters(t *testing.T) {
	var cluster report.Cluster
	for i := range int64(3 * maxFindings) {
		cluster.Warnings = append(cluster.Warnings, handMade(fmt.Sprint(i), report.LevelWarning, 10+i))
	}
	cluster.Warnings = append(cluster.Warnings, handMade("admin", report.LevelError, 1))
	got, named := described(t, cluster), 0
	for key := range got {
		if strings.HasPrefix(key, "hand_made_since") {
			named++
		}
	}
	if named != maxFindings {
		t.Errorf("got %d series, want %d", named, maxFindings)
	}
	wantSeries(t, got, map[string]float64{
		"hand_made_since_timestamp_seconds danger=high name=admin writer=k9s": 1,
		"hand_made_since_timestamp_seconds danger=low name=299 writer=k9s":    309,
		"hand_made_objects danger=low":                                        300,
		"omitted_series metric=" + handMadeSinceName:                          201,
	})
}

func TestAPassHasASeriesWhileItIsUnderWay(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	m, err := newMetrics(registry)
	if err != nil {
		t.Fatal(err)
	}
	started := func() float64 {
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		for _, family := range families {
			if family.GetName() == "usercluster_pass_start_timestamp_seconds" {
				return family.GetMetric()[0].GetGauge().GetValue()
			}
		}
		return 0
	}
	before := time.Now().Unix()
	end := m.passing("prod")
	if got := started(); got < float64(before) {
		t.Errorf("during the pass: got %v, want at least %d", got, before)
	}
	if end(); started() != 0 {
		t.Error("the series outlasts the pass")
	}
}
