package manifests

import (
	"path/filepath"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// WithFiles returns an empty catalog that reads these contents in place of the
// files', so that an edit can be tried before it is written. The keys are from RealPath.
func (c *Catalog) WithFiles(contents map[string][]byte) *Catalog {
	next := c.Successor()
	next.origin = &origin{directory: c.origin.directory, streams: c.origin.streams, edited: contents}
	return next
}

// RealPath is the same for all paths that lead to one file.
func (c *Catalog) RealPath(path string) (string, error) { return c.origin.realPath(path) }

func (o *origin) realPath(path string) (string, error) {
	absolute, err := filepath.Abs(o.locate(path))
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (o *origin) editedContent(path string) (content []byte, found bool) {
	if o.edited != nil {
		// A path that leads nowhere is to no edited file.
		resolved, _ := o.realPath(path)
		content, found = o.edited[resolved]
	}
	return content, found
}

// Objects returns those of an input, hooks included, or why it has none. They must not be changed.
func (c *Catalog) Objects(input Input) ([]*objects.Object, error) {
	b := c.bundle(input)
	return slices.Concat(b.objects, b.hooks), b.err
}
