// Package reconcilers finds and repairs drift in a cluster or a fleet, from outside.
// What is desired comes from files, from the clusters' own records, or from the
// reconcilers of KKP, Hive and Cluster API.
//
// Open a fleet, then Check, Repair, Render or Watch it. The outcome types are
// in package report.
//
// For the builds of Flux's Kustomizations, the running program is started again as
// a child process, which this package takes over before main is called.
package reconcilers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/undo"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Fleet is a selection of clusters and the connections to them. It is safe
// for concurrent use.
type Fleet struct {
	options Options
	inputs  inputs.Latest
	// home is the first context, which holds the Leases.
	home      Context
	entries   []fleet.Entry
	discovery inputs.Discovery
	selection fleet.Selection
	roster    fleet.Roster
	ahead     read.Ahead
	// undone is empty unless Options.Undo is set.
	undone undo.Scope
}

// Open discovers the clusters that the contexts lead to, and selects among
// them. Its errors are fit to show to users. The fleet must be closed.
func Open(ctx context.Context, contexts []Context, options Options) (*Fleet, error) {
	if len(contexts) == 0 {
		return nil, errors.New("there is no kubeconfig context to start from")
	}
	f := &Fleet{home: contexts[0]}
	if err := f.open(ctx, contexts, options); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) open(ctx context.Context, contexts []Context, options Options) (err error) {
	if f.selection, err = fleet.NewSelection(options.Names, options.Selector); err != nil {
		return err
	}
	surroundings := inputs.Surroundings{Namespaces: map[string]string{}, Roster: &f.roster}
	for _, entry := range contexts {
		surroundings.Namespaces[entry.Name] = entry.Namespace
	}
	surroundings.ReadAhead = func(completed Options) func(string) {
		// An error comes again below.
		if f.connect(contexts, completed) != nil {
			return nil
		}
		return f.ahead.Start(ctx, f.entries[0].Pool)
	}
	in, err := inputs.Load(options, surroundings)
	if err != nil {
		return err
	}
	f.options = in.Options
	if f.discovery, err = in.Discovery(); err != nil {
		return err
	}
	if err := f.connect(contexts, f.options); err != nil {
		return err
	}
	for i, entry := range f.entries {
		f.entries[i] = in.Describe(entry)
	}

	survey := f.survey(ctx)
	f.roster.Replace(survey)
	in, toContexts, err := in.FallBack(survey)
	if err != nil {
		return err
	} else if toContexts {
		f.discovery, survey = inputs.Discovery{}, fleet.Contexts(f.entries)
		f.roster.Replace(survey)
	}
	f.options = in.Options
	f.inputs.Store(in)
	if err := survey.Err(f.entries, f.discovery.Finders); err != nil {
		return err
	}
	if past := options.Undo; past != nil {
		f.undone = undo.Narrow(survey, repairs.Undoable(past), len(contexts) == 1 && len(past.Contexts()) == 1)
		return nil
	}
	f.selection, err = in.Select(survey, f.selection)
	return err
}

// connect makes a pool for each context that has none yet.
func (f *Fleet) connect(contexts []Context, options Options) error {
	for _, entry := range contexts[len(f.entries):] {
		pool, err := kube.NewPool(entry.Config, kube.Limits{Requests: options.ServerConcurrency, Connect: options.ConnectTimeout})
		if err != nil {
			return fmt.Errorf("context %s: %w", entry.Name, err)
		}
		f.entries = append(f.entries, fleet.Entry{Name: entry.Name, Namespace: cmp.Or(entry.Project, entry.Namespace, "default"), Pool: pool})
	}
	return nil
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

// Sources names those that run in place of the built-in reconcilers: "manifests"
// for files, and those of Options.From or the config file.
func (f *Fleet) Sources() []string { return f.inputs.Load().Sources() }

func (f *Fleet) survey(ctx context.Context) *fleet.Survey { return f.discovery.Survey(ctx, f.entries) }

// record begins the record of a repair, which must be closed.
func (f *Fleet) record(origin, undoes string) *repairs.Recording {
	o := f.options
	search := journal.Search{KKPNamespace: o.KKP.Namespace, KKPWorkerName: o.KKP.WorkerName, ArgoCDNamespace: o.ArgoCD.Namespace}
	return repairs.Begin(o.Journal, journal.Header{Origin: origin, Undoes: undoes, Search: search}, o.Warn)
}

// pass runs the engine on one cluster, from the latest inputs. Its writes are a record of their own.
func (f *Fleet) pass(ctx context.Context, origin string, member *fleet.Member, request engine.Request) engine.Outcome {
	if request.Mode == engine.Repair {
		r := f.record(origin, "")
		defer r.Close()
		request.Hooks = r.Hooks(member)
	}
	return f.inputs.Load().Engine.Run(ctx, member.Destination, request)
}
