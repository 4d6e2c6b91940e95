package manifests

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An origin is what all readings of an input have in common.
type origin struct {
	// directory is the working directory by the name that it had at the start.
	// When another directory takes that name, relative paths lead into the new one.
	directory string
	// streams holds the bytes of what can be read only once, standard input and pipes, by name.
	streams *sync.Map
	// edited holds contents that take the place of some files', by their real paths.
	edited map[string][]byte
	// onDefinition is that of Settings.
	onDefinition func(name string)
}

func newOrigin() *origin {
	// Without a name for the directory, paths stay relative.
	directory, _ := os.Getwd()
	return &origin{directory: directory, streams: &sync.Map{}}
}

// locate returns the path by which to open a file that the user named.
func (o *origin) locate(path string) string {
	if filepath.IsLocal(path) {
		return filepath.Join(o.directory, path)
	}
	return path
}

// A trail is where one reading went, and what it passed by.
type trail struct {
	*origin
	// paths lists the files and directories that were read or sought.
	paths []string
	// doubts are signs of input that is broken. They rule out --prune from the start.
	doubts objects.Problems
	// vacant are the empty directories that -R entered.
	vacant []string
	// unread are the hidden entries and the subdirectories that were passed over.
	unread []string
	// built maps the name of each kustomization's output to its file.
	built map[string]*report.Source
}

func (t *trail) visit(path string) { t.paths = append(t.paths, filepath.Clean(t.locate(path))) }

func (t *trail) builtFrom(output, file string) {
	if t.built == nil {
		t.built = map[string]*report.Source{}
	}
	t.built[output] = &report.Source{File: file}
}

func (t *trail) doubt(name, cause string) {
	t.doubts = append(t.doubts, objects.Problem{File: name, Cause: cause})
}

// doubtEmpty takes a file without objects. A comment shows that somebody meant it so.
func (t *trail) doubtEmpty(f objects.File) {
	if !bytes.ContainsRune(f.Data, '#') {
		t.doubt(f.Name, "it has no objects, as after a command that failed; leave it out, or put a comment in it")
	}
}

func (t *trail) equal(other *trail) bool {
	return len(t.doubts) == len(other.doubts) && slices.Equal(t.paths, other.paths) &&
		slices.Equal(t.vacant, other.vacant) && slices.Equal(t.unread, other.unread)
}

// unreadObjects reads what was passed over, as far as it holds objects and is not among the given paths.
func (t *trail) unreadObjects(read sets.Set[string]) []*objects.Object {
	r := fileReader{trail: &trail{origin: t.origin}, recursive: true, withHidden: true}
	for _, path := range t.unread {
		r.path(path)
	}
	files := slices.DeleteFunc(r.files, func(f objects.File) bool { return read.Has(filepath.Clean(t.locate(f.Name))) })
	found, _ := objects.Reader{LastKeyWins: true}.Read(files...)
	return found
}

// incomplete explains why pruning is refused. It is nil if there are no reasons.
func incomplete(reasons objects.Problems) error {
	if reasons == nil {
		return nil
	}
	return fmt.Errorf("--prune would delete whatever the input lacks:\n%w", reasons.Err())
}
