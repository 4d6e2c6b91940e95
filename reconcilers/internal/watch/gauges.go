package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The metrics that have a series for each finding.
const (
	driftSinceName    = "usercluster_drift_since_timestamp_seconds"
	handMadeSinceName = "usercluster_hand_made_since_timestamp_seconds"
	uncheckedName     = "usercluster_unchecked_info"
)

// maxFindings bounds the series of each of them for one cluster.
const maxFindings = 100

// objectLabels avoid "namespace", which Prometheus gives to all that it scrapes from a Pod.
var objectLabels = []string{"group", "kind", "object_namespace", "name"}

func labelsOf(id report.ObjectID, more ...string) []string {
	return append([]string{plan.Kind{APIVersion: id.APIVersion}.Group(), id.Kind, id.Namespace, id.Name}, more...)
}

// separator joins the values of a series' labels. No valid UTF-8 has it.
const separator = "\xff"

// A series is one of a cluster's gauges.
type series struct {
	vector *prometheus.GaugeVec
	labels string
}

// A description is the gauges of one state of a cluster.
type description struct {
	cluster *report.Cluster
	values  map[series]float64
	// driftedAt holds since when each drifted object has been so.
	driftedAt map[report.ObjectID]time.Time
}

func (d *description) series(vector *prometheus.GaugeVec, labels ...string) series {
	labels = append([]string{d.cluster.Name}, labels...)
	for i, label := range labels {
		// Prometheus refuses anything else, and a file may have any name.
		labels[i] = strings.ToValidUTF8(label, "?")
	}
	return series{vector, strings.Join(labels, separator)}
}

// count adds one if counts is set. Otherwise it only makes sure that the series exists.
func (d *description) count(vector *prometheus.GaugeVec, label string, counts bool) {
	at := d.series(vector, label)
	if d.values[at] += 0; counts {
		d.values[at]++
	}
}

// A finding gets a series of its own, if there is room.
type finding struct {
	labels      []string
	value       int64
	isDangerous bool
}

// describe moves a cluster's gauges from its last state to the next. Calls for one cluster must not overlap.
func (m *metrics) describe(last, next *report.Cluster) {
	before := &description{}
	if known, ok := m.described.Load(next.Name); ok {
		before = known.(*description)
	}
	d := &description{cluster: next, values: map[series]float64{}, driftedAt: driftTimes(last, next, before.driftedAt)}
	m.count(d)
	m.name(d, m.driftSince, driftSinceName, d.drift())
	m.name(d, m.handMadeSince, handMadeSinceName, d.handMade())
	m.name(d, m.unchecked, uncheckedName, d.unchecked())
	for at, value := range d.values {
		labels := strings.Split(at.labels, separator)
		at.vector.WithLabelValues(labels...).Set(value)
		if at.vector == m.drifted {
			// A counter that starts at 1 hides its first increase.
			m.repairs.WithLabelValues(labels...)
			m.errors.WithLabelValues(labels...)
		}
		delete(before.values, at)
	}
	for at := range before.values {
		at.vector.DeleteLabelValues(strings.Split(at.labels, separator)...)
	}
	m.described.Store(next.Name, d)
}

// count sets the gauges that have few series, however much is found.
func (m *metrics) count(d *description) {
	d.count(m.state, string(d.cluster.State), true)
	if d.cluster.Deployers != nil {
		d.count(m.handMade, dangerLabel(false), false)
		d.count(m.handMade, dangerLabel(true), false)
	}
	for _, warning := range d.cluster.Warnings {
		d.count(m.warnings, warning.ID, true)
		if warning.ID == report.WarningHandMade {
			d.count(m.handMade, dangerLabel(warning.Level == report.LevelError), true)
		}
	}
	for i := range d.cluster.Objects {
		object := &d.cluster.Objects[i]
		d.count(m.drifted, object.Reconciler, object.State.Drifted())
		d.count(m.contested, object.Reconciler, object.ContestedBy != "")
	}
	if c := d.cluster.Coverage; c != nil {
		for depth, count := range map[string]int{"compared": c.Compared, "audited": c.Audited, "unchecked": c.Unchecked} {
			d.values[d.series(m.coverage, depth)] = float64(count)
		}
	}
}

