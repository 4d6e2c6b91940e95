package reconcilers

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/census"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch"
)

// wanted is what the options, the config file and the manifests said at one
// time. It never changes: watch mode replaces it as a whole.
type wanted struct {
	// config is empty if no file is named.
	config *config.Config
	rules  []clusterRule
	roles  owners.Roles
	// handMade takes the census for Options.HandMade.
	handMade *census.Taker

	files   []fileSource
	catalog *manifests.Catalog
	// overlays are the paths that existed for some cluster or other, whether they are read or not.
	overlays []string
	// from is the list of sources as it was given, and records what it picks.
	from    []string
	records recordSources
}

// openWanted reads what is wanted for the first time.
func (f *Fleet) openWanted(ctx context.Context, contexts []Context) error {
	f.namespaces = map[string]string{}
	for _, entry := range contexts {
		f.namespaces[entry.Name] = entry.Namespace
	}
	catalog, err := newCatalog(f.options)
	if err != nil {
		return err
	}
	catalog.OnDefinition = f.readAhead(ctx)
	w, err := loadWanted(f.options, catalog)
	if err != nil {
		return err
	}
	f.wanted.Store(w)
	if f.options.Config != "" {
		f.engine.JudgeFor = func(cluster *plan.Cluster) judge.Judge {
			return f.wanted.Load().judgeFor(f.engine.Judge, cluster)
		}
	}
	return nil
}

// loadWanted reads the config file, and the manifests that are the same for all clusters.
func loadWanted(options Options, catalog *manifests.Catalog) (w *wanted, err error) {
	w = &wanted{config: &config.Config{}, catalog: catalog}
	if options.Config != "" {
		if w.config, err = config.Load(options.Config, catalog.Locate); err != nil {
			return nil, err
		}
	}
	w.roles = owners.Roles{People: slices.Concat(options.InteractiveManagers, w.config.People), Deployers: w.config.Deployers, Controllers: w.config.Controllers}
	options.roles = w.roles
	w.handMade = options.census(options.Namespace)
	if options.givesManifests() {
		w.files = []fileSource{fileSourceOf(options.Manifests)}
	}
	if options.overridesSources() {
		w.from = options.From
		w.records, err = pickRecords(options.From, options.Namespace, options)
	} else {
		err = w.addSources(w.config.Sources, options)
	}
	switch {
	case err != nil:
		return nil, err
	case w.files != nil && options.Prune && catalog.ApplySet == "":
		return nil, errors.New("--prune needs --applyset NAME, which records the objects that these manifests made")
	case w.files == nil && catalog.ApplySet != "":
		return nil, errors.New("--applyset needs manifests: -f, -k, or files or kustomize in the config file")
	}
	if err := w.checkFiles(catalog.Load); err != nil {
		return nil, err
	}
	for path := range w.varyingPaths() {
		w.overlays = append(w.overlays, path.Candidates()...)
	}
	return w, w.addRules(options)
}

// hasSources reports whether anything runs in place of the built-in reconcilers.
func (w *wanted) hasSources() bool { return w.files != nil || w.from != nil }

// Uses reports whether the fleet's wanted state comes from manifests, and from the
// clusters' own records. With neither, the built-in reconcilers run.
func (f *Fleet) Uses() (files, records bool) {
	w := f.wanted.Load()
	return w.files != nil, w.from != nil
}

// records returns the sources of records that are picked now.
func (f *Fleet) records() recordSources { return f.wanted.Load().records }

// scope lists what decides which clusters are looked for.
func (w *wanted) scope() []any {
	scope := []any{w.hasSources(), w.files == nil && w.records.keptOnHubs(), slices.Contains(w.from, allSources)}
	for _, s := range systems {
		scope = append(scope, w.records.keptOn(s.name))
	}
	return scope
}

// How long files must be left alone before they are read again. One that is
// half written costs more where what it lacks is deleted.
const (
	quietFiles        = 200 * time.Millisecond
	quietFilesToPrune = 2 * time.Second
)

// files tells watch mode how to follow the config file and the manifests. It is nil if there are none.
func (f *Fleet) files() *watch.Files {
	if f.wanted.Load().files == nil && f.options.Config == "" {
		return nil
	}
	var own []string
	if f.options.Config != "" {
		own = []string{filepath.Clean(f.wanted.Load().catalog.Locate(f.options.Config))}
	}
	files := &watch.Files{
		Paths: func() []string {
			w := f.wanted.Load()
			return slices.Concat(own, w.overlayRoots(), w.catalog.Paths())
		},
		Concern: func(path string) bool {
			return slices.Contains(own, filepath.Clean(path)) || f.wanted.Load().catalog.Concerns(path)
		},
		Reload: f.reload,
		Quiet:  quietFiles,
	}
	if f.options.Prune {
		files.Quiet = quietFilesToPrune
	}
	return files
}

// reload reads the files again, and keeps what it had if they have a fault. The
// fault of an overlay is only that of its clusters.
func (f *Fleet) reload() (changed bool, err error) {
	last := f.wanted.Load()
	next, err := loadWanted(f.options, last.catalog.Successor())
	if err == nil {
		err = next.checkFiles(next.catalog.Verify)
	}
	switch {
	case err != nil:
		return false, err
	case !slices.Equal(next.scope(), last.scope()):
		return false, errors.New(f.options.Config + ": the sources now concern other clusters; start again to take that up")
	case next.config.Text == last.config.Text && slices.Equal(next.overlays, last.overlays) && !next.catalog.Differs(last.catalog):
		return false, nil
	}
	f.wanted.Store(next)
	return true, nil
}
