package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// repairs tells of what a pass has written.
func repairs(cluster string, written []report.Object, now time.Time) []report.Event {
	var events []report.Event
	for _, object := range written {
		events = append(events, report.Event{Time: now, Type: report.EventRepaired, Cluster: cluster, Object: &object})
	}
	return events
}

// changes lists what is new in a cluster's state, repairs aside.
func changes(last, next *report.Cluster, now time.Time) []report.Event {
	events := objectChanges(last, next)
	for _, note := range added(last.Errors, next.Errors) {
		events = append(events, report.Event{Type: report.EventError, Message: noteText(note)})
	}
	if len(last.Errors) > 0 && len(next.Errors) == 0 {
		events = append(events, report.Event{Type: report.EventResolved, Message: noteText(last.Errors[0])})
	}
	for _, note := range added(last.Skipped, next.Skipped) {
		events = append(events, report.Event{Type: report.EventSkipped, Message: noteText(note)})
	}
	events = append(events, warningEvents(last.Warnings, next.Warnings)...)
	if resumed := last.State == report.ClusterSkipped && next.State != last.State; resumed || last.State == report.ClusterPending {
		s := next.Summary()
		noun := "objects"
		if s.Objects == 1 {
			noun = "object"
		}
		message := fmt.Sprintf("%d %s: %d drifted, %d repaired, %d failed", s.Objects, noun, s.Drifted, s.Repaired, s.Errors)
		events = append(events, report.Event{Type: report.EventChecked, Message: message})
	}
	for i := range events {
		events[i].Time, events[i].Cluster = now, next.Name
	}
	return events
}

func objectChanges(last, next *report.Cluster) []report.Event {
	troubled := map[report.ObjectID]report.Object{}
	for _, object := range last.Objects {
		if object.State != report.ObjectInSync {
			troubled[object.ObjectID] = object
		}
	}
	var events []report.Event
	for i := range next.Objects {
		before, known := troubled[next.Objects[i].ObjectID]
		delete(troubled, next.Objects[i].ObjectID)
		if kind := transition(&before, &next.Objects[i], known); kind != "" {
			object := next.Objects[i]
			events = append(events, report.Event{Type: kind, Object: &object})
		}
	}
	// An object that is no longer listed may only be out of sight.
	if len(next.Errors) > 0 || len(added(last.Skipped, next.Skipped)) > 0 {
		return events
	}
	for _, object := range last.Objects {
		if _, gone := troubled[object.ObjectID]; gone {
			resolved := report.Object{Reconciler: object.Reconciler, ObjectID: object.ObjectID, State: report.ObjectInSync}
			events = append(events, report.Event{Type: report.EventResolved, Object: &resolved})
		}
	}
	return events
}

// transition is empty if there is nothing to tell. wasTroubled says whether before is set.
func transition(before, after *report.Object, wasTroubled bool) report.EventType {
	switch {
	case after.State == report.ObjectInSync && wasTroubled && !after.Repaired:
		return report.EventResolved
	case after.State == report.ObjectError && (before.State != report.ObjectError || before.Message != after.Message):
		return report.EventError
	case after.State == report.ObjectAccepted && before.State != report.ObjectAccepted:
		return report.EventAccepted
	case !after.State.Drifted():
		return ""
	case after.ContestedBy != "":
		// The rival's every write is no news.
		if before.Message != after.Message {
			return report.EventContested
		}
		return ""
	case before.State != after.State || before.Revision != after.Revision:
		return report.EventDrifted
	default:
		return ""
	}
}

func warningEvents(last, next []report.Warning) []report.Event {
	var events []report.Event
	for _, warning := range added(last, next) {
		events = append(events, report.Event{Type: report.EventWarning, Warning: &warning})
	}
	return events
}

// mergeWarnings adds what the servers said in a pass over some objects, which
// repeats nothing that they said of the rest. Other warnings come from every
// pass, and othersChanged reports whether they differ.
func mergeWarnings(last, partial []report.Warning) (merged []report.Warning, othersChanged bool) {
	fromServer := func(warning report.Warning) bool { return warning.ID == report.WarningFromServer }
	othersChanged = !slices.Equal(slices.DeleteFunc(slices.Clone(last), fromServer), slices.DeleteFunc(slices.Clone(partial), fromServer))
	fresh := slices.DeleteFunc(added(last, partial), func(warning report.Warning) bool { return !fromServer(warning) })
	return append(slices.Clip(last), fresh...), othersChanged
}

func added[T comparable](last, next []T) []T {
	known := sets.New(last...)
	return slices.DeleteFunc(slices.Clone(next), known.Has)
}

func noteText(note report.Note) string {
	if source := strings.TrimSpace(note.Reconciler + " " + note.Source); source != "" {
		return source + ": " + note.Message
	}
	return note.Message
}
