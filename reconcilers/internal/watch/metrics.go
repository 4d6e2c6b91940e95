package watch

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	clusterLabel    = "cluster"
	reconcilerLabel = "reconciler"
)

// metrics are described in docs/watch.md.
type metrics struct {
	registerer prometheus.Registerer
	registered []prometheus.Collector

	state, drifted, contested, warnings *prometheus.GaugeVec
	repairs, errors                     *prometheus.CounterVec
	duration, timeToRepair              prometheus.Histogram
	fleetErrors, shards                 prometheus.Gauge
	fleetWarnings                       *prometheus.GaugeVec

	passingSince                         *prometheus.GaugeVec
	handMade, coverage, omitted          *prometheus.GaugeVec
	driftSince, handMadeSince, unchecked *prometheus.GaugeVec

	// described holds the *description of each cluster, by its name.
	described sync.Map
}

func newMetrics(registerer prometheus.Registerer) (*metrics, error) {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{clusterLabel}, labels...))
	}
	ofObject := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return gauge(name, help, slices.Concat(objectLabels, labels)...)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{clusterLabel, reconcilerLabel})
	}
	histogram := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.01, 2, 14)})
	}
	m := &metrics{
		registerer:   registerer,
		state:        gauge("usercluster_cluster_state", "1 for the state that the cluster is in.", "state"),
		drifted:      gauge("usercluster_drifted_objects", "Objects that are missing, modified, unwanted or edited.", reconcilerLabel),
		contested:    gauge("usercluster_contested_objects", "Objects left alone because another client undoes their repair.", reconcilerLabel),
		warnings:     gauge("usercluster_warnings", "Warnings that stand, by their id.", "id"),
		repairs:      counter("usercluster_repairs_total", "Objects repaired."),
		errors:       counter("usercluster_errors_total", "Failures of objects, reconcilers and servers, counted in each pass."),
		duration:     histogram("usercluster_reconcile_duration_seconds", "Duration of one pass over one cluster."),
		timeToRepair: histogram("usercluster_time_to_repair_seconds", "Time from the change that prompted a pass to its repair."),
		fleetErrors:  prometheus.NewGauge(prometheus.GaugeOpts{Name: "usercluster_fleet_errors", Help: "Errors that stand and concern no single cluster."}),
		fleetWarnings: prometheus.NewGaugeVec(
			prometheus.GaugeOpts{Name: "usercluster_fleet_warnings", Help: "Warnings that stand and concern no single cluster, by their id."}, []string{"id"}),
		shards: prometheus.NewGauge(prometheus.GaugeOpts{Name: "usercluster_shards_held", Help: "Shards that this replica looks after."}),

		passingSince:  gauge("usercluster_pass_start_timestamp_seconds", "When the pass that is under way began; absent between passes."),
		handMade:      gauge("usercluster_hand_made_objects", "Objects that a person made and no source has.", "danger"),
		coverage:      gauge("usercluster_coverage_objects", "Objects by how closely they were checked.", "depth"),
		omitted:       gauge("usercluster_omitted_series", "Series of a metric that were left out for the bound on them.", "metric"),
		driftSince:    ofObject(driftSinceName, "Since when an object has drifted.", "state", reconcilerLabel, "source", "writer", "reason"),
		handMadeSince: ofObject(handMadeSinceName, "When a person made an object.", "danger", "writer"),
		unchecked:     gauge(uncheckedName, "1 for each object, source or kind that could not be checked.", reconcilerLabel, "what", "reason"),
	}
	if registerer == nil {
		return m, nil
	}
	collectors := []prometheus.Collector{m.duration, m.timeToRepair, m.fleetErrors, m.fleetWarnings, m.shards}
	for _, vector := range m.byCluster() {
		collectors = append(collectors, vector)
	}
	for _, collector := range collectors {
		if err := registerer.Register(collector); err != nil {
			m.unregister()
			return nil, fmt.Errorf("registering the metrics: %w", err)
		}
		m.registered = append(m.registered, collector)
	}
	return m, nil
}

// byCluster lists the metrics that have the cluster as a label.
func (m *metrics) byCluster() []*prometheus.MetricVec {
	vectors := []*prometheus.MetricVec{m.repairs.MetricVec, m.errors.MetricVec}
	for _, gauge := range []*prometheus.GaugeVec{
		m.state, m.drifted, m.contested, m.warnings, m.handMade, m.coverage, m.omitted, m.driftSince, m.handMadeSince, m.unchecked,
		m.passingSince,
	} {
		vectors = append(vectors, gauge.MetricVec)
	}
	return vectors
}

func (m *metrics) unregister() {
	for _, collector := range m.registered {
		m.registerer.Unregister(collector)
	}
}

// passing shows that a pass is under way until end is called. While one hangs, the cluster's other gauges stand still.
func (m *metrics) passing(cluster string) (end func()) {
	m.passingSince.WithLabelValues(cluster).SetToCurrentTime()
	return func() { m.passingSince.DeleteLabelValues(cluster) }
}

func (m *metrics) passed(cluster *report.Cluster, took time.Duration) {
	m.duration.Observe(took.Seconds())
	for _, note := range cluster.Errors {
		m.errors.WithLabelValues(cluster.Name, note.Reconciler).Inc()
	}
	for i := range cluster.Objects {
		if object := &cluster.Objects[i]; object.State == report.ObjectError {
			m.errors.WithLabelValues(cluster.Name, object.Reconciler).Inc()
		}
	}
}

func (m *metrics) repaired(cluster string, object *report.Object, took time.Duration) {
	m.repairs.WithLabelValues(cluster, object.Reconciler).Inc()
	m.timeToRepair.Observe(took.Seconds())
}

// describeFleet moves the fleet's gauges from its last status to the next.
func (m *metrics) describeFleet(last, next report.FleetStatus) {
	m.fleetErrors.Set(float64(len(next.Errors)))
	counts := map[string]float64{}
	for _, warning := range next.Warnings {
		counts[warning.ID]++
	}
	for id, count := range counts {
		m.fleetWarnings.WithLabelValues(id).Set(count)
	}
	for _, warning := range last.Warnings {
		if counts[warning.ID] == 0 {
			m.fleetWarnings.DeleteLabelValues(warning.ID)
		}
	}
}

func (m *metrics) forget(cluster string) {
	m.described.Delete(cluster)
	for _, vector := range m.byCluster() {
		vector.DeletePartialMatch(prometheus.Labels{clusterLabel: cluster})
	}
}
