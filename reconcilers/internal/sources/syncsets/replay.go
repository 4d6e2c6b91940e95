package syncsets

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A sequence is all that a full pass of Hive does to one object.
type sequence struct {
	objects.Placed
	steps []step
}

// add leaves out a resource that changes nothing after the steps so far.
func (q *sequence) add(next step) {
	if last := q.lastResource(); last != nil && next.patch == nil && next.fault == nil {
		repeats := len(q.steps) == 1 && last.set.Behavior == next.set.Behavior && reflect.DeepEqual(last.object.Body, next.object.Body)
		if repeats || next.set.Behavior == createOnly {
			return
		}
	}
	q.steps = append(q.steps, next)
}

// lastResource is nil if all steps are patches.
func (q *sequence) lastResource() *step {
	for i := range slices.Backward(q.steps) {
		if q.steps[i].patch == nil {
			return &q.steps[i]
		}
	}
	return nil
}

// wanted returns what the sequence asks of its object.
func (q *sequence) wanted() plan.Object {
	object := plan.Object{Ref: q.Ref, Policy: plan.Overlay, Deployer: plan.Deployer{Manager: patchManager}}
	resource := q.lastResource()
	if resource != nil {
		object.Deployer.Manager = managers[resource.set.Behavior]
	}
	if i := slices.IndexFunc(q.steps, func(s step) bool { return s.fault != nil }); i >= 0 {
		object.Want = plan.Failed(q.steps[i].fault)
		return object
	}
	if len(q.steps) == 1 && resource != nil {
		if object.Want = objects.MergePatched(object, resource.object.Body); resource.set.Behavior == createOnly {
			object.Intent = plan.Create
		}
		return object
	}
	// What is wanted is then the whole object as Hive would leave it, so that a patch can remove a field too.
	object.Policy, object.Whole, object.Initial = plan.Patched, []plan.Path{".*"}, []plan.Path{".status"}
	object.Want, object.Audit = q.want, q.audit
	if resource == nil {
		object.Intent = plan.Amend
	}
	return object
}

// A state is an object between two steps. Its body is nil while it is absent.
type state struct{ body, lastApplied plan.Body }

func (q *sequence) replay(steps []step, at state) (_ state, err error) {
	for _, s := range steps {
		if at, err = q.take(s, at); err != nil {
			return at, fmt.Errorf("%s: %w", s, err)
		}
	}
	return at, nil
}

func (q *sequence) take(s step, at state) (_ state, err error) {
	if s.patch != nil {
		// Hive fails on a patch that precedes its object, and succeeds on the next pass.
		if at.body != nil {
			at.body, err = s.patch.applyTo(q.Ref.Kind, at.body)
		}
		return at, err
	}
	switch resource := q.asStored(s.object.Body); {
	case at.body == nil:
		at.body = resource
	case s.set.Behavior != createOnly:
		at.body, err = mergeResource(q.Ref.Kind, at.lastApplied, resource, at.body)
	}
	if s.set.Behavior == apply {
		at.lastApplied = q.asStored(s.object.Body)
	}
	return at, err
}

func (q *sequence) asStored(body plan.Body) plan.Body {
	return compare.Normalize(&plan.Object{Ref: q.Ref}, body, nil)
}

// isSame overlooks nulls, which a creation stores and a later merge patch drops.
func (q *sequence) isSame(a, b plan.Body) bool {
	return schema.Equal(nil, compare.WithoutNulls(q.asStored(a)), compare.WithoutNulls(q.asStored(b)))
}

// settle returns the object after a full pass, and whether another would leave it so.
func (q *sequence) settle(live plan.Body) (end state, settles bool, err error) {
	if end, err = q.replay(q.steps, state{body: live}); err != nil {
		return end, false, err
	}
	again, err := q.replay(q.steps, state{body: end.body})
	return end, err == nil && q.isSame(end.body, again.body), nil
}

func (q *sequence) want(live *plan.Live, _ plan.Minter) (plan.Body, error) {
	if live == nil {
		return q.creation(), nil
	}
	end, settles, err := q.settle(live.Object)
	if !settles || q.isSame(end.body, live.Object) {
		return live.Object, err
	}
	return end.body, nil
}

// creation returns the object to create. A step that fails on it is left for the
// next pass to take or report, since a patch may need the server's defaults.
func (q *sequence) creation() plan.Body {
	first := slices.IndexFunc(q.steps, func(s step) bool { return s.patch == nil })
	steps := q.steps
	if first > 0 {
		steps = slices.Concat(q.steps[first:first+1], q.steps)
	}
	var at state
	for _, s := range steps {
		if next, err := q.take(s, at); err == nil {
			at = next
		}
	}
	return at.body
}

func (q *sequence) audit(live *plan.Live) plan.Audit {
	end, settles, err := q.settle(live.Object)
	switch {
	case err != nil:
		return plan.Audit{}
	case settles:
		return plan.Audit{Warnings: q.overlap(end)}
	}
	return plan.Audit{Warnings: []report.Warning{{
		ID:      "PatchNotIdempotent",
		Message: fmt.Sprintf("%s is not checked: the patches of %s change it again on each of Hive's passes", q.Ref, names(q.sets())),
	}}}
}

// overlap warns if one of the sets, delivered by itself, would change what all
// of them leave. Hive delivers a set by itself whenever that one changes.
func (q *sequence) overlap(end state) []report.Warning {
	sets := q.sets()
	if len(sets) < 2 {
		return nil
	}
	for _, one := range sets {
		own := slices.DeleteFunc(slices.Clone(q.steps), func(s step) bool { return s.set != one })
		if alone, err := q.replay(own, end); err == nil && !q.isSame(alone.body, end.body) {
			return []report.Warning{{
				ID:      "SetsOverlap",
				Message: fmt.Sprintf("%s disagree on %s; a full pass of Hive lets the last win, but in between it is the one that changed last", names(sets), q.Ref),
			}}
		}
	}
	return nil
}

// overlapOfResources is the overlap that shows even while the object is absent.
func (q *sequence) overlapOfResources() []report.Warning {
	if len(q.steps) < 2 || slices.ContainsFunc(q.steps, func(s step) bool { return s.patch != nil || s.fault != nil }) {
		return nil
	}
	end, err := q.replay(q.steps, state{})
	if err != nil {
		return nil
	}
	return q.overlap(end)
}

func (q *sequence) sets() []*set {
	sets := make([]*set, len(q.steps))
	for i, s := range q.steps {
		sets[i] = s.set
	}
	return slices.Compact(sets)
}

// names lists some sets, with the kind only where it changes.
func names(sets []*set) string {
	texts := make([]string, len(sets))
	for i, s := range sets {
		if texts[i] = s.ref.String(); i > 0 && s.ref.Kind == sets[i-1].ref.Kind {
			texts[i] = s.source.Name
		}
	}
	if last := len(texts) - 1; last > 0 {
		return strings.Join(texts[:last], ", ") + " and " + texts[last]
	}
	return strings.Join(texts, "")
}
