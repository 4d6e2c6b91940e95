package judge

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/footprint"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Comparison is what a wanted and a live object come to under some rules.
type Comparison struct {
	Rules compare.Rules
	// Want is the desired body as the server would store it.
	Want plan.Body
	// Target is the live object as a repair would send it; nil if it is absent.
	Target plan.Body
	// Differs is set unless the target is the live object.
	Differs bool
	// Spared lists the values that stay by an exception for what others rightly did.
	Spared []compare.Spared
	// Carried covers the fields whose live values a re-created object must get too.
	Carried fieldpath.Set

	unrepairable []Unrepairable
	// isScaledUnseen is set if a person may have raised a count of replicas that the source leaves open.
	isScaledUnseen bool
}

// Compare works out an object's target. The decision has no state or action.
func (j Judge) Compare(c Case) Decision {
	live := c.LiveBody()
	result := Comparison{Want: compare.Normalize(c.Object, c.Given, live), Carried: j.Ignore.Paths(c.Object), Differs: true}
	var err error
	if result.Rules, err = j.rules(c, result.Want, result.Carried); err != nil {
		return Failed(c, err)
	}
	leftovers := findLeftovers(c, &result.Rules)
	mayStoreNulls := compare.MayStoreNulls(c.Object, result.Want)
	isCustom := result.Rules.Schema == schema.Generic() && c.Intent == plan.Own
	switch {
	case live == nil && !mayStoreNulls:
		return Decision{Case: c, Comparison: result}
	case live == nil && c.CustomSchema == nil:
		return Decision{Case: c, Need: NeedCustomSchema}
	case live == nil:
		result.Want = compare.WithStoredNulls(c.CustomSchema, result.Want)
		return Decision{Case: c, Comparison: result}
	case isCustom && c.CustomSchema == nil:
		// A body that is exactly as desired is in sync under any schema.
		exact := result.Rules
		exact.Whole = slices.Concat(exact.Whole, wholeBody(live))
		if result.aim(live, exact); result.Differs {
			return Decision{Case: c, Need: NeedCustomSchema}
		}
		return Decision{Case: c, Comparison: result}
	case isCustom:
		if result.Rules.Schema = c.CustomSchema; mayStoreNulls {
			result.Want = compare.WithStoredNulls(c.CustomSchema, withoutLostNulls(c, result))
		}
	}
	var need Need
	if result.aim(live, result.Rules); leftovers.needsRevisions() {
		need = NeedRevisions
	} else if result.Differs && c.Policy.IsAuthored() {
		result, need = j.allowForAutoscaler(c, allowForVariables(c, j.allowForGrowth(c, result)))
	}
	if need == 0 {
		result, need = raiseUnseenZero(c, result)
	}
	if need == 0 {
		result, need = noteUnseenCount(c, result)
	}
	return Decision{Case: c, Comparison: result, Need: need}
}

// withoutLostNulls spares an object the nulls that its deployer was given too and
// did not store, as `kubectl apply` never does. A footprint shows that we may have.
func withoutLostNulls(c Case, result Comparison) plan.Body {
	if c.Live.Text("metadata", "annotations", kinds.Footprint) != "" {
		return result.Want
	}
	applied := lastApplied(c, result.Rules.Owners, result.Rules.Additions.Roles, result.Want)
	return plan.MapAt(compare.WithoutLostNulls(result.Want, applied, c.Live.Object))
}

// aim works out the target under some rules.
func (c *Comparison) aim(live plan.Body, rules compare.Rules) {
	var spared []compare.Spared
	rules.OnSpared = func(value compare.Spared) { spared = append(spared, value) }
	c.Target, c.Differs = compare.Target(live, c.Want, rules)
	c.Spared = spared
}

func (j Judge) rules(c Case, want plan.Body, ignored fieldpath.Set) (compare.Rules, error) {
	authored := c.Policy.IsAuthored()
	builtin := kinds.Schema(c.Kind.APIVersion, c.Kind.Name)
	rules := compare.Rules{
		Schema:      cmp.Or(builtin, schema.Generic()),
		Custom:      builtin == nil,
		MissesNulls: c.Policy.IsFromFiles(),
		Facts:       kinds.Of(c.Kind),
		Additions: compare.Additions{
			Roles: j.Roles, Sensitive: j.Sensitive,
			People: c.Policy.CountsAdditions() || authored && j.AllAdditions, Everyone: authored && j.AllAdditions,
		},
		DeferTo:  c.DeferTo,
		Authored: authored,
		Recorded: c.Provenance != nil,
		Exact:    c.Policy.IsExact(),
	}
	if c.Intent == plan.Own {
		rules.Ours = c.Manager
	}
	var generated []plan.Path
	if c.Live != nil {
		rules.Owners = owners.Read(c.Kind, c.Live.ManagedFields)
		if c.Policy.IsFromFiles() {
			rules.Had = pastOf(c, rules, want).Had
		}
		if authored && rules.Facts.Generated != nil {
			generated = rules.Facts.Generated(plan.MapAt(c.Live.Object, "spec"), plan.MapAt(want, "spec"))
		}
		if label := deployers.OverriddenByHelm(c.Live, want); label != "" && rules.Owners.MarkHolder(j.Roles) != nil {
			generated = append(generated, label)
		}
	}
	var errs [3]error
	rules.Whole, errs[0] = fieldpath.NewSet(c.Whole)
	rules.Firm, errs[1] = fieldpath.NewSet(c.Firm)
	rules.Ignore, errs[2] = fieldpath.NewSet(c.Initial, generated)
	rules.Ignore = slices.Concat(rules.Ignore, ignored)
	return rules, errors.Join(errs[:]...)
}

func pastOf(c Case, rules compare.Rules, want plan.Body) *footprint.Past {
	record, roles := rules.Owners, rules.Additions.Roles
	return &footprint.Past{Manager: c.Manager, Kind: c.Kind, Live: c.Live, Applied: func() plan.Body { return lastApplied(c, record, roles, want) }}
}

// wholeBody covers all but an object's metadata and status.
func wholeBody(live plan.Body) fieldpath.Set {
	var set fieldpath.Set
	for name := range live {
		if name != "metadata" && name != "status" {
			set = append(set, fieldpath.FieldPattern(name))
		}
	}
	return set
}

// Contradiction takes two reconcilers' comparisons of one object, and names a field
// that they want differently. redundant is set if the first leaves nothing for the second to do.
func Contradiction(first, second Decision) (field fieldpath.Path, redundant bool) {
	afterSecond, changed := compare.Target(first.Outcome(), second.Want, second.Rules)
	if !changed {
		return nil, true
	}
	undone, changed := compare.Target(afterSecond, first.Want, first.Rules)
	if !changed {
		return nil, false
	}
	if differences := compare.Diff(first.Rules.Schema, nil, afterSecond, undone); len(differences) > 0 {
		field = differences[0].Path
	}
	return field, false
}
