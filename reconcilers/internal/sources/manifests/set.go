package manifests

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A set is all the manifests of a cluster. Clusters with the same inputs share one.
type set struct {
	bundles []*bundle
	objects []*objects.Object
	hooks   []*objects.Object
	// secrets are those that the bundles have left out.
	secrets []plan.Body
	// problems joins those of the bundles.
	problems error
	types    []*objects.Type
	schemas  []*typeSchema
	// unread returns the objects in the files beside the input that were passed over.
	unread func() []*objects.Object
	// namespace is the one that every namespaced object must be in, if any.
	namespace string
	// parent is the zero value unless the objects form an ApplySet.
	parent parentName

	mu      sync.Mutex
	layouts map[layoutKey]*layout
}

func newSet(bundles []*bundle, namespace string, parent parentName) *set {
	s := &set{bundles: bundles, namespace: namespace, parent: parent, layouts: map[layoutKey]*layout{}}
	for _, b := range bundles {
		s.objects, s.hooks = append(s.objects, b.objects...), append(s.hooks, b.hooks...)
		s.problems = errors.Join(s.problems, b.problem())
		s.secrets = append(s.secrets, b.secrets()...)
	}
	s.types = objects.GroupByType(s.objects)
	for _, t := range s.types {
		s.schemas = append(s.schemas, newTypeSchema(t))
	}
	s.unread = sync.OnceValue(s.readUnread)
	return s
}

func (s *set) readUnread() (found []*objects.Object) {
	// What one argument passes over, another may name.
	read := sets.New[string]()
	for _, b := range s.bundles {
		read.Insert(b.trail.paths...)
	}
	for _, b := range s.bundles {
		found = append(found, b.trail.unreadObjects(read)...)
	}
	return found
}

// checkFields finds the kinds and fields that one server would not know.
func (s *set) checkFields(ctx context.Context, view plan.View, served objects.Served) objects.Problems {
	faults := make([]objects.Problems, len(s.schemas))
	var checks parallel.WaitGroup
	for i, t := range s.schemas {
		checks.Go(func() { faults[i] = t.check(ctx, view, served.Of(t.Objects[0])) })
	}
	checks.Wait()
	return slices.Concat(faults...)
}

// checkComplete is an error if objects that are about to be pruned may have
// left the input by accident.
func (s *set) checkComplete(leaving []plan.Stage) error {
	var reasons objects.Problems
	for _, b := range s.bundles {
		for _, directory := range b.trail.vacant {
			reasons = append(reasons, objects.Problem{File: directory, Cause: "the directory is empty, as a submodule is until it is checked out; " +
				"if it is meant to be, remove it or put a file such as .gitkeep in it"})
		}
	}
	unread := newMentions(s.unread())
	for _, stage := range leaving {
		for _, object := range stage.Objects {
			if o := unread.of(object.Ref); o != nil {
				reasons = append(reasons, o.Problem(nil, "this file was not read: a subdirectory needs -R, and a hidden path an -f of its own; "+
					"if the object is meant to go, remove it from the file, or give -f a pattern such as 'DIR/*.yaml'"))
			}
		}
	}
	return incomplete(reasons)
}

// mentions finds the manifest of a live object among some that were never
// placed, so that one without a namespace may be in any.
type mentions map[objects.Identity][]*objects.Object

func newMentions(all []*objects.Object) mentions {
	m := mentions{}
	for _, o := range all {
		id := objects.Identify(o.Type().On(plan.User, "", o.Name))
		m[id] = append(m[id], o)
	}
	return m
}

func (m mentions) of(ref plan.Ref) *objects.Object {
	for _, o := range m[objects.Identify(ref.Kind.On(plan.User, "", ref.Name))] {
		if o.Namespace == "" || ref.Namespace == "" || o.Namespace == ref.Namespace {
			return o
		}
	}
	return nil
}

// sourceOf is what an object's row names. A line of a kustomization's output is in no file, so that is the kustomization.
func (s *set) sourceOf(o *objects.Object) *report.Source {
	for _, b := range s.bundles {
		if source := b.trail.built[o.File]; source != nil {
			return source
		}
	}
	return positionOf(o)
}

func positionOf(o *objects.Object) *report.Source { return &report.Source{File: o.File, Line: o.Line} }
