package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/argocd"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Discovery says where a run's clusters are looked for.
type Discovery struct {
	// Finders is empty if the contexts themselves are the only clusters.
	Finders []plan.Finder
	// WithContexts makes the contexts clusters beside those that the finders find.
	WithContexts bool
	// orContexts does so only if no system is installed.
	orContexts bool
	timeout    time.Duration
}

// Survey finds the clusters that some contexts lead to.
func (d Discovery) Survey(ctx context.Context, entries []fleet.Entry) *fleet.Survey {
	if len(d.Finders) == 0 {
		return fleet.Contexts(entries)
	}
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	survey := fleet.Discover(ctx, entries, d.Finders)
	if d.WithContexts || d.orContexts && survey.IsEmpty() {
		survey.AddContexts(entries)
	}
	return survey
}

// Discovery looks for those of the picked systems that the run has a use for.
func (in *Inputs) Discovery() (Discovery, error) {
	o := in.Options
	if o.Undo != nil {
		return in.discoveryToUndo(repairs.Undoable(o.Undo))
	}
	if err := o.checkSystems(); err != nil {
		return Discovery{}, err
	}
	if in.selectsContexts() {
		return Discovery{}, nil
	}
	d, err := in.discover(func(s system) bool {
		byDefault := len(o.Systems) == 0 && !s.optIn
		return (byDefault || slices.Contains(o.Systems, string(s.name))) && in.hasUseFor(s)
	})
	// Hand-made objects can be looked for in a context that is no hub, too.
	d.WithContexts, d.orContexts = in.isAboutContexts(), o.HandMade && !o.selectsClusters() && len(in.records) == 0
	if err != nil || len(d.Finders) > 0 || len(o.Systems) == 0 {
		return d, err
	}
	switch {
	case len(o.Only) > 0:
		return d, fmt.Errorf("--only %s applies to none of --systems %s", strings.Join(o.Only, ","), strings.Join(o.Systems, ","))
	case in.records.keptOnHubs():
		return d, fmt.Errorf("--from %s applies to none of --systems %s", strings.Join(o.From, ","), strings.Join(o.Systems, ","))
	default:
		// What was meant for a fleet must not go to its management cluster.
		return d, errors.New("--systems says where clusters are found, but none is selected: add --all, -l or names, or leave it out to use the context itself")
	}
}

func (in *Inputs) hasUseFor(s system) bool {
	o := in.Options
	onlyHubRecords := len(o.Names) == 0 && in.files == nil && in.records.keptOnHubs()
	if in.hasSources() && (onlyHubRecords || !o.selectsClusters()) {
		return in.records.keptOn(s.name)
	}
	// A cluster that was asked for by name is found, even if nothing picked applies to it.
	return len(o.Names) > 0 || len(o.Only) == 0 || slices.ContainsFunc(s.reconcilers, in.isPicked)
}

// discoveryToUndo looks for the systems that a past repair's clusters belong to.
func (in *Inputs) discoveryToUndo(record *journal.Record) (Discovery, error) {
	if len(record.Writes) == 0 {
		return Discovery{}, fmt.Errorf("repair %s changed nothing, so there is nothing to undo", record.ID)
	}
	clusters := record.Clusters()
	has := func(name report.System) bool {
		return slices.ContainsFunc(clusters, func(c journal.Cluster) bool { return c.System == name })
	}
	d, err := in.discover(func(s system) bool { return has(s.name) })
	d.WithContexts = has(report.SystemContext)
	return d, err
}

func (in *Inputs) discover(sought func(system) bool) (Discovery, error) {
	d := Discovery{timeout: in.Options.Timeout}
	for _, s := range systems {
		if !sought(s) {
			continue
		}
		finder, err := s.finder(in.Options)
		if err != nil {
			return d, err
		}
		d.Finders = append(d.Finders, finder)
	}
	return d, nil
}

func (o *Options) checkSystems() error {
	for _, name := range o.Only {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("--only: there is no reconciler %q; there are %s", name, strings.Join(Names(), ", "))
		}
	}
	for _, name := range o.Systems {
		if !slices.Contains(Systems(), name) {
			return fmt.Errorf("--systems: there is no system %q; there are %s", name, strings.Join(Systems(), ", "))
		}
	}
	readsApplications := slices.ContainsFunc(o.From, func(from string) bool { return from == allSources || strings.HasPrefix(from, argocd.Name) })
	if o.ArgoCD.Namespace != "" && !readsApplications && !slices.Contains(o.Systems, string(report.SystemArgoCD)) {
		return errors.New("--argocd-namespace needs --systems argocd")
	}
	return nil
}

// Select keeps the members of a first survey that the options pick, and returns the selection for later ones.
func (in *Inputs) Select(survey *fleet.Survey, selection fleet.Selection) (fleet.Selection, error) {
	selection = survey.Pin(selection)
	err := survey.Select(selection)
	if err == nil {
		err = cmp.Or(in.checkOnly(survey), in.checkSelectors(survey))
	} else if len(in.Options.Only) > 0 && len(in.Options.Names) == 0 {
		err = fmt.Errorf("%w, among those that --only applies to", err)
	}
	return selection, err
}

// checkOnly keeps a run that would check nothing from passing for one in sync.
func (in *Inputs) checkOnly(survey *fleet.Survey) error {
	applies := func(m fleet.Member) bool {
		return slices.ContainsFunc(m.Cluster.Reconcilers, func(r plan.Reconciler) bool { return slices.Contains(in.Options.Only, r.Name()) })
	}
	if len(in.Options.Only) == 0 || len(survey.Members) == 0 || slices.ContainsFunc(survey.Members, applies) {
		return nil
	}
	return fmt.Errorf("--only %s applies to none of the selected clusters", strings.Join(in.Options.Only, ","))
}
