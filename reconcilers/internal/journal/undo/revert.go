package undo

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// states holds one value at four moments. Each is nil where the value is absent.
type states struct {
	// before, sent and after are those of the journal's write.
	before, sent, after any
	live                any
}

// A reversal takes writes back, and keeps what others have changed since.
type reversal struct {
	// changed lists the fields that the repair wrote and that have changed since.
	changed []fieldpath.Path
	// hidden lists the fields that stay because the journal lacks a secret value.
	hidden []fieldpath.Path
	// unsealed holds the secret values that are known, by their stand-ins, and sealErr says why others are not.
	unsealed map[string]any
	sealErr  error
	// replaced is set if a re-creation was taken back.
	replaced bool
}

// revert returns the live value with the write taken back, as far as it can be.
func (r *reversal) revert(node *schema.Node, path fieldpath.Path, s states) any {
	if schema.Equal(node, s.before, s.after) || schema.Equal(node, s.before, s.live) {
		return s.live
	}
	intact := schema.Equal(node, s.live, s.after)
	switch {
	case intact && !holdsStandIn(s.before):
		return s.before
	case !intact && schema.Equal(node, s.before, s.sent):
		// We did not ask for this change. The server made it beside ours, as it counts a DaemonSet's templates.
	case allAre[plan.Body](s) && !isWhole(node, path, s):
		return r.revertFields(node, path, s)
	case allAre[[]any](s) && mergesByItem(node):
		return r.revertItems(node, path, s)
	case intact || holdsStandIn(s.after):
		r.hidden = append(r.hidden, path)
	default:
		r.changed = append(r.changed, path)
	}
	return s.live
}

// allAre reports whether the value has one type whenever it is there.
func allAre[T any](s states) bool {
	return !slices.ContainsFunc([]any{s.before, s.after, s.live}, func(value any) bool {
		_, ok := value.(T)
		return value != nil && !ok
	})
}

// isWhole reports an item that came or went, or a struct that is gone. Half of
// one means nothing, whereas a map of labels is only the holder of its entries.
func isWhole(node *schema.Node, path fieldpath.Path, s states) bool {
	return s.live == nil && node.IsStruct() || (s.before == nil || s.after == nil || s.live == nil) && path[len(path)-1].IsItem
}

func (r *reversal) revertFields(node *schema.Node, path fieldpath.Path, s states) any {
	before, sent, after, live := plan.MapAt(s.before), plan.MapAt(s.sent), plan.MapAt(s.after), plan.MapAt(s.live)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	reverted := plan.Body{}
	maps.Copy(reverted, live)
	for _, name := range slices.Compact(names) {
		field := states{before[name], sent[name], after[name], live[name]}
		if value := r.revert(node.Field(name), path.With(fieldpath.Field(name)), field); value != nil {
			reverted[name] = value
		} else if live[name] != nil {
			delete(reverted, name)
		}
	}
	if len(reverted) == 0 && (s.before == nil || s.live == nil) {
		return nil
	}
	return reverted
}

func (r *reversal) revertItems(node *schema.Node, path fieldpath.Path, s states) any {
	before, sent, after, live := journal.Keyed(node, s.before), journal.Keyed(node, s.sent), journal.Keyed(node, s.after), journal.Keyed(node, s.live)
	var reverted []any
	for i, key := range restoredOrder(before, after, live) {
		item := states{before.Items[key], sent.Items[key], after.Items[key], live.Items[key]}
		named := item.live
		if named == nil {
			named = item.before
		}
		if value := r.revert(node.Item(), path.With(fieldpath.Item(i, named, node.Keys())), item); value != nil {
			reverted = append(reverted, value)
		}
	}
	if reverted == nil {
		return nil
	}
	return reverted
}

// restoredOrder lists the live items and those that were there before. It keeps
// the live order, unless the repair itself changed the order.
func restoredOrder(before, after, live journal.KeyedList) []journal.ItemKey {
	order := slices.Clone(live.Order)
	if !slices.Equal(before.SharedWith(after), after.SharedWith(before)) {
		former := before.SharedWith(live)
		for i, key := range order {
			if before.Has(key) {
				order[i], former = former[0], former[1:]
			}
		}
	}
	// An item that is gone comes back behind the one that it followed.
	followers, leader := map[journal.ItemKey][]journal.ItemKey{}, journal.ItemKey{}
	for _, key := range before.Order {
		if live.Has(key) {
			leader = key
		} else {
			followers[leader] = append(followers[leader], key)
		}
	}
	restored := followers[journal.ItemKey{}]
	for _, key := range order {
		restored = append(append(restored, key), followers[key]...)
	}
	return restored
}

// sortedPaths spells paths, each once.
func sortedPaths(paths []fieldpath.Path) []string {
	spelt := make([]string, len(paths))
	for i, path := range paths {
		spelt[i] = path.String()
	}
	slices.Sort(spelt)
	return slices.Compact(spelt)
}
