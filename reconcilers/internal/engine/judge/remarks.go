package judge

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Remarks tells of what stays although a person did it.
func (d Decision) Remarks() []report.Warning {
	remarks := d.untracked()
	var added, filled []string
	for _, spared := range d.Spared {
		switch {
		case spared.Writer == nil || !d.Rules.Additions.Roles.ByHand(spared.Writer):
		case spared.Why == compare.Harmless:
			added = append(added, spared.Path.String()+" (by "+spared.Writer.Name+")")
		case spared.Why == compare.Filled:
			filled = append(filled, spared.Path.String()+" (by "+spared.Writer.Name+")")
		}
	}
	remark := func(id, text string, fields []string) {
		if slices.Sort(fields); len(fields) > 0 {
			message := d.String() + text + strings.Join(slices.Compact(fields), ", ")
			remarks = append(remarks, report.Warning{ID: id, Level: report.LevelInfo, Message: message})
		}
	}
	remark("AddedByHand", " keeps what a person added to its metadata: ", added)
	remark("FilledByHand", " keeps what a person put in place of a blank: ", filled)
	return remarks
}
