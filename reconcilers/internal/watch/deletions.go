package watch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An object that carries its own record, as last-applied is, just drops out of the
// report when it is deleted. So does one that has left its source. Only the watches tell the two apart.

// deletions remembers which of the watched objects were last seen being deleted. It is safe for concurrent use.
type deletions struct {
	mu   sync.Mutex
	seen map[read.Interest]bool
}

func (d *deletions) note(interest read.Interest, deleted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !deleted {
		delete(d.seen, interest)
		return
	}
	if d.seen == nil {
		d.seen = map[read.Interest]bool{}
	}
	d.seen[interest] = true
}

// among picks the deleted ones from the objects that were wanted, and forgets all that are not wanted next.
func (d *deletions) among(wanted, next []engine.Wanted) map[report.ObjectID]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.seen) == 0 {
		return nil
	}
	deleted, kept := map[report.ObjectID]bool{}, map[read.Interest]bool{}
	for _, w := range wanted {
		if d.seen[w.Interest] {
			deleted[w.ID] = true
		}
	}
	for _, w := range next {
		kept[w.Interest] = true
	}
	maps.DeleteFunc(d.seen, func(interest read.Interest, _ bool) bool { return !kept[interest] })
	return deleted
}

// tellDeletions adds an event for each deleted object that has left the report, in place of the one that calls it resolved.
func tellDeletions(events []report.Event, last, next *report.Cluster, deleted map[report.ObjectID]bool, now time.Time) []report.Event {
	if len(deleted) == 0 {
		return events
	}
	for i := range next.Objects {
		delete(deleted, next.Objects[i].ObjectID)
	}
	for _, object := range last.Objects {
		// The deletion of an unwanted object is what was asked for.
		if !deleted[object.ObjectID] || object.State == report.ObjectUnwanted {
			continue
		}
		events = slices.DeleteFunc(events, func(event report.Event) bool {
			return event.Type == report.EventResolved && event.Object != nil && event.Object.ObjectID == object.ObjectID
		})
		gone := report.Object{
			Reconciler: object.Reconciler, ObjectID: object.ObjectID, State: report.ObjectInSync,
			Message: "no source says that it should exist, so it is no longer checked",
		}
		events = append(events, report.Event{Time: now, Type: report.EventDeleted, Cluster: next.Name, Object: &gone})
	}
	return events
}
