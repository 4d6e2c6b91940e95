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
	// Given is the wanted body as the reconciler gave it, and Want the same as the server would store it.
	Given, Want plan.Body
	// Target is the live object as a repair would send it; nil if it is absent.
	Target plan.Body
	// Differs is set unless the target is the live object.
	Differs bool
	// Spared lists the values that stay by an exception for what others rightly did.
	Spared []compare.Spared
	// Carried covers the fields whose live values a re-created object must get too.
	Carried fieldpath.Set

	flaws []Flaw
}

// Compare works out an object's target.
func (j Judge) Compare(c Case, mint plan.Minter) (Comparison, error) {
	want, err := c.Want(c.Live, mint)
	if err != nil {
		return Comparison{}, err
	}
	live := c.LiveBody()
	result := Comparison{Given: want, Want: compare.Normalize(c.Object, want, live), Carried: j.Ignore.Paths(c.Object), Differs: true}
	if result.Rules, err = j.rules(c, result.Want, result.Carried); err != nil {
		return result, err
	}
	if live == nil {
		if compare.MayStoreNulls(c.Object, result.Want) {
			// Without a schema all nulls are sent, and the server drops those that it does not store.
			node, _ := c.CustomSchema()
			result.Want = compare.WithStoredNulls(node, result.Want)
		}
		return result, nil
	}
	if result.Rules.Schema == schema.Generic() && c.Intent == plan.Own {
		// A body that is exactly as wanted is in sync under any schema.
		exact := result.Rules
		exact.Whole = slices.Concat(exact.Whole, wholeBody(live))
		if result.aim(live, exact); !result.Differs {
			return result, nil
		}
		if result.Rules.Schema, err = c.CustomSchema(); err != nil {
			return result, err
		}
		if compare.MayStoreNulls(c.Object, result.Want) {
			result.Want = compare.WithStoredNulls(result.Rules.Schema, withoutLostNulls(c, result))
		}
	}
	if result.aim(live, result.Rules); result.Differs && c.Policy.IsAuthored() {
		result = j.allowForAutoscaler(c, allowForVariables(c, j.allowForGrowth(c, result)))
	}
	return result, nil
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

// Contradiction names a field that two reconcilers cannot both have their way
// with. redundant is set if the first leaves nothing for the second to do.
func (j Judge) Contradiction(first, second Case) (field string, redundant bool) {
	if first.Intent == plan.Absent || second.Intent == plan.Absent {
		if first.Intent == second.Intent {
			return "", true
		}
		return "its existence", false
	}
	a, errA := j.Compare(first, plan.Minter{})
	b, errB := j.Compare(second, plan.Minter{})
	if errA != nil || errB != nil {
		return "", false
	}
	afterSecond, changed := compare.Target(Decision{Case: first, Comparison: a}.Outcome(), b.Want, b.Rules)
	if !changed {
		return "", true
	}
	undone, changed := compare.Target(afterSecond, a.Want, a.Rules)
	if !changed {
		return "", false
	}
	secrets := second.Mask(afterSecond, undone)
	if differences := compare.Diff(a.Rules.Schema, secrets.Paths(), afterSecond, undone); len(differences) > 0 {
		field = secrets.Path(differences[0].Path)
	}
	return field, false
}
