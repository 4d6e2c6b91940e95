package undo

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// deletion wants a created object gone, if it is still as the repair made it.
func (h *history) deletion(obstacle func(*plan.Live) string) plan.Object {
	object := h.object()
	object.Intent = plan.Absent
	object.Hold = func(live *plan.Live) plan.Hold {
		if reason := h.changeSinceCreation(live); reason != "" {
			return plan.Refusal(reason + ", and is left as it is")
		}
		return plan.Refusal(obstacle(live))
	}
	return object
}

func (h *history) changeSinceCreation(live *plan.Live) string {
	last, writers := h.last(), owners.Read(h.Kind, live.ManagedFields)
	answered := last.Outcome == journal.Done
	// Without an answer, only our field manager shows that the object came from our request.
	isOurs := answered || last.Before != nil || slices.ContainsFunc(writers.All(), (*owners.Manager).IsOurs)
	if last.Sent == nil || !isOurs || !h.isSameObject(live) {
		return "it is another object than the one that the repair created"
	}
	// The creation has the whole object, and an update after it only what it changed.
	r := reversal{unsealed: h.knownSecrets(live)}
	created := h.takeBack(&r, h.writes, live.GetUID(), h.essence(live.Object))
	changed, _ := h.splitBookkeeping(slices.Concat(r.changed, r.hidden))
	hidden, _ := h.splitBookkeeping(standInsOf(h.essence(h.Sent)))
	isUntouched := h.isUnchanged(live) || !answered && len(writers.All()) == 1
	switch added := h.addedSince(created, writers); {
	case len(changed) > 0, !holds(h.schema, created, h.essence(h.Sent)) && !holds(h.schema, created, h.essence(h.After)):
		return "it has changed since the repair created it"
	case added != "":
		return added + " has been added since the repair created it"
	case len(hidden) > 0 && !isUntouched:
		return "it has been written to since the repair created it, perhaps in its secret values"
	default:
		return ""
	}
}

// addedSince names a part of the object whose only copy its deletion might destroy:
// a key of its data, whoever wrote that, or a field that a person added. It is empty if there is none.
func (h *history) addedSince(object plan.Body, writers *owners.Record) string {
	for _, difference := range compare.Diff(h.schema, nil, h.essence(h.After), object) {
		part := difference.Path[0].Field
		if difference.Live != nil || part == "metadata" {
			continue
		}
		if slices.Contains(kinds.Of(h.Kind).Recreation.DataMaps, part) {
			return "a key of ." + part
		}
		if writer := writers.LastWriter(difference.Path); writer != nil && (owners.Roles{}).ByHand(writer) {
			return "a field of ." + part + ", by " + writer.Name + ","
		}
	}
	return ""
}

// isUnchanged reports whether the object's version, or its generation, is still that of the last write.
func (h *history) isUnchanged(live *plan.Live) bool {
	sameVersion, sameSpec := h.sameState(live)
	return sameVersion || sameSpec
}

// cameToMention reports whether the repair made the object refer to one of the names.
func (h *history) cameToMention(names map[string]bool) bool {
	return len(names) > 0 && mentions(h.last().After, names) > mentions(h.Before, names)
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
