package inputs

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch"
)

// Latest holds the inputs that a pass which begins now works from. Watch mode replaces them as a whole.
type Latest struct{ atomic.Pointer[Inputs] }

// How long files must be left alone before they are read again. One that is
// half written costs more where what it lacks is deleted.
const (
	quietFiles        = 200 * time.Millisecond
	quietFilesToPrune = 2 * time.Second
)

// Files tells watch mode how to follow the config file and the manifests; nil if there are none.
// A watch goes on with the last valid manifests, so it must start with valid ones.
func (l *Latest) Files() (*watch.Files, error) {
	first := l.Load()
	if first.files == nil && first.Options.Config == "" {
		return nil, nil
	}
	var own []string
	if first.Options.Config != "" {
		own = []string{filepath.Clean(first.catalog.Locate(first.Options.Config))}
	}
	files := &watch.Files{
		Paths: func() []string {
			in := l.Load()
			return slices.Concat(own, in.overlayRoots(), in.catalog.Paths())
		},
		Concern: func(path string) bool {
			return slices.Contains(own, filepath.Clean(path)) || l.Load().catalog.Concerns(path)
		},
		Reload: l.reload,
		Quiet:  quietFiles,
	}
	if first.Options.Prune {
		files.Quiet = quietFilesToPrune
	}
	return files, first.checkFiles(first.catalog.Verify)
}

// reload reads the files again, and keeps what it had if they have a fault. The
// fault of an overlay is only that of its clusters.
func (l *Latest) reload() (changed bool, err error) {
	last := l.Load()
	next, err := load(last.Options, last.surroundings, last.catalog.Successor())
	if err == nil {
		err = cmp.Or(next.checkSelectors(last.surroundings.Roster.Current()), next.checkFiles(next.catalog.Verify))
	}
	switch {
	case err != nil:
		return false, err
	case !slices.Equal(next.scope(), last.scope()):
		return false, errors.New(last.Options.Config + ": the sources or the contexts now concern other clusters; start again to take that up")
	case next.config.Text == last.config.Text && slices.Equal(next.overlays, last.overlays) && !next.catalog.Differs(last.catalog):
		return false, nil
	}
	l.Store(next)
	return true, nil
}

// scope lists what decides which clusters are looked for.
func (in *Inputs) scope() []any {
	scope := []any{in.hasSources(), in.files == nil && in.records.keptOnHubs(), slices.Contains(in.from, allSources), in.describeContexts()}
	for _, s := range systems {
		scope = append(scope, in.records.keptOn(s.name))
	}
	return scope
}
