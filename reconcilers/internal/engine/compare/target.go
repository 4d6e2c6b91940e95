// Package compare decides what drift is, without a server.
//
// It builds the target: the live object, less what should go, plus what is
// wanted. An object has drifted when its target differs from it.
package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Body is an object as decoded JSON.
type Body = map[string]any

// Rules say what becomes of the fields on which live and wanted disagree.
type Rules struct {
	Schema *schema.Node
	Facts  *kinds.Facts
	Owners *owners.Record
	// Whole covers the parts in which any extra goes.
	Whole fieldpath.Set
	// Ignore covers the parts that stay as they are live.
	Ignore fieldpath.Set
	// Ours is the manager whose fields go once they are no longer wanted.
	Ours string
	// Additions says whose additions to the body go.
	Additions Additions
	// Had, if set, reports whether an earlier manifest had a field. It then goes whoever owns it.
	Had func(path fieldpath.Path) bool
	// Custom is set for a custom resource.
	Custom bool
	// MissesNulls makes it drift by itself that a custom resource lacks a wanted null.
	// Another deployer's record may have nulls that its merge patch never stored.
	MissesNulls bool
	// DeferTo lists the managers whose values stay, but for the parts that Firm covers.
	DeferTo []string
	Firm    fieldpath.Set
	// Authored is set if a person wrote the wanted body. An empty list then differs
	// from none unless the schema says otherwise, and what others rightly did stays.
	Authored bool
	// Recorded is set if the wanted body is from a record. A controller may then fill any blank.
	Recorded bool
	// Exact makes what is wanted the target, whatever the other rules say.
	Exact bool
	// Bare keeps nothing that is not wanted or ignored, not even defaults and allocated values.
	Bare bool
	// Foreign, if set, is told of each field that another manager set and that stays.
	Foreign func(path fieldpath.Path, value any)
	// OnSpared, if set, is told of each value that stays by an exception.
	OnSpared func(Spared)
}

// Target returns live as a repair would leave it, and whether that differs.
// want must be normalised. Neither is changed, and the target shares their parts.
func Target(live, want Body, rules Rules) (target Body, changed bool) {
	if rules.Exact {
		return exactly(rules.Schema, live, want)
	}
	w := walk{Rules: rules, live: live, want: want, path: make(fieldpath.Path, 0, 16)}
	w.Facts = cmp.Or(w.Facts, kinds.Of(plan.Kind{}))
	root := place{node: rules.Schema, wholes: rules.Whole, ignores: rules.Ignore, whole: rules.Whole.Matched()}
	target, changed = w.mergeMap(root, live, rules.Schema.Complete(want))
	if w.Custom && w.Authored && (changed || w.MissesNulls) {
		complete, added := w.addNulls(root, target, want)
		target, changed = plan.MapAt(complete), changed || added
	}
	if changed && w.Authored && w.Facts.Updated != nil {
		target = w.Facts.Updated(live, want, target)
	}
	return target, changed
}

// A walk descends live and wanted together.
type walk struct {
	Rules
	live, want Body
	// path leads to the value at hand.
	path fieldpath.Path
}

// A place is what holds at one value.
type place struct {
	node            *schema.Node
	wholes, ignores fieldpath.Set
	// whole is set where any extra goes, but for what sharing allows.
	whole   bool
	sharing sharing
}

func (p place) ignored() bool { return p.ignores.Matched() }

func (p place) mentions(want Body, name string) bool {
	value := want[name]
	return value != nil && !p.node.IsPlaceholder(name, value)
}

// isBlank reports whether value is what the server makes of a wanted null in a map of scalars.
func (p place) isBlank(want Body, name string, value any) bool {
	wanted, listed := want[name]
	return listed && wanted == nil && p.node != nil && !p.node.IsStruct() && p.node.Item().IsZero(value)
}

// enter descends one step; leave undoes it.
func (w *walk) enter(from place, step fieldpath.Step) place {
	w.path = append(w.path, step)
	to := place{node: from.node.Item(), wholes: from.wholes.Step(step), ignores: from.ignores.Step(step)}
	if !step.IsItem {
		to.node = from.node.Field(step.Field)
	}
	to.whole, to.sharing = from.whole || to.wholes.Matched(), from.sharing
	return to
}

func (w *walk) leave() { w.path = w.path[:len(w.path)-1] }

func (w *walk) inMetadata() bool { return len(w.path) > 0 && w.path[0].Field == "metadata" }

func (w *walk) merge(at place, live, want any) (any, bool) {
	if at.ignored() {
		return live, false
	}
	switch want := want.(type) {
	case Body:
		if live, ok := live.(Body); ok {
			if at.node.IsAtomic() {
				at = w.enterPiece(at, false)
			}
			return w.mergeMap(at, live, at.node.Complete(want))
		}
	case []any:
		if live, ok := live.([]any); ok {
			return w.mergeList(at, live, want)
		}
	}
	if schema.Equal(at.node, live, want) || w.deferred() || w.isRespelt(live, want) {
		return live, false
	}
	return WithoutNulls(want), true
}

// An edit is a map that is copied when it is first changed.
type edit struct {
	Body
	changed bool
}

// set removes the field if value is nil.
func (e *edit) set(name string, value any) {
	if !e.changed {
		e.Body, e.changed = maps.Clone(e.Body), true
	}
	if value == nil {
		delete(e.Body, name)
	} else {
		e.Body[name] = value
	}
}

