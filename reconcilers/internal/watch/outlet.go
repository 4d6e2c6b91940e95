package watch

import (
	"slices"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A source is one of the things that can be wrong with the fleet as a whole.
type source int

const (
	fromDiscovery source = iota
	fromFiles
	fromLeases
	sources
)

// An outlet hands updates to the caller, one at a time.
type outlet struct {
	emit    func(report.Update)
	stopped <-chan struct{}
	metrics *metrics

	mu       sync.Mutex
	statuses [sources]report.FleetStatus
}

func (o *outlet) isStopped() bool {
	select {
	case <-o.stopped:
		return true
	default:
		return false
	}
}

// send tells of nothing but repairs once watch mode is ending.
func (o *outlet) send(update report.Update) {
	isRepair := func(event report.Event) bool { return event.Type == report.EventRepaired }
	if o.isStopped() && !slices.ContainsFunc(update.Events, isRepair) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emit(update)
}

// setError sets a source's status to one error, or to none.
func (o *outlet) setError(from source, err error) {
	var status report.FleetStatus
	if err != nil {
		status.Errors = []report.Note{{Message: err.Error()}}
	}
	o.setStatus(from, status)
}

func (o *outlet) setStatus(from source, status report.FleetStatus) {
	o.mu.Lock()
	defer o.mu.Unlock()
	last, before := o.statuses[from], o.whole()
	o.statuses[from] = status
	all := o.whole()
	o.metrics.describeFleet(before, all)

	var events []report.Event
	for _, note := range added(last.Errors, status.Errors) {
		events = append(events, report.Event{Type: report.EventError, Message: note.Message})
	}
	if len(last.Errors) > 0 && len(status.Errors) == 0 {
		events = append(events, report.Event{Type: report.EventResolved, Message: last.Errors[0].Message})
	}
	events = append(events, warningEvents(last.Warnings, status.Warnings)...)
	for i := range events {
		events[i].Time = time.Now()
	}
	if !o.isStopped() && (from == fromDiscovery || len(events) > 0) {
		o.emit(report.Update{Fleet: &all, Events: events})
	}
}

func (o *outlet) whole() (all report.FleetStatus) {
	for _, part := range o.statuses {
		all.Errors = append(all.Errors, part.Errors...)
		all.Warnings = append(all.Warnings, part.Warnings...)
	}
	return all
}
