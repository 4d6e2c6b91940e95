package inputs

import (
	"fmt"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// StrayEntries names the accepted entries that are for no known cluster, which no cluster's pass would name.
func (in *Inputs) StrayEntries(survey *fleet.Survey) (warnings []report.Warning) {
	accepted := in.Engine.Judge.Accepted
	// Of the clusters that a selection has dropped, only contexts are still known by name.
	knowsAll := survey.Complete() && (len(survey.Found) <= len(survey.Members) || in.selectsContexts())
	if len(accepted) == 0 || in.Options.WholeClusters || !knowsAll {
		return nil
	}
	var names []string
	for i := range survey.Members {
		names = append(names, survey.Members[i].Names()...)
	}
	for _, context := range in.Options.KnownContexts {
		short, _ := in.config.Contexts.Describe(context)
		names = append(names, context, short)
	}
	used := map[*config.Accepted]bool{}
	for _, a := range accepted.On(names...) {
		used[a.Entry] = true
	}
	for _, a := range accepted {
		if used[a.Entry] {
			continue
		}
		warnings = append(warnings, report.Warning{
			ID: report.WarningAcceptedUnused, Level: report.LevelInfo,
			Message: fmt.Sprintf("%s matches nothing: no known cluster is named %s", a, strings.Join(a.Entry.Clusters, " or ")),
		})
	}
	return warnings
}
