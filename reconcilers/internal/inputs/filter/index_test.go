package filter

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestAnIndexHidesNoRuleThatApplies(t *testing.T) {
	var rules Ignores
	for _, namespace := range []string{"", "prod", "test", "pro*", `pro\d`} {
		for _, name := range []string{"", "web", "db", "w?b", "[vw]eb", `w\eb`} {
			rules = append(rules, Ignore{Objects: Objects{kind: "*"}, namespace: namespace, nameGlob: name, label: namespace + "/" + name})
		}
		rules = append(rules, Ignore{Objects: Objects{kind: "*", name: "web"}, namespace: namespace, label: namespace + "/exactly web"})
	}
	index := NewIndex(rules)
	for _, ref := range []plan.Ref{
		plan.ConfigMap.On(plan.User, "prod", "web"), plan.ConfigMap.On(plan.User, "other", "db"), plan.ClusterRole.On(plan.User, "", "web"),
	} {
		applying := func(rules []Ignore) (labels []string) {
			for _, rule := range rules {
				if rule.AppliesTo(&plan.Object{Ref: ref, Policy: plan.Record}) {
					labels = append(labels, rule.label)
				}
			}
			return labels
		}
		if got, want := applying(index.For(ref)), applying(rules); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("%s gets %q, want %q", ref, got, want)
		}
	}
}

func TestAnObjectIsNotTriedAgainstTheRulesOfOthers(t *testing.T) {
	rules := make(Ignores, 10_000)
	for i := range rules {
		rules[i] = Ignore{namespace: fmt.Sprint("team-", i/100), nameGlob: fmt.Sprint("app-", i%100)}
	}
	if got := NewIndex(rules).Positions(plan.ConfigMap.On(plan.User, "team-12", "app-34")); !slices.Equal(got, []int{1234}) {
		t.Errorf("got the rules %v, want the object's own", got)
	}
}
