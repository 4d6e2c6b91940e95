package engine

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A ruleIndex holds a pass's rules by the objects that they name.
type ruleIndex struct {
	ignores filter.Index[filter.Ignore]
	// accepted has the expired entries too, and inForce those that the judge goes by.
	accepted, inForce filter.Index[filter.Acceptance]
}

func indexRules(j judge.Judge, accepted filter.Acceptances) ruleIndex {
	return ruleIndex{filter.NewIndex(j.Ignore), filter.NewIndex(accepted), filter.NewIndex(j.Accepted)}
}

// judgeOf returns the pass's judge with only the rules that may be for one object.
func (p *pass) judgeOf(ref plan.Ref) judge.Judge {
	j := p.Judge
	j.Ignore, j.Accepted = p.rules.ignores.For(ref), p.rules.inForce.For(ref)
	return j
}

// acceptedFor returns the accepted entries that may be for one object, in force or not.
func (p *pass) acceptedFor(ref plan.Ref) filter.Acceptances { return p.rules.accepted.For(ref) }

// noteIgnores tells of the objects that a rule has taken out of the report, and
// of the rules that name no manifest. Those are no error, since one list of
// rules may serve several applications. It returns the number of those objects.
func (p *pass) noteIgnores(n *notes, runs []*reconcilerRun) (count int) {
	rules := p.Judge.Ignore
	if len(rules) == 0 {
		return 0
	}
	// author is the first reconciler that has manifests.
	var author string
	used, ignored := make([]bool, len(rules)), make([][]*desired, len(rules))
	for o := range allObjects(runs) {
		if author == "" && o.Policy.IsAuthored() {
			author = o.run.reconciler.Name()
		}
		applying := slices.DeleteFunc(p.rules.ignores.Positions(o.Ref), func(i int) bool { return !rules[i].AppliesTo(o.Object) })
		for _, i := range applying {
			used[i] = true
		}
		if first := slices.IndexFunc(applying, func(i int) bool { return rules[i].IsWhole() }); first >= 0 {
			ignored[applying[first]] = append(ignored[applying[first]], o)
		}
	}
	for i, left := range ignored {
		switch count += len(left); {
		case len(left) > 0:
			n.warn(left[0].run.reconciler.Name(), []report.Warning{{ID: "Ignored", Level: report.LevelInfo, Message: describeIgnored(&rules[i], left)}})
		case author != "" && !used[i]:
			n.warn(author, []report.Warning{{ID: "IgnoreUnused", Level: report.LevelInfo, Message: rules[i].String() + " matches no object"}})
		}
	}
	return count
}

func describeIgnored(rule *filter.Ignore, ignored []*desired) string {
	text := fmt.Sprintf("%s leaves out %s", rule, ignored[0].Ref)
	if len(ignored) > 1 {
		text += fmt.Sprintf(" and %d more", len(ignored)-1)
	}
	if rule.Reason != "" {
		text += ": " + rule.Reason
	}
	return text
}
