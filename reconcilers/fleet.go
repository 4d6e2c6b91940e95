// Package reconcilers checks and repairs a fleet of hosted clusters, by running
// the reconcilers of KKP, Hive and Cluster API, or plain manifests, from outside.
//
// Open a fleet, then Check, Repair, Render or Watch it. The outcome types are
// in package report.
package reconcilers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/rescue"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Fleet is a selection of clusters and the connections to them. It is safe
// for concurrent use.
type Fleet struct {
	options Options
	// home is the first context, which holds the Leases.
	home      Context
	engine    *engine.Engine
	entries   []fleet.Entry
	selection fleet.Selection
	// finders is empty if the entries themselves are the only clusters.
	finders []plan.Finder
	// withEntries makes the entries clusters beside those that the finders find.
	withEntries bool
	wanted      atomic.Pointer[wanted]
	// namespaces holds the default namespace of each context.
	namespaces map[string]string
	roster     fleet.Roster
	// ahead holds what was read ahead, until a check takes it.
	ahead atomic.Pointer[read.Session]
	// undone holds the writes that Options.Undo takes back, by member, and lost the clusters that are no members.
	undone map[string][]*journal.Write
	lost   []report.Note
}

// Open discovers the clusters that the contexts lead to, and selects among
// them. Its errors are fit to show to users. The fleet must be closed.
func Open(ctx context.Context, contexts []Context, options Options) (_ *Fleet, err error) {
	if len(contexts) == 0 {
		return nil, errors.New("there is no kubeconfig context to start from")
	}
	if err := options.complete(); err != nil {
		return nil, err
	}
	f := &Fleet{options: options, home: contexts[0]}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	if f.selection, err = fleet.NewSelection(options.Names, options.Selector); err != nil {
		return nil, err
	}
	if f.engine, err = newEngine(options); err != nil {
		return nil, err
	}
	limits := kube.Limits{Requests: options.ServerConcurrency, Connect: options.ConnectTimeout}
	for _, entry := range contexts {
		pool, err := kube.NewPool(entry.Config, limits)
		if err != nil {
			return nil, fmt.Errorf("context %s: %w", entry.Name, err)
		}
		f.entries = append(f.entries, fleet.Entry{Name: entry.Name, Namespace: cmp.Or(entry.Project, entry.Namespace, "default"), Pool: pool})
	}
	if err := f.openWanted(ctx, contexts); err != nil {
		return nil, err
	}
	if err := f.chooseReconcilers(); err != nil {
		return nil, err
	}
	if options.HandMade {
		f.addHandMade()
	}
	if err := f.checkKinds(); err != nil {
		return nil, err
	}

	survey := f.survey(ctx)
	f.roster.Replace(survey)
	if err := survey.Err(f.entries, f.finders); err != nil {
		return nil, err
	}
	if options.Undo != nil {
		f.aimUndo(survey)
		return f, nil
	}
	f.selection = survey.Pin(f.selection)
	if err := survey.Select(f.selection); err != nil {
		if len(options.Only) > 0 && len(options.Names) == 0 {
			err = fmt.Errorf("%w, among those that --only applies to", err)
		}
		return nil, err
	}
	if err := f.checkOnly(survey); err != nil {
		return nil, err
	}
	return f, nil
}

// Close ends all connections.
func (f *Fleet) Close() {
	f.roster.Replace(nil)
	for _, entry := range f.entries {
		entry.Pool.Close()
	}
}

// Clusters lists the selected clusters, sorted by name.
func (f *Fleet) Clusters() []report.ClusterInfo {
	members := f.roster.Current().Members
	infos := make([]report.ClusterInfo, len(members))
	for i := range members {
		infos[i] = members[i].Info
	}
	return infos
}

// Status is what concerns no single cluster, such as a seed that could not be listed.
func (f *Fleet) Status() report.FleetStatus {
	return f.roster.Current().Status()
}

func (f *Fleet) survey(ctx context.Context) *fleet.Survey {
	if len(f.finders) == 0 {
		return fleet.Contexts(f.entries)
	}
	ctx, cancel := context.WithTimeout(ctx, f.options.Timeout)
	defer cancel()
	survey := fleet.Discover(ctx, f.entries, f.finders)
	// Hand-made objects can be looked for in a context that is no hub, too.
	if f.withEntries || f.options.HandMade && !f.options.selectsClusters() && len(f.records()) == 0 && survey.IsEmpty() {
		survey.AddContexts(f.entries)
	}
	return survey
}

// complete fills in the defaults, and refuses options that make no sense.
func (o *Options) complete() error {
	switch {
	case o.Timeout < 0 || o.ConnectTimeout < 0:
		return errors.New("a timeout cannot be negative")
	case o.Concurrency < 0 || o.ServerConcurrency < 0:
		return errors.New("a concurrency cannot be negative")
	case o.givesManifests() && len(o.Only) > 0:
		return errors.New("manifests run in place of the built-in reconcilers, so --only has nothing to pick from")
	case len(o.From) > 0 && len(o.Only) > 0:
		return errors.New("--from runs in place of the built-in reconcilers, so --only has nothing to pick from")
	case o.Manifests != nil && o.Manifests.Namespace != "" && o.Manifests.DefaultNamespace != "":
		return errors.New("--default-namespace cannot be used with --namespace, which is a default already")
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, DefaultConnectTimeout)
	o.Concurrency = cmp.Or(o.Concurrency, DefaultConcurrency)
	o.ServerConcurrency = cmp.Or(o.ServerConcurrency, DefaultServerConcurrency)
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return nil
}

func newEngine(options Options) (*engine.Engine, error) {
	e := &engine.Engine{
		Judge: judge.Judge{
			Roles:        owners.Roles{People: options.InteractiveManagers},
			AllAdditions: options.Strict,
			Prune:        options.Prune,
			Recreate:     options.Recreate,
		},
		Rescue:        &rescue.Store{Dir: options.RescueDir, Warn: options.Warn},
		IncludePaused: options.IncludePaused,
		ShowSecrets:   options.ShowSecrets,
		Timeout:       options.Timeout,
		Parallelism:   options.ServerConcurrency,
		Now:           options.Now,
	}
	for _, text := range options.Objects {
		objects, err := filter.ParseObjects(text)
		if err != nil {
			return nil, fmt.Errorf("--object: %w", err)
		}
		e.Objects = append(e.Objects, objects)
	}
	for _, text := range options.Ignore {
		rule, err := filter.ParseIgnore(text)
		if err != nil {
			return nil, fmt.Errorf("--ignore: %w", err)
		}
		e.Judge.Ignore = append(e.Judge.Ignore, rule)
	}
	return e, nil
}
