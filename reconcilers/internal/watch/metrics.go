package watch

import (
	"fmt"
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
}

func newMetrics(registerer prometheus.Registerer) (*metrics, error) {
	gauge := func(name, help, label string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{clusterLabel, label})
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
		drifted:      gauge("usercluster_drifted_objects", "Objects that are missing, modified or unwanted.", reconcilerLabel),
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
	}
	if registerer == nil {
		return m, nil
	}
	for _, collector := range []prometheus.Collector{
		m.state, m.drifted, m.contested, m.warnings, m.repairs, m.errors, m.duration, m.timeToRepair, m.fleetErrors, m.fleetWarnings, m.shards,
	} {
		if err := registerer.Register(collector); err != nil {
			m.unregister()
			return nil, fmt.Errorf("registering the metrics: %w", err)
		}
		m.registered = append(m.registered, collector)
	}
	return m, nil
}

func (m *metrics) unregister() {
	for _, collector := range m.registered {
		m.registerer.Unregister(collector)
	}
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

// describe moves a cluster's gauges from its last state to the next.
func (m *metrics) describe(last, next *report.Cluster) {
	before, after := m.gauges(last), m.gauges(next)
	for at, value := range after {
		at.vector.WithLabelValues(next.Name, at.label).Set(value)
		if at.vector == m.drifted {
			// A counter that starts at 1 hides its first increase.
			m.repairs.WithLabelValues(next.Name, at.label)
			m.errors.WithLabelValues(next.Name, at.label)
		}
		delete(before, at)
	}
	for at := range before {
		at.vector.DeleteLabelValues(next.Name, at.label)
	}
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

type series struct {
	vector *prometheus.GaugeVec
	label  string
}

func (m *metrics) gauges(cluster *report.Cluster) map[series]float64 {
	values := map[series]float64{{m.state, string(cluster.State)}: 1}
	for _, warning := range cluster.Warnings {
		values[series{m.warnings, warning.ID}]++
	}
	count := func(vector *prometheus.GaugeVec, reconciler string, counts bool) {
		at := series{vector, reconciler}
		if values[at] += 0; counts {
			values[at]++
		}
	}
	for i := range cluster.Objects {
		object := &cluster.Objects[i]
		count(m.drifted, object.Reconciler, object.State.Drifted())
		count(m.contested, object.Reconciler, object.ContestedBy != "")
	}
	return values
}

func (m *metrics) forget(cluster string) {
	for _, vector := range []*prometheus.MetricVec{
		m.state.MetricVec, m.drifted.MetricVec, m.contested.MetricVec, m.warnings.MetricVec, m.repairs.MetricVec, m.errors.MetricVec,
	} {
		vector.DeletePartialMatch(prometheus.Labels{clusterLabel: cluster})
	}
}
