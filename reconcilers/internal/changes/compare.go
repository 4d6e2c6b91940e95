package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Source gives some sides of a comparison: the clusters of a fleet, or those of a snapshot file.
type Source struct {
	Fleet    *Fleet
	Snapshot string
}

// A gathering is what one source gave.
type gathering struct {
	sides    []*side
	errors   []report.Note
	warnings []report.Warning
}

// Compare puts clusters side by side. namespaces maps each FROM to the TO that it is paired with.
func Compare(ctx context.Context, sources []Source, options inputs.Options, namespaces map[string]string) (*report.Comparison, error) {
	options.WholeClusters = true
	in, err := inputs.Load(options, inputs.Surroundings{})
	if err == nil {
		err = checkKinds(in)
	}
	if err != nil {
		return nil, err
	}
	scope, gathered := scopeOf(options), newSecrets()
	for _, from := range slices.Sorted(maps.Keys(namespaces)) {
		if options.Namespace == from || options.Namespace == namespaces[from] {
			scope.Namespaces = []string{from, namespaces[from]}
		}
	}
	parts := make([]gathering, len(sources))
	// A damaged file is refused before any cluster is read.
	for i, source := range sources {
		if source.Fleet == nil {
			if parts[i], err = loadSides(in, source.Snapshot); err != nil {
				return nil, err
			}
		}
	}
	parallel.Each(len(sources), in.Options.Concurrency, func(i int) {
		if fleet := sources[i].Fleet; fleet != nil {
			parts[i] = fleet.readSides(ctx, scope, gathered)
		}
	})
	var all gathering
	for _, part := range parts {
		all = gathering{append(all.sides, part.sides...), append(all.errors, part.errors...), append(all.warnings, part.warnings...)}
	}
	if err := all.check(ctx); err != nil {
		return nil, err
	}
	for _, s := range all.sides {
		if err := s.checkPaths(s.Objects); err != nil {
			return nil, err
		}
	}
	if err := align(all.sides, scope, namespaces); err != nil {
		return nil, err
	}
	all.name()
	result := compareSides(all.sides, gathered)
	for _, s := range all.sides {
		result.Clusters = append(result.Clusters, report.ComparedCluster{Name: s.title, Snapshot: s.file, Time: s.Time})
		for _, note := range describeUnread("", s.Unread, in.Engine.Objects, s.Rules) {
			note.Source = s.title
			all.errors = append(all.errors, note)
		}
	}
	result.Errors, result.Warnings = all.errors, append(all.warnings, result.Warnings...)
	if result.Summary.Objects == 0 && len(result.Errors) == 0 {
		return nil, errors.New("the selection matches no object, so there is nothing to compare")
	}
	return result, nil
}

func (g gathering) check(ctx context.Context) error {
	if ctx.Err() != nil || len(g.sides) >= 2 {
		return ctx.Err()
	}
	errs := []error{fmt.Errorf("a comparison needs at least two clusters, and has %d", len(g.sides))}
	for _, note := range g.errors {
		errs = append(errs, errors.New(strings.TrimPrefix(note.Source+": "+note.Message, ": ")))
	}
	for _, warning := range g.warnings {
		errs = append(errs, errors.New(warning.Message))
	}
	return errors.Join(errs...)
}

// name tells apart the sides that have one title. One that stands for another namespace is named for that.
func (g gathering) name() {
	taken := map[string]int{}
	for _, s := range g.sides {
		taken[s.title]++
	}
	for _, s := range g.sides {
		if taken[s.title] > 1 && len(s.renamed) > 0 {
			s.title += "/" + strings.Join(slices.Sorted(maps.Keys(s.renamed)), ",")
		}
	}
	clear(taken)
	for _, s := range g.sides {
		if taken[s.title]++; taken[s.title] > 1 {
			s.title += fmt.Sprintf(" (%d)", taken[s.title])
		}
	}
}

func loadSides(in *inputs.Inputs, file string) (g gathering, _ error) {
	clusters, err := snapshot.Load(file)
	for _, cluster := range clusters {
		s := &side{Cluster: cluster, title: file, file: file}
		s.Rules = rulesOn(in, &plan.Cluster{Name: cluster.Name, Labels: cluster.Labels})
		if len(clusters) > 1 {
			s.title += ":" + cluster.Name
		}
		g.sides, g.warnings = append(g.sides, s), append(g.warnings, noteScope(s.title, cluster.Scope)...)
	}
	slices.SortStableFunc(g.sides, func(a, b *side) int { return strings.Compare(a.title, b.title) })
	return g, err
}

func (f Fleet) readSides(ctx context.Context, scope snapshot.Scope, gathered *secrets) (g gathering) {
	var read sync.Map // name to *side
	outcome := f.Sweep(ctx, func(ctx context.Context, to engine.Destination) report.Cluster {
		return f.Visit(ctx, to, func(ctx context.Context, view plan.View) error {
			live, err := readCluster(ctx, view, f.requestFor(to, scope, gathered))
			if err == nil {
				read.Store(to.Info.Name, &side{Cluster: live.Cluster, title: to.Info.Name, Rules: rulesOn(f.Inputs, to.Cluster)})
			}
			return err
		})
	})
	g.errors, g.warnings = outcome.Errors, outcome.Warnings
	for _, cluster := range outcome.Clusters {
		switch s, ok := read.Load(cluster.Name); {
		case ok:
			g.sides = append(g.sides, s.(*side))
		case len(cluster.Errors) > 0:
			g.errors = append(g.errors, report.Note{Source: cluster.Name, Reason: cluster.Errors[0].Reason, Message: cluster.Reason})
		default:
			g.warnings = append(g.warnings, report.Warning{ID: "Skipped", Level: report.LevelWarning, Message: cluster.Name + " is not compared: " + cluster.Reason})
		}
	}
	return g
}
