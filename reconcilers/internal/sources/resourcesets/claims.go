package resourcesets

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A verdict is what follows for the objects of one source.
type verdict int

const (
	// enforced objects are checked and repaired.
	enforced verdict = iota
	// created objects must exist, whatever they hold.
	created
	// expected objects were applied once. Whoever came next may have changed or
	// removed them, and restoring one could downgrade a running network.
	expected
	// pending and held objects are left alone: they are yet to be delivered, or their set is paused.
	pending
	held
	// unknown is for a source that no longer says what was delivered.
	unknown
)

// A claim is one source's word on one object.
type claim struct {
	objects.Placed
	set     *set
	from    *source
	verdict verdict
	// masked is set if any source of the object is a Secret.
	masked bool
}

func (c claim) reconciles() bool { return c.set.Spec.Strategy == reconcile }
func (c claim) isSecret() bool   { return c.from.ref.Kind == plan.Secret }
func (c claim) waits() bool      { return c.verdict == pending || c.verdict == held }

// objects returns the plan with what the picked sets have delivered.
func (p *pass) objects(ctx context.Context) (all plan.Plan, _ error) {
	rivals, err := p.place(ctx)
	if err != nil {
		return all, err
	}
	var placed []objects.Placed
	var mayBeGone []claim
	winners := map[*objects.Object]claim{}
	for _, claims := range rivals {
		if !slices.ContainsFunc(claims, func(c claim) bool { return p.picks(c.set) }) {
			continue
		}
		// The live object may hold the values of a claim that loses.
		secret := slices.ContainsFunc(claims, claim.isSecret)
		winner, overlap := decide(claims)
		all.Warnings = append(all.Warnings, overlap...)
		if winner == nil {
			continue
		}
		if winner.masked = secret; winner.verdict == expected {
			mayBeGone = append(mayBeGone, *winner)
		}
		if winner.verdict != expected || winner.Unserved == nil {
			placed, winners[winner.Object] = append(placed, winner.Placed), *winner
		}
	}
	all.Stages = objects.Stages(placed, func(placed objects.Placed) plan.Object { return winners[placed.Object].wanted() })
	all.Advice = func() []report.Warning { return p.missing(ctx, mayBeGone) }
	return all, nil
}

// place gives each claim its place on the cluster, and groups them by object.
func (p *pass) place(ctx context.Context) (rivals [][]claim, _ error) {
	all := make([]*objects.Object, len(p.claims))
	for i, c := range p.claims {
		all[i] = c.Object
	}
	target := p.read.On(plan.User)
	placed, err := objects.Place(ctx, target, all, "")
	if err != nil {
		return nil, err
	}
	index := map[objects.Identity]int{}
	for i, c := range p.claims {
		c.Placed = placed[i]
		if c.verdict == expected && c.Unserved != nil && c.Unserved.Instead != "" {
			// Only its existence counts, which any version tells.
			if c.Ref.Kind, err = target.Kind(ctx, c.Unserved.Instead, c.Kind); err != nil {
				return nil, err
			}
			if c.Unserved = nil; !c.Ref.Kind.Namespaced {
				c.Ref.Namespace = ""
			}
		}
		if c.Ref.Kind.Namespaced && c.Ref.Namespace == "" {
			if c.verdict != held {
				p.fail(c.set, fmt.Errorf("%s: %s has no namespace, and Cluster API gives it none", c.File, c.Ref))
			}
			continue
		}
		id := objects.Identify(c.Ref)
		if _, known := index[id]; !known {
			index[id], rivals = len(rivals), append(rivals, nil)
		}
		rivals[index[id]] = append(rivals[index[id]], c)
	}
	return rivals, nil
}

// decide picks the claim on an object that counts. It is nil if the object is left alone.
func decide(claims []claim) (*claim, []report.Warning) {
	if !slices.ContainsFunc(claims, claim.reconciles) {
		return decideOnce(claims), nil
	}
	claims = slices.DeleteFunc(claims, func(c claim) bool { return !c.reconciles() })
	if slices.ContainsFunc(claims, claim.waits) {
		return nil, nil
	}
	// Within a set the last claim counts. Among sets none does.
	slices.Reverse(claims)
	claims = slices.CompactFunc(claims, sameSet)
	for _, other := range claims[1:] {
		if !reflect.DeepEqual(other.Body, claims[0].Body) {
			return nil, []report.Warning{{
				ID:      "SetsOverlap",
				Message: fmt.Sprintf("%s is not checked: %s and %s disagree on it, and neither outranks the other", other.Ref, other.set, claims[0].set),
			}}
		}
	}
	return &claims[0], nil
}

// decideOnce is decide among sets that apply once.
func decideOnce(claims []claim) *claim {
	// Within a set the first claim counts. Among sets, one that Cluster API still retries does.
	claims = slices.CompactFunc(claims, sameSet)
	i := slices.IndexFunc(claims, func(c claim) bool { return c.verdict == created })
	switch {
	case slices.ContainsFunc(claims, claim.waits):
		return nil
	case i >= 0:
		return &claims[i]
	default:
		return &claims[0]
	}
}

func sameSet(a, b claim) bool { return a.set == b.set }

func (c claim) wanted() plan.Object {
	object := c.Wanted(plan.Record)
	object.Source, object.Deployer = sourceOf(c.set), plan.Deployer{Manager: deployer}
	switch {
	case c.Unserved != nil:
	case c.verdict == enforced:
		object.Want = objects.MergePatched(object, c.Body)
	default:
		object.Intent = plan.Create
	}
	if c.verdict == expected {
		object.Skip = func(live *plan.Live) bool { return live == nil }
	}
	if c.masked {
		object.Masked = everyValue(c.Body)
	}
	return object
}

// missing warns of the objects that were applied once and are gone. The engine
// has read them by now, watches them, and reports any failure to read one.
func (p *pass) missing(ctx context.Context, claims []claim) (warnings []report.Warning) {
	for _, c := range claims {
		gone := c.Unserved != nil && c.Unserved.Cause == nil
		if c.Unserved == nil {
			live, err := p.read.Get(plan.Guessing(ctx), c.Ref)
			gone = live == nil && (err == nil || errors.Is(err, plan.ErrNoAPI))
		}
		if gone {
			warnings = append(warnings, report.Warning{
				ID: "AppliedOnceMissing", Message: fmt.Sprintf("%s does not exist, and is not created: %s applies it only once", c.Ref, c.set),
			})
		}
	}
	return warnings
}
