package undo

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Why a field, and so its object, is not restored.
const (
	changedSince = "it has changed since the repair, so the object is left as it is"
	notHeld      = "it cannot be restored, since the journal holds no secret values"
)

// A story is all that one repair did to one object. It embeds the first write.
type story struct {
	*journal.Write
	writes []*journal.Write
	schema *schema.Node
}

func (s *story) isCreation() bool     { return s.Before == nil }
func (s *story) last() *journal.Write { return s.writes[len(s.writes)-1] }

// deleted returns the deletion that explains why the object is absent; nil if the repair did not leave it so.
func (s *story) deleted() *journal.Write {
	for _, w := range slices.Backward(s.writes) {
		if w.Sent == nil {
			return w
		}
		if w.Outcome == journal.Done {
			break
		}
	}
	return nil
}

func (s *story) object() plan.Object {
	object := plan.Object{Ref: s.Ref, Status: s.Status, Policy: plan.Exact}
	if !s.Status {
		// Who owns a status decides nothing, and its subresource cannot change that.
		object.FormerOwners = s.ManagedFields
	}
	for _, w := range s.writes {
		object.Masked = append(object.Masked, w.Secret...)
	}
	return object
}

// essence is the part of an object that an undo compares and writes.
func (s *story) essence(object plan.Body) plan.Body {
	body := compare.WithoutServerFields(object, s.Status)
	if annotations := plan.MapAt(object, "metadata", "annotations"); annotations != nil {
		// Our footprint is among them, and must go back with the fields that it lists.
		plan.MapAt(body, "metadata")["annotations"] = annotations
	}
	return body
}

// A verdict is what can be done about one object as it is now.
type verdict struct {
	want plan.Body
	// refusal is why an absent object is not put back.
	refusal string
	plan.Audit
}

// restoration wants the object as it was before the repair.
func (s *story) restoration() plan.Object {
	object := s.object()
	object.Effect = s.Effect
	object.Want = func(live *plan.Live, mint plan.Minter) (plan.Body, error) {
		v := s.judge(live)
		if mint.Real && v.refusal != "" {
			return nil, errors.New(v.refusal)
		}
		return v.want, nil
	}
	object.Hold = func(live *plan.Live) plan.Hold { return plan.Refusal(s.judge(live).refusal) }
	object.Audit = func(live *plan.Live) plan.Audit { return s.judge(live).Audit }
	if holdsData := kinds.Of(s.Kind).Recreation.HoldsData; s.deleted() != nil && holdsData != nil && holdsData(plan.NewLive(s.Before)) {
		object.Effect = "puts back the object, but not the data that went with it"
	}
	return object
}

func (s *story) judge(live *plan.Live) verdict {
	switch last := s.last(); {
	case live == nil:
		return s.putBack()
	case last.Sent == nil && live.GetUID() != plan.NewLive(last.Before).GetUID():
		former := s.putBack()
		v := verdict{want: s.essence(live.Object), Audit: former.Audit}
		if former.refusal != "" || !holds(s.schema, live.Object, former.want) {
			v.Unrepairable = []plan.Unrepairable{{Path: ".metadata.uid", Reason: "another object has taken its name since the repair deleted it, and is left as it is"}}
		}
		return v
	default:
		return s.revert(live)
	}
}

// putBack wants an absent object as the repair found it.
func (s *story) putBack() verdict {
	body := s.reborn(s.essence(s.Before))
	v := verdict{want: plan.MapAt(journal.MapStandIns(body, func(string) any { return report.Masked }))}
	hidden, lost := s.splitBookkeeping(standInsOf(body))
	for _, path := range lost {
		delete(plan.MapAt(v.want, "metadata", "annotations"), path[2].Field)
	}
	v.Warnings = s.notRestored(lost)
	if s.deleted() == nil {
		v.refusal = "it has been deleted since the repair, and is left so"
	} else if len(hidden) > 0 {
		v.refusal = "it cannot be put back, since the journal holds no secret values and so lacks " + strings.Join(sortedPaths(hidden), ", ")
	}
	return v
}

// reborn returns a body that the server accepts for a new object.
func (s *story) reborn(body plan.Body) plan.Body {
	if strip := kinds.Of(s.Kind).Recreation.Reborn; strip != nil {
		body = runtime.DeepCopyJSON(body)
		strip(body)
	}
	return body
}

