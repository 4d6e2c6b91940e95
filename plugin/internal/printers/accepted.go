package printers

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func ignoring(i report.IgnoredChange) string {
	if i.Reason == "" {
		return "ignored by " + i.Rule
	}
	return "ignored by " + i.Rule + ": " + i.Reason
}

// excused shows the fields of an object that differ and are no drift.
func (p *page) excused(o *report.Object) {
	show := func(change report.Change, why string) {
		p.change(&report.Object{Audited: o.Audited}, change)
		p.message(detailIndent+"  ", why)
	}
	for i, accepted := range o.Accepted {
		if i == maxChanges && !p.Wide {
			p.more(detailIndent, len(o.Accepted)-i, "more accepted field")
			break
		}
		show(accepted.Change, accepted.Terms())
	}
	if p.Wide {
		for _, ignored := range o.Ignored {
			show(ignored.Change, ignoring(ignored))
		}
	}
}

// acceptedLines has one line for each accepted field, without its values.
func acceptedLines(o *report.Object) []string {
	var lines []string
	for _, accepted := range o.Accepted {
		lines = append(lines, accepted.Field()+" is "+accepted.Terms())
	}
	return lines
}
