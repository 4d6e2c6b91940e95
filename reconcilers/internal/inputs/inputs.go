// Package inputs turns the options, the config file and the manifests into what a
// pass works from: which sources run on a cluster, under which rules and roles.
package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/rescue"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
)

// Inputs are what the options, the config file and the manifests said at one time.
// They never change, so a pass cannot mix new sources with old rules.
type Inputs struct {
	// Options have their defaults filled in.
	Options Options
	// Engine makes passes from these inputs.
	Engine *engine.Engine

	surroundings Surroundings
	// config is empty if no file is named.
	config *config.Config
	rules  []clusterRule
	// handMade scans the clusters for Options.HandMade.
	handMade *scan.Scanner

	files   []fileSource
	catalog *manifests.Catalog
	// overlays are the paths that existed for some cluster or other, whether they are read or not.
	overlays []string
	// from is the list of sources as it was given, and records what it picks.
	from    []string
	records recordSources
	// namespaces are those that the records are looked for in, where that is not all.
	namespaces []*recordName
	pruning    atomic.Pointer[surveyedHold]
}

// Surroundings are what the sources must know of the fleet that they run in.
type Surroundings struct {
	// Namespaces holds the default namespace of each context.
	Namespaces map[string]string
	Roster     *fleet.Roster
	// ReadAhead connects to the first context, and returns what to call with the name of each CRD in the manifests.
	ReadAhead func(Options) func(definition string)
}

// Load reads the config file, and the manifests that are the same for all
// clusters. Its errors are fit to show to users.
func Load(options Options, surroundings Surroundings) (*Inputs, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	m := cmp.Or(options.Manifests, &Manifests{})
	settings := manifests.Settings{Namespace: m.Namespace, ApplySet: m.ApplySet, Prune: options.Prune}
	// Otherwise it is not known yet whether the CRDs are for that context, or are left out.
	isPlain := len(surroundings.Namespaces) == 1 && len(options.Systems) == 0 && !options.selectsClusters() && len(options.Objects) == 0 && options.Config == ""
	if options.ReadAhead && options.Manifests != nil && isPlain {
		settings.OnDefinition = surroundings.ReadAhead(options)
	}
	catalog, err := manifests.NewCatalog(settings)
	if err != nil {
		return nil, err
	}
	in, err := load(options, surroundings, catalog)
	if err != nil {
		return nil, err
	}
	return in, in.checkKinds()
}

func load(options Options, surroundings Surroundings, catalog *manifests.Catalog) (in *Inputs, err error) {
	in = &Inputs{surroundings: surroundings, config: &config.Config{}, catalog: catalog}
	if options.Config != "" {
		if in.config, err = config.Load(options.Config, catalog.Locate); err != nil {
			return nil, err
		}
	}
	options.roles = owners.Roles{People: slices.Concat(options.InteractiveManagers, in.config.People), Deployers: in.config.Deployers, Controllers: in.config.Controllers}
	options.sensitive = in.config.SensitiveLabels
	in.Options, in.handMade = options, options.scanner(options.Namespace)
	if in.Engine, err = in.newEngine(); err != nil {
		return nil, err
	}
	if err := in.loadSources(); err != nil {
		return nil, err
	}
	in.noteNamespaces()
	return in, in.addRules(options)
}

func (in *Inputs) loadSources() (err error) {
	options := in.Options
	if options.givesManifests() {
		in.files = []fileSource{fileSourceOf(options.Manifests)}
	}
	if options.overridesSources() {
		in.from = options.From
		in.records, err = pickRecords(options.From, options.Namespace, options)
	} else {
		err = in.addSources(in.config.Sources, options)
	}
	switch {
	case err != nil:
		return err
	case in.files != nil && options.Prune && in.catalog.ApplySet == "":
		return errors.New("--prune needs --applyset NAME, which records the objects that these manifests made")
	case in.files == nil && in.catalog.ApplySet != "":
		return errors.New("--applyset needs manifests: -f, -k, or files or kustomize in the config file")
	}
	for path := range in.varyingPaths() {
		in.overlays = append(in.overlays, path.Candidates()...)
	}
	return in.checkFiles(in.catalog.Load)
}

func (in *Inputs) newEngine() (*engine.Engine, error) {
	options := in.Options
	e := &engine.Engine{
		Reconcilers: in.reconcilersFor,
		Rivals:      in.rivalsOn,
		JudgeFor:    in.judgeFor,
		Namespace:   options.Namespace,
		Judge: judge.Judge{
			Roles:        options.roles,
			Sensitive:    in.config.SensitiveLabels,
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
	if err := options.setHolds(e); err != nil {
		return nil, err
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

// hasSources reports whether anything runs in place of the built-in reconcilers.
func (in *Inputs) hasSources() bool {
	return in.files != nil || in.from != nil || in.Options.WholeClusters
}

// Sources names those that run in place of the built-in reconcilers.
func (in *Inputs) Sources() (names []string) {
	if in.files != nil {
		names = append(names, manifests.Name)
	}
	for _, records := range in.records {
		names = append(names, records.name)
	}
	return slices.Compact(names)
}
