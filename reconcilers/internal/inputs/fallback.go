package inputs

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// mayFallBack reports whether the user has said nothing of what is desired, and Options.OrAll applies.
func (in *Inputs) mayFallBack() bool {
	o := in.Options
	isAboutAFleet := len(o.Systems) > 0 || o.selectsClusters() && !in.selectsContexts()
	return o.OrAll && !in.hasSources() && len(o.Only) == 0 && o.Undo == nil && !isAboutAFleet
}

// FallBack returns the inputs to go on with after a first survey. If that has found no fleet, they
// are those of --from all --hand-made, and the contexts themselves are to be the clusters.
func (in *Inputs) FallBack(survey *fleet.Survey) (next *Inputs, toContexts bool, err error) {
	if !in.mayFallBack() {
		return in, false, nil
	}
	isManaged := func(m fleet.Member) bool { return m.Cluster.System != report.SystemContext }
	onlyContexts := len(survey.Members) > 0 && !slices.ContainsFunc(survey.Members, isManaged)
	options := in.Options
	if options.OrAll = false; survey.FoundNoSystem(len(in.surroundings.Namespaces)) || onlyContexts {
		options.From, options.HandMade = []string{allSources}, true
	}
	// Loading again also checks the kinds that the user has named, which depend on the sources.
	next, err = Load(options, in.surroundings)
	return next, options.From != nil, err
}
