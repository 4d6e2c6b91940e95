package parallel_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// A panic on any other goroutine would end the process, and with it the work on every cluster.
func TestSourcesAndProvidersStartGoroutinesOnlyThroughThisPackage(t *testing.T) {
	bare := regexp.MustCompile(`(?m)^\s*go .*|sync\.WaitGroup|errgroup\.|AfterFunc\(`)
	library := os.DirFS("../../reconcilers/internal")
	for _, root := range []string{"sources", "providers"} {
		err := fs.WalkDir(library, root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			code, err := fs.ReadFile(library, path)
			if found := bare.Find(code); found != nil {
				t.Errorf("%s has %s", path, found)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