// revert takes the writes back from an existing object, the last one first.
func (s *story) revert(live *plan.Live) verdict {
	known := s.knownSecrets(live)
	open := func(body plan.Body) any {
		return journal.MapStandIns(s.essence(body), func(standIn string) any {
			if value, ok := known[standIn]; ok {
				return value
			}
			return standIn
		})
	}
	var r reversal
	now := s.essence(live.Object)
	want, replaced := now, false
	for i, w := range slices.Backward(s.writes) {
		before := w.Before
		if w.Sent == nil || before == nil && i == 0 {
			continue
		} else if before == nil {
			// A deletion and a creation together change the object as an update does.
			before, replaced = s.deletionBefore(i), true
		}
		change := states{before: open(before), sent: open(w.Sent), after: open(w.After), live: want}
		if w.Outcome != journal.Done {
			change.after = asStored(s.schema, change.sent, want)
		}
		want = plan.MapAt(r.revert(s.schema, nil, change))
	}

	if s.Status && want["status"] == nil && now["status"] != nil {
		// A status that is not mentioned would stay.
		want = maps.Clone(want)
		want["status"] = plan.Body{}
	}

	changed, _ := s.splitBookkeeping(r.changed)
	hidden, lost := s.splitBookkeeping(r.hidden)
	v := verdict{want: want}
	v.Unrepairable = slices.Concat(flaws(hidden, notHeld), flaws(changed, changedSince))
	switch {
	case len(changed) > 0, len(hidden) > 0 && s.Kind == plan.Secret:
		// A Secret's keys belong together, as a certificate does with its key.
		v.want = now
	case replaced && !schema.Equal(s.schema, want, now):
		v.want, v.Warnings = s.reborn(want), s.notRestored(lost)
	default:
		v.Warnings = s.notRestored(lost)
	}
	return v
}

// deletionBefore returns the object that the creation at an index replaced.
func (s *story) deletionBefore(index int) plan.Body {
	for s.writes[index].Before == nil {
		index--
	}
	return s.writes[index].Before
}

// knownSecrets finds the values of stand-ins in the parts of the live object
// that provably have not changed since the repair.
func (s *story) knownSecrets(live *plan.Live) map[string]any {
	known := map[string]any{}
	after := plan.NewLive(s.last().After)
	if s.last().Outcome != journal.Done || after.GetUID() != live.GetUID() {
		return known
	}
	sameVersion := s.last().Version == live.GetResourceVersion()
	sameSpec := after.GetGeneration() != 0 && after.GetGeneration() == live.GetGeneration()
	eachStandIn(nil, after.Object, live.Object, func(path fieldpath.Path, standIn string, value any) {
		if sameVersion || sameSpec && path[0].Field != "metadata" && path[0].Field != "status" {
			known[standIn] = value
		}
	})
	return known
}

// splitBookkeeping sets apart the annotations in which tools note what they
// deployed, or the server counts. One that cannot be restored is no reason to leave an object.
func (s *story) splitBookkeeping(paths []fieldpath.Path) (others, bookkeeping []fieldpath.Path) {
	counter := kinds.Of(s.Kind).Counter
	for _, path := range paths {
		if kinds.IsRecord(path) || counter != "" && path.String() == fieldpath.Fields("metadata", "annotations", counter).String() {
			bookkeeping = append(bookkeeping, path)
		} else {
			others = append(others, path)
		}
	}
	return others, bookkeeping
}

func flaws(paths []fieldpath.Path, reason string) []plan.Unrepairable {
	var found []plan.Unrepairable
	for _, path := range sortedPaths(paths) {
		found = append(found, plan.Unrepairable{Path: path, Reason: reason})
	}
	return found
}

func (s *story) notRestored(paths []fieldpath.Path) []report.Warning {
	if len(paths) == 0 {
		return nil
	}
	return []report.Warning{{
		ID: "NotRestored", Message: s.String() + " does not get back " + strings.Join(sortedPaths(paths), ", ") + ", which the journal masks",
	}}
}

// deletion wants a created object gone, if it is still as the repair made it.
func (s *story) deletion(obstacle func(*plan.Live) string) plan.Object {
	object := s.object()
	object.Intent = plan.Absent
	object.Hold = func(live *plan.Live) plan.Hold {
		if reason := s.changeSinceCreation(live); reason != "" {
			return plan.Refusal(reason + ", and is left as it is")
		}
		return plan.Refusal(obstacle(live))
	}
	return object
}

func (s *story) changeSinceCreation(live *plan.Live) string {
	last := s.last()
	answered := last.Outcome == journal.Done
	hidden, _ := s.splitBookkeeping(standInsOf(s.essence(last.Sent)))
	switch {
	case last.Sent == nil || answered && plan.NewLive(last.After).GetUID() != live.GetUID():
		return "it is another object than the one that the repair created"
	case !holds(s.schema, live.Object, s.essence(last.Sent)) && !holds(s.schema, live.Object, s.essence(last.After)):
		return "it has changed since the repair created it"
	case len(hidden) > 0 && len(s.knownSecrets(live)) == 0 && (answered || len(owners.Read(s.Kind, live.ManagedFields).All()) != 1):
		return "it has been written to since the repair created it, perhaps in its secret values"
	default:
		return ""
	}
}

// cameToMention reports whether the repair made the object refer to one of the names.
func (s *story) cameToMention(names map[string]bool) bool {
	return len(names) > 0 && mentions(s.last().After, names) > mentions(s.Before, names)
}

func mentions(value any, names map[string]bool) (count int) {
	switch value := value.(type) {
	case plan.Body:
		for _, field := range value {
			count += mentions(field, names)
		}
	case []any:
		for _, item := range value {
			count += mentions(item, names)
		}
	case string:
		if names[value] {
			return 1
		}
	}
	return count
}