func dangerLabel(isDangerous bool) string {
	if isDangerous {
		return "high"
	}
	return "low"
}

// name gives series to the dangerous findings first, and then to the newest, so that old ones hide no news.
func (m *metrics) name(d *description, vector *prometheus.GaugeVec, metric string, findings []finding) {
	slices.SortStableFunc(findings, func(a, b finding) int {
		switch {
		case a.isDangerous == b.isDangerous:
			return cmp.Compare(b.value, a.value)
		case a.isDangerous:
			return -1
		default:
			return 1
		}
	})
	if omitted := len(findings) - maxFindings; omitted > 0 {
		d.values[d.series(m.omitted, metric)], findings = float64(omitted), findings[:maxFindings]
	}
	for _, f := range findings {
		d.values[d.series(vector, f.labels...)] = float64(f.value)
	}
}

// driftTimes goes by our own clock for an object that we saw in sync, and otherwise by its writer's time on record.
func driftTimes(last, next *report.Cluster, known map[report.ObjectID]time.Time) map[report.ObjectID]time.Time {
	times, now := map[report.ObjectID]time.Time{}, time.Now()
	for i := range next.Objects {
		if object := &next.Objects[i]; object.State.Drifted() {
			times[object.ObjectID] = cmp.Or(known[object.ObjectID], latestChange(object).Time, now)
		}
	}
	for i := range last.Objects {
		if object := &last.Objects[i]; object.State == report.ObjectInSync && !times[object.ObjectID].IsZero() {
			times[object.ObjectID] = now
		}
	}
	return times
}

func latestChange(object *report.Object) report.Change {
	if len(object.Changes) == 0 {
		return report.Change{}
	}
	return slices.MaxFunc(object.Changes, func(a, b report.Change) int { return a.Time.Compare(b.Time) })
}

func (d *description) drift() (findings []finding) {
	dangerous := map[report.ObjectID]bool{}
	for _, warning := range d.cluster.Warnings {
		if warning.ID == report.WarningDangerousEdit {
			dangerous[warning.Object] = true
		}
	}
	for i := range d.cluster.Objects {
		object := &d.cluster.Objects[i]
		if !object.State.Drifted() {
			continue
		}
		var source string
		if object.Source != nil {
			// A line would make a new series of each edit above it in the file.
			source = cmp.Or(object.Source.File, object.Source.Name)
		}
		findings = append(findings, finding{
			labels: labelsOf(object.ObjectID, string(object.State), object.Reconciler, source, latestChange(object).Writer(), string(object.Reason)),
			value:  d.driftedAt[object.ObjectID].Unix(), isDangerous: dangerous[object.ObjectID],
		})
	}
	return findings
}

func (d *description) handMade() (findings []finding) {
	for _, warning := range d.cluster.Warnings {
		if warning.ID == report.WarningHandMade {
			isDangerous := warning.Level == report.LevelError
			findings = append(findings, finding{labelsOf(warning.Object, dangerLabel(isDangerous), warning.Manager), warning.Time.Unix(), isDangerous})
		}
	}
	return findings
}

// unchecked leaves messages out, which change too often for a label.
func (d *description) unchecked() (findings []finding) {
	add := func(reconciler, what string, reason report.Reason) {
		findings = append(findings, finding{labels: []string{reconciler, what, string(reason)}, value: 1})
	}
	for _, note := range d.cluster.Errors {
		add(note.Reconciler, note.Source, cmp.Or(note.Reason, report.ReasonFailed))
	}
	for _, note := range d.cluster.Skipped {
		if note.Reason != report.ReasonNothingToCheck {
			add(note.Reconciler, note.Source, cmp.Or(note.Reason, report.ReasonSkipped))
		}
	}
	if d.cluster.Coverage != nil {
		for _, kind := range d.cluster.Coverage.UnreadKinds {
			add("", kind, "unread-kind")
		}
	}
	for i := range d.cluster.Objects {
		if object := &d.cluster.Objects[i]; object.State == report.ObjectError {
			add(object.Reconciler, object.String(), cmp.Or(object.Reason, report.ReasonFailed))
		}
	}
	return findings
}
