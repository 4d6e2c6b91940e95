package state

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// MaxEvents is how far back the timeline reaches.
const MaxEvents = 5000

// A Store takes updates at any rate. Its reader sees only the latest state, so
// a burst cannot queue up before a key press.
type Store struct {
	changed chan struct{}

	mu         sync.Mutex
	clusters   map[string]*Cluster
	status     report.FleetStatus
	discovered bool
	events     []Event
	lastEvent  Key
	// repaired holds our own repairs that watch mode has yet to notice.
	repaired map[Ref]bool
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{changed: make(chan struct{}, 1), clusters: map[string]*Cluster{}, repaired: map[Ref]bool{}}
}

// Changed has a value whenever there is something new to take a snapshot of.
func (s *Store) Changed() <-chan struct{} { return s.changed }

// Apply takes an update of watch mode. It never waits for the reader.
func (s *Store) Apply(update report.Update) {
	var cluster *Cluster
	if update.Cluster != nil {
		cluster = newCluster(update.Cluster)
	}
	s.mu.Lock()
	defer s.unlockAndSignal()
	s.discovered = true
	if update.Fleet != nil {
		s.status = *update.Fleet
	}
	if cluster != nil && update.Gone {
		delete(s.clusters, cluster.Name)
	} else if cluster != nil {
		s.clusters[cluster.Name] = cluster
	}
	for _, event := range update.Events {
		if event.Type != report.EventChecked && !s.echoesRepair(&event) {
			s.add(event)
		}
	}
}

// Record adds the outcomes of a repair to the timeline. Watch mode sees the same
// drift go away, before or after this call, and that is not listed as well.
func (s *Store) Record(cluster string, outcomes []report.Object, started, ended time.Time) {
	s.mu.Lock()
	defer s.unlockAndSignal()
	for _, object := range outcomes {
		event := report.Event{Time: ended, Cluster: cluster, Object: &object}
		switch {
		case object.State == report.ObjectError:
			event.Type = report.EventError
		case object.Repaired:
			event.Type = report.EventRepaired
			if ref := (Ref{cluster, object.ObjectID}); !s.dropEcho(ref, started) {
				s.repaired[ref] = true
			}
		default:
			continue
		}
		s.add(event)
	}
}

// Snapshot returns the present state.
func (s *Store) Snapshot() *Snapshot {
	s.mu.Lock()
	snapshot := &Snapshot{byName: maps.Clone(s.clusters), Status: s.status, Discovered: s.discovered, Events: slices.Clip(s.events)}
	s.mu.Unlock()
	snapshot.label()
	snapshot.count()
	return snapshot
}

func (s *Store) add(event report.Event) {
	s.lastEvent++
	s.events = append(s.events, Event{Event: &event, Key: s.lastEvent})
	s.events = s.events[max(len(s.events)-MaxEvents, 0):]
}

func (s *Store) echoesRepair(event *report.Event) bool {
	if event.Object == nil {
		return false
	}
	ref := Ref{event.Cluster, event.Object.ObjectID}
	ours := s.repaired[ref]
	delete(s.repaired, ref)
	return ours && isMended(event.Type)
}

func (s *Store) dropEcho(ref Ref, since time.Time) bool {
	for i, event := range slices.Backward(s.events) {
		if event.Time.Before(since) {
			break
		}
		if isMended(event.Type) && event.Object != nil && ref == (Ref{event.Cluster, event.Object.ObjectID}) {
			// Snapshots share the array, so this makes a new one.
			s.events = slices.Concat(s.events[:i], s.events[i+1:])
			return true
		}
	}
	return false
}

func isMended(event report.EventType) bool {
	return event == report.EventResolved || event == report.EventRepaired
}

func (s *Store) unlockAndSignal() {
	s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}