func (w *walk) mergeMap(at place, live, want Body) (Body, bool) {
	target := edit{Body: live}
	var filled []string
	for name, wanted := range want {
		if w.isFilled(at, name, live[name], wanted) {
			filled = append(filled, name)
			continue
		}
		if !at.mentions(want, name) {
			continue
		}
		if value, changed := w.mergeField(at, name, live, wanted); changed {
			target.set(name, value)
		}
	}
	withWanted := target.Body
	if target.changed {
		withWanted = maps.Clone(withWanted)
	}
	for name, value := range live {
		if value == nil && w.dropsNull(at, want, name) {
			target.set(name, nil)
		}
		if at.mentions(want, name) || value == nil || w.isRecord(name) || slices.Contains(filled, name) {
			continue
		}
		below := w.enter(at, fieldpath.Field(name))
		switch {
		case below.ignored(), at.isBlank(want, name, value):
		case at.node.Excludes(want, name) && !w.deferred():
			target.set(name, nil)
			restoreDisplaced(at, &target, want, name)
		case w.Bare && len(below.ignores) == 0:
			target.set(name, nil)
		case at.node.Implies(name, value, live) || target.changed && at.node.IsDefault(name, value, withWanted):
		default:
			if rest, changed := w.prune(below, value); changed {
				target.set(name, rest)
			}
		}
		w.leave()
	}
	if target.changed {
		dropDependents(at, &target, live, want)
		dropStaleDefaults(at, &target, live, want)
	}
	return target.Body, target.changed
}

// mergeField returns nil if the field should go.
func (w *walk) mergeField(parent place, name string, live Body, wanted any) (any, bool) {
	at := w.enter(parent, fieldpath.Field(name))
	defer w.leave()
	value := live[name]
	_, isMap := wanted.(Body)
	switch dropped := parent.node.Drops(name, wanted); {
	case at.ignored():
		return value, false
	case value == nil:
		items, isList := wanted.([]any)
		if dropped || !w.Authored && isList && len(items) == 0 || w.deferred() || w.isOmitted(at, wanted) {
			return nil, false
		}
		if w.Authored && len(at.ignores) > 0 {
			wanted = at.withoutIgnoredEntries(wanted)
		}
		return WithoutNulls(wanted), wanted != nil
	case dropped && !isMap && parent.node.Implies(name, value, live):
		// A zero that the server does not store asks for the default.
		return value, false
	default:
		return w.merge(at, value, wanted)
	}
}

// withoutIgnoredEntries is for a wanted map or keyed list that is absent. Its ignored entries stay
// absent, as they would if another entry were left. It returns nil if there are no others.
func (p place) withoutIgnoredEntries(wanted any) any {
	var rest any
	if fields, _ := wanted.(Body); len(fields) > 0 && !p.node.IsStruct() {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(name string, _ any) bool { return p.ignores.Step(fieldpath.Field(name)).Matched() })
		rest = fields
	} else if items, _ := wanted.([]any); len(items) > 0 && mergesByItem(p.node) {
		i := -1
		rest = slices.DeleteFunc(slices.Clone(items), func(item any) bool { i++; return p.ignoresItem(i, item) })
	} else {
		return wanted
	}
	if schema.IsEmpty(rest) {
		return nil
	}
	return rest
}

// restoreDisplaced puts back the wanted field whose place an intruder had taken,
// even if its absence alone would be deferred to. Half a repair is invalid.
func restoreDisplaced(at place, target *edit, want Body, intruder string) {
	for name, wanted := range want {
		if target.Body[name] == nil && at.node.Excludes(Body{name: wanted}, intruder) && !at.ignores.Step(fieldpath.Field(name)).Matched() {
			target.set(name, WithoutNulls(wanted))
		}
	}
}

// dropStaleDefaults removes the defaults that were derived from fields that
// have now changed. Left in, serviceAccount would bring serviceAccountName back.
func dropStaleDefaults(at place, target *edit, live, want Body) {
	for name, value := range live {
		if want[name] == nil && at.node.IsDefault(name, value, live) && !at.node.IsDefault(name, value, target.Body) &&
			!at.ignores.Step(fieldpath.Field(name)).Matched() {
			target.set(name, nil)
		}
	}
}

// isRecord reports whether a field of the map at hand is one in which the server, kubectl or we keep books.
func (w *walk) isRecord(name string) bool {
	switch {
	case len(w.path) == 0:
		return name == "status" && len(w.Whole.Step(fieldpath.Field(name))) == 0
	case !w.inMetadata():
		return false
	case len(w.path) == 1:
		return slices.Contains(serverMetadata, name)
	default:
		return name == kinds.LastApplied || name == kinds.Footprint
	}
}

// deferred reports whether the value at hand was written by a manager that knows better.
func (w *walk) deferred() bool {
	if len(w.DeferTo) == 0 || w.Firm.Covers(w.path) {
		return false
	}
	writers := w.Owners.Writers(w.path)
	if len(writers) == 0 {
		// Nobody is on record for a removal, so it may be that manager's.
		writers = w.Owners.All()
	}
	return slices.ContainsFunc(writers, func(m *owners.Manager) bool { return slices.Contains(w.DeferTo, m.Name) })
}
