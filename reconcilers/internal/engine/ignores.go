package engine

import (
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// noteIgnores tells of the objects that a rule has taken out of the report, and
// of the rules that name no manifest. Those are no error, since one list of
// rules may serve several applications. It returns the number of those objects.
func (n *notes) noteIgnores(rules filter.Ignores, runs []*reconcilerRun) (count int) {
	for i := range rules {
		rule := &rules[i]
		// author is the first reconciler that has manifests.
		var author string
		var ignored []*desired
		used := false
		for o := range allObjects(runs) {
			if author == "" && o.Policy.IsAuthored() {
				author = o.run.reconciler.Name()
			}
			if used = used || rule.AppliesTo(o.Object); o.ignoredBy == rule {
				ignored = append(ignored, o)
			}
		}
		switch count += len(ignored); {
		case len(ignored) > 0:
			n.warn(ignored[0].run.reconciler.Name(), []report.Warning{{ID: "Ignored", Level: report.LevelInfo, Message: describeIgnored(rule, ignored)}})
		case author != "" && !used:
			n.warn(author, []report.Warning{{ID: "IgnoreUnused", Level: report.LevelInfo, Message: rule.String() + " matches no object"}})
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
