package printers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// stateOlder labels the drift that a change does not touch. It is no drift of the report's.
const stateOlder report.ObjectState = "Older"

// listsChanges reports whether a report compares with the past or with a base, and not with what is desired.
func listsChanges(r *report.Report) bool { return r.Since != nil || r.Base != "" }

// sideNames names what - and + stand for in a unified diff, which leads from live to desired as that of kubectl does.
func sideNames(r *report.Report) (minus, plus string) {
	if listsChanges(r) {
		return "before", "after"
	}
	return "live", "desired"
}

// arrange returns a list of changes in the form in which the printers show drift, with
// each former value in Live and each new one in Desired. Other reports stay as they are.
func (t Text) arrange(r *report.Report) (Text, *report.Report) {
	if t.changed = listsChanges(r); !t.changed {
		return t, r
	}
	arranged := *r
	arranged.Clusters = slices.Clone(r.Clusters)
	for i, cluster := range r.Clusters {
		objects := make([]report.Object, 0, len(cluster.Objects)+len(cluster.OlderDrift))
		for _, o := range cluster.Objects {
			objects = append(objects, arrangeChange(o))
		}
		for _, o := range cluster.OlderDrift {
			o.Message = strings.TrimSuffix("it was "+strings.ToLower(string(o.State))+" before this change; "+o.Message, "; ")
			o.State, o.Changes, o.Action, o.Effect, o.Bodies = stateOlder, overwritten(o.Changes), "", "", nil
			objects = append(objects, o)
		}
		arranged.Clusters[i].Objects = objects
	}
	return t, &arranged
}

func arrangeChange(o report.Object) report.Object {
	if !o.State.Drifted() {
		return o
	}
	changes := overwritten(o.Overwrites)
	for _, c := range o.Changes {
		if c.Unknown && c.Note == "" {
			c.Note, c.Live = "is now "+brief(c.Live), nil
		}
		c.Live, c.Desired = c.Before, firstSet(c.Desired, c.Live)
		changes = append(changes, c)
	}
	if o.Effect != "" {
		o.Message, o.Effect = strings.TrimSuffix("the change "+o.Effect+"; "+o.Message, "; "), ""
	}
	o.Changes, o.Overwrites = changes, nil
	return o
}

func firstSet(a, b any) any {
	if a != nil {
		return a
	}
	return b
}

// overwritten says in a note what applying the manifests does to each live value.
func overwritten(changes []report.Change) (notes []report.Change) {
	for _, c := range changes {
		switch {
		case c.Note != "":
		case c.Live == nil:
			c.Note = "was removed, and would be " + brief(c.Desired) + " again"
		case c.Desired == nil:
			c.Note = "would remove the live value " + brief(c.Live)
		default:
			c.Note = "would put " + brief(c.Desired) + " over the live value " + brief(c.Live)
		}
		c.Live, c.Desired = nil, nil
		notes = append(notes, c)
	}
	return notes
}

func brief(value any) string {
	text, _ := fielddiff.Inline(value)
	return fielddiff.Line{Text: text}.Clipped()
}

// makerTag says who made an object that is new since some time.
func makerTag(o *report.Object) string {
	if o.Time.IsZero() || o.State != report.ObjectAdded && o.Message == "" {
		return ""
	}
	return " (by " + Escape(cmp.Or(o.Manager, "an unknown writer")) + ", " + date(o.Time) + ")"
}

// changeCounts gives "2 added, 1 deleted"; it is empty if nothing has changed.
func changeCounts(r *report.Report) string {
	counts := map[report.ObjectState]int{}
	for i := range r.Clusters {
		for j := range r.Clusters[i].Objects {
			counts[r.Clusters[i].Objects[j].State]++
		}
	}
	var parts []string
	for _, state := range []report.ObjectState{report.ObjectAdded, report.ObjectModified, report.ObjectDeleted} {
		if counts[state] > 0 {
			parts = append(parts, strconv.Itoa(counts[state])+" "+strings.ToLower(string(state)))
		}
	}
	return strings.Join(parts, ", ")
}

// changesHeadline is the gist of a list of changes.
func changesHeadline(r *report.Report) string {
	text := cmp.Or(changeCounts(r), "No changes found")
	if r.Summary.Errors > 0 {
		text += ", " + Count(r.Summary.Errors, "error")
	}
	return text
}

// comparedWith says what a list of changes is against, in text that may come from the user.
func comparedWith(r *report.Report) string {
	older := 0
	for i := range r.Clusters {
		older += len(r.Clusters[i].OlderDrift)
	}
	switch {
	case r.Since == nil && older > 0:
		return "the base " + r.Base + ", apart from older drift in " + Count(older, "object")
	case r.Since == nil:
		return "the base " + r.Base
	case r.Since.Snapshot != "":
		return "the snapshot " + r.Since.Snapshot + " of " + date(r.Since.Time)
	default:
		return date(r.Since.Time)
	}
}

// PastEvents turns a list of changes into events, in the order of time. What has no time, such as a deletion, is dated now.
func PastEvents(r *report.Report, now time.Time) (events []report.Event) {
	for _, warning := range r.Warnings {
		events = append(events, report.Event{Time: r.Since.Time, Type: report.EventWarning, Warning: &warning})
	}
	for _, cluster := range r.Clusters {
		for _, note := range cluster.Errors {
			events = append(events, report.Event{Time: now, Type: report.EventError, Cluster: cluster.Name, Message: note.Message})
		}
		for _, o := range cluster.Objects {
			if o.State.Drifted() {
				events = append(events, report.Event{Time: cmp.Or(o.Time, now), Type: report.EventType(o.State), Cluster: cluster.Name, Object: new(arrangeChange(o))})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b report.Event) int { return a.Time.Compare(b.Time) })
	return events
}
