package undo

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// changedSince is why a field, and so its object, is not restored.
const changedSince = "it has changed since the repair, so the object is left as it is"

// A history is all that one repair did to one object. It embeds the first write.
type history struct {
	*journal.Write
	writes []*journal.Write
	schema *schema.Node
}

func (h *history) isCreation() bool     { return h.Before == nil }
func (h *history) last() *journal.Write { return h.writes[len(h.writes)-1] }

// deleted returns the deletion that explains why the object is absent; nil if the repair did not leave it so.
func (h *history) deleted() *journal.Write {
	for _, w := range slices.Backward(h.writes) {
		if w.Sent == nil {
			return w
		}
		if w.Outcome == journal.Done {
			break
		}
	}
	return nil
}

func (h *history) object() plan.Object {
	object := plan.Object{Ref: h.Ref, Status: h.Status, Policy: plan.Exact}
	if !h.Status {
		// Who owns a status decides nothing, and its subresource cannot change that.
		object.FormerOwners = h.ManagedFields
	}
	for _, w := range h.writes {
		object.Masked = append(object.Masked, w.Secret...)
	}
	return object
}

// essence is the part of an object that an undo compares and writes.
func (h *history) essence(object plan.Body) plan.Body {
	body := compare.WithoutServerFields(object, h.Status)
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
func (h *history) restoration() plan.Object {
	object := h.object()
	object.Effect = h.Effect
	object.Want = func(live *plan.Live, mint plan.Minter) (plan.Body, error) {
		v := h.judge(live)
		if mint.Real && v.refusal != "" {
			return nil, errors.New(v.refusal)
		}
		return v.want, nil
	}
	object.Hold = func(live *plan.Live) plan.Hold { return plan.Refusal(h.judge(live).refusal) }
	object.Audit = func(live *plan.Live) plan.Audit { return h.judge(live).Audit }
	if holdsData := kinds.Of(h.Kind).Recreation.HoldsData; h.deleted() != nil && holdsData != nil && holdsData(plan.NewLive(h.Before)) {
		object.Effect = "puts back the object, but not the data that went with it"
	}
	return object
}

func (h *history) judge(live *plan.Live) verdict {
	if live == nil {
		return h.putBack()
	}
	unchanged := func(audit plan.Audit, path, reason string) verdict {
		audit.Unrepairable = []plan.Unrepairable{{Path: path, Reason: reason}}
		return verdict{want: h.essence(live.Object), Audit: audit}
	}
	isDeleted, isSame := h.last().Sent == nil, h.isSameObject(live)
	switch {
	case isDeleted && isSame && live.GetDeletionTimestamp() != nil:
		return unchanged(plan.Audit{}, ".metadata.deletionTimestamp", "its deletion has begun, and cannot be stopped; undo again once it is gone")
	case isDeleted && !isSame:
		former := h.putBack()
		if former.refusal != "" || !holds(h.schema, live.Object, former.want) {
			return unchanged(former.Audit, ".metadata.uid", "another object has taken its name since the repair deleted it, and is left as it is")
		}
		return verdict{want: h.essence(live.Object), Audit: former.Audit}
	}
	v := h.revert(live)
	// An undo that re-created the object has left a new one that needs nothing more.
	if isRestored := len(v.Unrepairable) == 0 && schema.Equal(h.schema, v.want, h.essence(live.Object)); !isSame && !isRestored {
		return unchanged(plan.Audit{}, ".metadata.uid", "another object has taken its name since the repair, and is left as it is")
	}
	return v
}

// isSameObject reports whether the repair's last write was to this object, and not to an earlier one of its name.
func (h *history) isSameObject(live *plan.Live) bool {
	written := h.last().Before
	if written == nil && h.last().Outcome != journal.Done {
		// The UID of a creation comes with its answer.
		return true
	} else if written == nil {
		written = h.last().After
	}
	return journal.IsUID(plan.NewLive(written).GetUID(), live.GetUID())
}

// putBack wants an absent object as the repair found it.
func (h *history) putBack() verdict {
	var r reversal
	body, deletion := h.essence(h.Before), h.deleted()
	if deletion != nil {
		// Only the deletion has the whole object.
		body = h.takeBack(&r, h.writes[:slices.Index(h.writes, deletion)], "", h.essence(deletion.Before))
	}
	body = h.reborn(body)
	v := verdict{want: plan.MapAt(journal.MapStandIns(body, func(string) any { return report.Masked }))}
	hidden, lost := h.splitBookkeeping(slices.Concat(standInsOf(body), r.hidden))
	for _, path := range lost {
		delete(plan.MapAt(v.want, "metadata", "annotations"), path[2].Field)
	}
	hidden = slices.DeleteFunc(hidden, func(path fieldpath.Path) bool {
		if !kinds.IsSecretChecksum(path) {
			return false
		}
		// It only restarts Pods when a Secret changes, so the object is of use without it.
		lost = append(lost, path)
		delete(mapAt(v.want, path[:len(path)-1]), path[len(path)-1].Field)
		return true
	})
	v.Warnings = h.notRestored(lost)
	if deletion == nil {
		v.refusal = "it has been deleted since the repair, and is left so"
	} else if len(hidden) > 0 {
		v.refusal = "it cannot be put back, since the journal keeps no secret values of a deleted object and so lacks " + strings.Join(sortedPaths(hidden), ", ")
	}
	return v
}

func mapAt(body plan.Body, fields fieldpath.Path) plan.Body {
	for _, step := range fields {
		body = plan.MapAt(body, step.Field)
	}
	return body
}

// reborn returns a body that the server accepts for a new object.
func (h *history) reborn(body plan.Body) plan.Body {
	if strip := kinds.Of(h.Kind).Recreation.Reborn; strip != nil {
		body = runtime.DeepCopyJSON(body)
		strip(body)
	}
	return body
}

// takeBack returns an object without the effect of some writes. It takes the last one first.
func (h *history) takeBack(r *reversal, writes []*journal.Write, uid types.UID, object plan.Body) plan.Body {
	open := func(body plan.Body) any {
		return journal.MapStandIns(h.essence(body), func(standIn string) any {
			if value, ok := r.unsealed[standIn]; ok {
				return value
			}
			return standIn
		})
	}
	for i, w := range slices.Backward(writes) {
		before := w.Before
		if w.Sent == nil || before == nil && i == 0 {
			continue
		} else if before == nil {
			// A deletion and a creation together change the object as an update does.
			before, r.replaced = h.deletionBefore(i), true
		}
		if uid != "" {
			values, err := w.Unseal(uid, object)
			maps.Copy(r.unsealed, values)
			r.sealErr = cmp.Or(r.sealErr, err)
		}
		forms := []any{open(before), open(w.Sent), open(w.After)}
		if w.ChangesOnly {
			forms = journal.Complete(kinds.Schema(h.Kind.APIVersion, h.Kind.Name), object, forms)
		}
		change := states{before: forms[0], sent: forms[1], after: forms[2], live: object}
		if w.Outcome != journal.Done {
			change.after = asStored(h.schema, change.sent, object)
		}
		object = plan.MapAt(r.revert(h.schema, nil, change))
	}
	return object
}

// revert takes the writes back from an existing object.
func (h *history) revert(live *plan.Live) verdict {
	r := reversal{unsealed: h.knownSecrets(live)}
	now := h.essence(live.Object)
	want := h.takeBack(&r, h.writes, live.GetUID(), now)
	if h.Status && want["status"] == nil && now["status"] != nil {
		// A status that is not mentioned would stay.
		want = maps.Clone(want)
		want["status"] = plan.Body{}
	}

	changed, _ := h.splitBookkeeping(r.changed)
	hidden, lost := h.splitBookkeeping(r.hidden)
	v := verdict{want: want}
	notRestorable := "it cannot be restored: " + cmp.Or(r.sealErr, journal.ErrNotSealed).Error()
	v.Unrepairable = slices.Concat(unrepairable(hidden, notRestorable), unrepairable(changed, changedSince))
	// A Secret's keys belong together, as a certificate does with its key.
	needsHidden := h.Kind == plan.Secret || errors.Is(r.sealErr, journal.ErrSecretChanged)
	switch {
	case len(changed) > 0, len(hidden) > 0 && needsHidden:
		v.want = now
	case r.replaced && !schema.Equal(h.schema, want, now):
		v.want, v.Warnings = h.reborn(want), h.notRestored(lost)
	default:
		v.Warnings = h.notRestored(lost)
	}
	return v
}

// deletionBefore returns the object that the creation at an index replaced.
func (h *history) deletionBefore(index int) plan.Body {
	for h.writes[index].Before == nil {
		index--
	}
	return h.writes[index].Before
}

// knownSecrets finds the values of stand-ins in the parts of the live object
// that provably have not changed since the repair.
func (h *history) knownSecrets(live *plan.Live) map[string]any {
	known := map[string]any{}
	sameVersion, sameSpec := h.sameState(live)
	eachStandIn(nil, h.last().After, live.Object, func(path fieldpath.Path, standIn string, value any) {
		if sameVersion || sameSpec && path[0].Field != "metadata" && path[0].Field != "status" {
			known[standIn] = value
		}
	})
	return known
}

// sameState reports whether the live object has the resourceVersion, and the generation, that the last write left.
func (h *history) sameState(live *plan.Live) (sameVersion, sameSpec bool) {
	if h.last().Outcome != journal.Done || h.last().After == nil || !h.isSameObject(live) {
		return false, false
	}
	generation := plan.NewLive(h.last().After).GetGeneration()
	return h.last().Version == live.GetResourceVersion(), generation != 0 && generation == live.GetGeneration()
}

// splitBookkeeping sets apart the annotations in which tools note what they
// deployed, or the server counts. One that cannot be restored is no reason to leave an object.
func (h *history) splitBookkeeping(paths []fieldpath.Path) (others, bookkeeping []fieldpath.Path) {
	counter := kinds.Of(h.Kind).Counter
	for _, path := range paths {
		if kinds.IsRecord(path) || counter != "" && path.String() == fieldpath.Fields("metadata", "annotations", counter).String() {
			bookkeeping = append(bookkeeping, path)
		} else {
			others = append(others, path)
		}
	}
	return others, bookkeeping
}

func unrepairable(paths []fieldpath.Path, reason string) []plan.Unrepairable {
	var found []plan.Unrepairable
	for _, path := range sortedPaths(paths) {
		found = append(found, plan.Unrepairable{Path: path, Reason: reason})
	}
	return found
}

func (h *history) notRestored(paths []fieldpath.Path) []report.Warning {
	if len(paths) == 0 {
		return nil
	}
	return []report.Warning{{
		ID: "NotRestored", Message: h.String() + " does not get back " + strings.Join(sortedPaths(paths), ", ") + ", which the journal masks",
	}}
}
