package filter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A target is the namespace and the name that a rule spells out. Each is empty if the rule has a glob there, or nothing.
type target struct{ namespace, name string }

func (r Ignore) target() target {
	literal := func(glob string) string {
		if isGlob(glob) || strings.Contains(glob, `\`) {
			return ""
		}
		return glob
	}
	return target{literal(r.namespace), cmp.Or(r.name, literal(r.nameGlob))}
}

// A Rule is an Ignore or an Acceptance.
type Rule interface{ target() target }

// An Index finds the few rules that may be for an object, since a config file may
// have one for each of thousands. Its zero value has no rules.
type Index[R Rule] struct {
	rules     []R
	positions map[target][]int
}

// NewIndex keeps the rules, which must not change afterwards.
func NewIndex[R Rule](rules []R) Index[R] {
	index := Index[R]{rules, map[target][]int{}}
	for i, rule := range rules {
		key := rule.target()
		index.positions[key] = append(index.positions[key], i)
	}
	return index
}

// Positions lists, in order, all rules but those that spell out another namespace or name.
func (x Index[R]) Positions(ref plan.Ref) []int {
	found := slices.Concat(
		x.positions[target{ref.Namespace, ref.Name}], x.positions[target{name: ref.Name}],
		x.positions[target{namespace: ref.Namespace}], x.positions[target{}],
	)
	slices.Sort(found)
	return slices.Compact(found)
}

// For returns the rules at those positions.
func (x Index[R]) For(ref plan.Ref) (rules []R) {
	for _, i := range x.Positions(ref) {
		rules = append(rules, x.rules[i])
	}
	return rules
}
