package manifests

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// Settings hold for all inputs of a catalog.
type Settings struct {
	// Namespace, if set, is the one that every namespaced object must be in.
	Namespace string
	// ApplySet names the parent of each cluster's objects, as [RESOURCE/]NAME. It may be empty.
	ApplySet string
	// Prune says that a repair will delete what has left the ApplySet.
	Prune bool
	// OnDefinition, if set, gets the likely name of each CRD as soon as its file is read, perhaps twice.
	OnDefinition func(name string)
}

// A Catalog holds the manifests of a fleet as they were at one time. An input
// is read when it is first needed, and only once however many clusters share
// it. A Catalog is safe for concurrent use.
type Catalog struct {
	Settings

	parent parentName
	// origin and jobs are handed on from each catalog to the one that replaces it.
	origin *origin
	jobs   *jobHistory

	mu      sync.Mutex
	entries map[string]*entry
	sets    map[string]func() *set
	paths   []string
}

// An entry is an input that is read or being read.
type entry struct {
	input  Input
	bundle func() *bundle
}

// NewCatalog returns an empty catalog.
func NewCatalog(settings Settings) (*Catalog, error) {
	parent, err := parseParentName(settings.ApplySet)
	if err != nil {
		return nil, err
	}
	from := newOrigin()
	from.onDefinition = settings.OnDefinition
	return (&Catalog{Settings: settings, parent: parent, origin: from, jobs: &jobHistory{}}).Successor(), nil
}

// Successor returns an empty catalog, which reads the files as they are now.
func (c *Catalog) Successor() *Catalog {
	return &Catalog{
		Settings: c.Settings, parent: c.parent, origin: c.origin, jobs: c.jobs,
		entries: map[string]*entry{}, sets: map[string]func() *set{},
	}
}

func (in Input) key() string {
	return fmt.Sprintf("%q %t %q %q", in.Files, in.Recursive, in.Kustomizations, in.Namespace)
}

func (c *Catalog) bundle(input Input) *bundle {
	key := input.key()
	c.mu.Lock()
	e := c.entries[key]
	if e == nil {
		e = &entry{input, sync.OnceValue(func() *bundle { return c.load(input) })}
		c.entries[key] = e
	}
	c.mu.Unlock()
	return e.bundle()
}

func (c *Catalog) load(input Input) *bundle {
	b := load(input, c.origin)
	if c.Prune && b.err == nil {
		b.err = incomplete(b.trail.doubts)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paths = append(c.paths, b.trail.paths...)
	return b
}

// Load reads an input now. It fails if the input cannot be read or has no
// object to judge. The faults of single objects are left for the report.
func (c *Catalog) Load(input Input) error { return c.bundle(input).err }

// Verify is Load, but fails for any fault that shows without a server.
func (c *Catalog) Verify(input Input) error { return c.bundle(input).problem() }

// Kinds lists the kinds of an input's objects.
func (c *Catalog) Kinds(input Input) []runtimeschema.GroupKind {
	b := c.bundle(input)
	var kinds []runtimeschema.GroupKind
	for _, t := range objects.GroupByType(slices.Concat(b.objects, b.hooks)) {
		kinds = append(kinds, runtimeschema.GroupKind{Group: t.Kind.Group(), Kind: t.Kind.Name})
	}
	return kinds
}

// set joins the bundles of some inputs.
func (c *Catalog) set(inputs []Input) *set {
	keys, bundles := make([]string, len(inputs)), make([]*bundle, len(inputs))
	for i, input := range inputs {
		keys[i], bundles[i] = input.key(), c.bundle(input)
	}
	key := strings.Join(keys, "\n")
	c.mu.Lock()
	joined := c.sets[key]
	if joined == nil {
		joined = sync.OnceValue(func() *set { return newSet(bundles, c.Namespace, c.parent) })
		c.sets[key] = joined
	}
	c.mu.Unlock()
	return joined()
}

// Locate returns the path by which to open a file that the user named, even after the working directory was swapped.
func (c *Catalog) Locate(path string) string { return c.origin.locate(path) }

// Paths lists the files and directories that were read so far. It only ever grows.
func (c *Catalog) Paths() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.paths)
}

// Concerns reports whether a write to a file could change the manifests.
func (c *Catalog) Concerns(path string) bool {
	return hasManifestExtension(path) && !isHidden(filepath.Base(path)) || slices.Contains(c.Paths(), filepath.Clean(path))
}

// Differs reads all that an earlier catalog has read, and reports whether any of it has changed.
func (c *Catalog) Differs(earlier *Catalog) (differs bool) {
	earlier.mu.Lock()
	entries := slices.Collect(maps.Values(earlier.entries))
	earlier.mu.Unlock()
	for _, e := range entries {
		if !c.bundle(e.input).equal(e.bundle()) {
			differs = true
		}
	}
	return differs
}

// A Selection is what one cluster gets.
type Selection struct {
	Inputs []Input
	// Errs say why other inputs could not be found.
	Errs []error
	// Namespace is for the objects that have none from elsewhere.
	Namespace string
}

// Reconciler wants the objects of a selection on a user cluster. selection is called for each plan, as it may look at the disk.
func (c *Catalog) Reconciler(selection func() Selection) plan.Reconciler {
	return &reconciler{catalog: c, selection: selection}
}

// problems joins all that is known to be wrong with a selection before a server is asked.
func (s Selection) problems(of *set) error {
	return errors.Join(append(slices.Clip(s.Errs), of.problems)...)
}
