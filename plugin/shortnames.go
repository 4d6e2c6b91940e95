package plugin

import (
	"os"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// withoutShortNames replaces the short names of the config file, and globs that match them, by the names of their contexts.
func (f *fleetFlags) withoutShortNames(patterns []string) (names []string, _ error) {
	// A pipe can be read only once, and the fleet needs it more.
	info, err := os.Stat(f.options.Config)
	if isFile := err == nil && info.Mode().IsRegular(); !isFile || len(patterns) == 0 {
		return patterns, nil
	}
	contexts, err := f.connection.contextNames()
	if err != nil {
		return nil, err
	}
	shortNames, err := reconcilers.ShortNames(f.options.Config, contexts)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		matches := slices.DeleteFunc(slices.Clone(contexts), func(context string) bool {
			return !glob.Match(pattern, context) && !glob.Match(pattern, shortNames[context])
		})
		if len(matches) == 0 || slices.Contains(contexts, pattern) {
			matches = []string{pattern}
		}
		names = append(names, matches...)
	}
	return names, nil
}
