package inputs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A source whose selector is mistyped, or whose label is missing, drops out of every
// cluster's manifests without a word. Its objects would then look unwanted.

// selectiveSources lists the config file's sources that run, and that are not for every cluster.
func (in *Inputs) selectiveSources() []config.Source {
	if in.Options.overridesSources() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(in.config.Sources), func(s config.Source) bool { return s.Clusters.Empty() })
}

// knownClusters gives the labels of all clusters that were found, selected or not. Where contexts are
// the clusters, it adds the kubeconfig's other contexts.
func (in *Inputs) knownClusters(survey *fleet.Survey) []labels.Set {
	known := slices.Clip(survey.Found)
	if slices.ContainsFunc(survey.Members, func(m fleet.Member) bool { return m.Cluster.System == report.SystemContext }) {
		for _, name := range in.Options.KnownContexts {
			_, given := in.config.Contexts.Describe(name)
			known = append(known, fleet.LabelsOf(&plan.Cluster{System: report.SystemContext, Labels: given}))
		}
	}
	return known
}

// checkSelectors refuses a label that no known cluster has, and sources that leave nothing to check.
func (in *Inputs) checkSelectors(survey *fleet.Survey) error {
	selective := in.selectiveSources()
	// The clusters of a seed that is down may have any labels, and a hub that has none yet may get some.
	if len(selective) == 0 || !survey.Complete() || len(survey.Found) == 0 {
		return nil
	}
	known := in.knownClusters(survey)
	var errs []error
	isUsed := len(selective) < len(in.config.Sources)
	for _, s := range selective {
		requirements, _ := s.Clusters.Requirements()
		for _, r := range requirements {
			if !slices.ContainsFunc(known, func(set labels.Set) bool { return set.Has(r.Key()) }) {
				errs = append(errs, fmt.Errorf("%s: clusters: no known cluster has the label %q; a kubeconfig context gets labels under the key contexts", s.Position, r.Key()))
			}
		}
		isUsed = isUsed || slices.ContainsFunc(survey.Members, func(m fleet.Member) bool { return s.Clusters.Matches(labels.Set(m.Info.Labels)) })
	}
	if len(errs) == 0 && !isUsed {
		return fmt.Errorf("%s: no source's selector matches any of the selected clusters, so there is nothing to check", in.Options.Config)
	}
	return errors.Join(errs...)
}

// A surveyedHold is what holdOnPruning found for one survey.
type surveyedHold struct {
	survey *fleet.Survey
	hold   plan.Hold
}

// holdOnPruning holds deletions while a source's selector matches no known cluster.
func (in *Inputs) holdOnPruning() plan.Hold {
	survey := in.surroundings.Roster.Current()
	// Each cluster of a fleet asks, and the answer takes a look at all of them.
	if last := in.pruning.Load(); last != nil && last.survey == survey {
		return last.hold
	}
	found := &surveyedHold{survey: survey}
	for _, s := range in.selectiveSources() {
		if !slices.ContainsFunc(in.knownClusters(survey), func(set labels.Set) bool { return s.Clusters.Matches(set) }) {
			found.hold = plan.Hold{
				Reason:  report.ReasonNoMatch,
				Message: fmt.Sprintf("nothing is pruned while the selector %q at %s matches no known cluster; correct it, or remove that source", s.Clusters, s.Position),
			}
		}
	}
	in.pruning.Store(found)
	return found.hold
}

// guardPruning keeps some reconcilers from deleting anything, if that is called for.
func (in *Inputs) guardPruning(reconcilers []plan.Reconciler) []plan.Reconciler {
	if !in.Options.Prune {
		return reconcilers
	}
	if hold := in.holdOnPruning(); hold.Holds() {
		for i := range reconcilers {
			reconcilers[i] = withoutPruning{reconcilers[i], hold}
		}
	}
	return reconcilers
}

// withoutPruning holds each deletion of a reconciler.
type withoutPruning struct {
	plan.Reconciler
	hold plan.Hold
}

func (r withoutPruning) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	plans, err := r.Reconciler.Plans(ctx, cluster, read)
	// A reconciler may give the same plans to many clusters, so each level is copied.
	plans = slices.Clone(plans)
	for i := range plans {
		plans[i].Stages = slices.Clone(plans[i].Stages)
		for j := range plans[i].Stages {
			objects := slices.Clone(plans[i].Stages[j].Objects)
			plans[i].Stages[j].Objects = objects
			for k := range objects {
				if objects[k].Intent == plan.Absent {
					objects[k].Hold = func(*plan.Live) plan.Hold { return r.hold }
				}
			}
		}
	}
	return plans, err
}
