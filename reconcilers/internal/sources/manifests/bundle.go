// Package manifests is the reconciler for manifests in files.
//
// An Input names some files, and loading it gives a Bundle of objects. The
// bundles that apply to a cluster make up its set, which may be an ApplySet. A
// Catalog holds the bundles and sets of a whole fleet, each made once.
package manifests

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// An Input says where some manifests come from.
type Input struct {
	// Files are files, directories, patterns, or "-" for Stdin.
	Files          []string
	Recursive      bool
	Kustomizations []string
	Stdin          io.Reader
	// Namespace, if set, is given to the objects that name none.
	Namespace string
}

func (in Input) String() string {
	names := slices.Concat(in.Files, in.Kustomizations)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = stdinName
	}
	return strings.Join(names, ", ")
}

// A bundle is what one input held when it was read.
type bundle struct {
	objects []*objects.Object
	// hooks run at one moment of a release's life, and are no desired state.
	hooks []*objects.Object
	// faults are those that show without a server. The objects that have them are left out.
	faults objects.Problems
	// err is why the input gave no objects at all.
	err error

	trail  *trail
	digest uint64
}

// load reads an input. Even a bundle that has an error has its trail.
func load(input Input, from *origin) *bundle {
	b := &bundle{trail: &trail{origin: from}}
	files, unreadable, err := readInput(input, b.trail)
	if err != nil {
		b.err = err
		return b
	}
	decoded, faults := objects.Reader{Check: check, Unchecked: isHook}.Read(files...)
	hasObjects := sets.New[string]()
	for _, o := range decoded {
		hasObjects.Insert(o.File)
		o.Namespace = cmp.Or(o.Namespace, input.Namespace)
		if isHook(o) {
			b.hooks = append(b.hooks, o)
		} else {
			b.objects = append(b.objects, o)
		}
	}
	switch {
	// Text that cannot be read may hold a Secret, whose copies in other objects could not be masked.
	case unreadable != nil || faults != nil && b.objects == nil || slices.ContainsFunc(faults, func(p objects.Problem) bool { return p.Object == nil }):
		return &bundle{trail: b.trail, err: append(unreadable, faults...).Err()}
	case b.objects == nil && b.hooks != nil:
		b.err = errors.New("no objects in " + input.String() + " but hooks, which are not desired state")
	case b.objects == nil && b.trail.unread != nil:
		b.err = errors.New("no objects in " + input.String() + "; a subdirectory needs -R, and a hidden path an -f of its own")
	case b.objects == nil:
		b.err = errors.New("no objects in " + input.String())
	}
	b.faults = faults
	for _, f := range files {
		if !hasObjects.Has(f.Name) && faults == nil {
			b.trail.doubtEmpty(f)
		}
	}
	b.digest = digestOf(files)
	return b
}

// problem is the bundle's error, or else its faults; nil if it is sound.
func (b *bundle) problem() error { return cmp.Or(b.err, b.faults.Err()) }

// secrets returns the Secrets that are not among the bundle's objects.
func (b *bundle) secrets() []plan.Body {
	omitted := slices.Clone(b.hooks)
	for _, fault := range b.faults {
		omitted = append(omitted, fault.Object)
	}
	return secretsAmong(slices.Compact(omitted))
}

func secretsAmong(all []*objects.Object) (secrets []plan.Body) {
	for _, o := range all {
		if o.Kind == plan.Secret.Name {
			secrets = append(secrets, o.Body)
		}
	}
	return secrets
}

// equal reports whether two readings of an input gave the same.
func (b *bundle) equal(other *bundle) bool {
	return b.digest == other.digest && fmt.Sprint(b.err) == fmt.Sprint(other.err) && b.trail.equal(other.trail)
}

var digestSeed = maphash.MakeSeed()

func digestOf(files []objects.File) uint64 {
	var digest uint64
	for _, f := range files {
		digest = maphash.Comparable(digestSeed, [2]uint64{digest, maphash.Bytes(digestSeed, f.Data)})
	}
	return digest
}
