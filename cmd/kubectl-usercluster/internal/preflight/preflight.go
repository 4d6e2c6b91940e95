// Package preflight turns a library's panic at start into an error that says what to do.
//
// controller-runtime's envtest, which the sandbox needs, makes a directory when
// it is imported. This package imports only the standard library, so it is
// initialised first.
package preflight

import (
	"fmt"
	"os"
	"path/filepath"
)

// exitFailure is the plugin's code for anything that went wrong.
const exitFailure = 2

func init() { //nolint:gochecknoinits // main would be too late.
	makeDir := func(parent string) error { return os.MkdirAll(filepath.Join(parent, "kubebuilder-envtest"), 0o750) }
	if cache, err := os.UserCacheDir(); err == nil && makeDir(cache) == nil {
		return
	}
	if err := makeDir(os.TempDir()); err != nil {
		fmt.Fprintf(os.Stderr, "error: neither the cache directory nor the temporary one can be written to; point TMPDIR at one that can: %v\n", err)
		os.Exit(exitFailure)
	}
}
