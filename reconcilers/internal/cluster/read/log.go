package read

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An Interest is a set of objects on which a result depends.
type Interest struct {
	Route kube.RouteKey
	Kind  plan.Kind
	// An empty Namespace or Name stands for any.
	Namespace string
	Name      string
	// Labels is a label selector.
	Labels string
	// Except holds objects that are of no interest.
	Except *plan.Names
	// Departure is set if all that matters is that the object is deleted, or
	// ceases to match Labels.
	Departure bool
	// Trigger, if set, picks the only changes that matter.
	Trigger *plan.Trigger
	// LabelsOnly is as in plan.Query.
	LabelsOnly bool
}

// InterestIn is the interest that follows from reading an object, or from
// finding that its kind is not served: then it is the kind's CRD.
func InterestIn(server *Server, kind plan.Kind, name kube.Name, err error) Interest {
	if errors.Is(err, plan.ErrNoAPI) {
		return Interest{Route: server.Key, Kind: plan.CustomResourceDefinition, Name: kind.Resource + "." + kind.Group()}
	}
	return Interest{Route: server.Key, Kind: kind, Namespace: name.Namespace, Name: name.Name}
}

// A Log records what was read. The zero value is ready for concurrent use.
type Log struct {
	mu        sync.Mutex
	interests map[Interest]bool
	// versions holds the resourceVersion of each object, if KeepVersions was called.
	versions map[Interest]string
}

// KeepVersions makes the log fit for Digest. Call it before any read.
func (l *Log) KeepVersions() { l.versions = map[Interest]string{} }

var digestSeed = maphash.MakeSeed()

// Digest changes whenever an object that was read does, but for those of some kinds.
func (l *Log) Digest(except map[plan.Kind]bool) uint64 {
	type revision struct {
		object  Interest
		version string
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var digest uint64
	for object, version := range l.versions {
		if !except[object.Kind] {
			digest += maphash.Comparable(digestSeed, revision{object, version})
		}
	}
	return digest
}

func (l *Log) saw(server *Server, kind plan.Kind, object *plan.Live) {
	if l.versions == nil || object == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.versions[InterestIn(server, kind, kube.NameOf(object), nil)] = object.GetResourceVersion()
}

func (l *Log) add(interest Interest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.interests == nil {
		l.interests = map[Interest]bool{}
	}
	l.interests[interest] = true
}

// Interests returns what was read.
func (l *Log) Interests() []Interest {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.interests))
}

// Covers reports whether a change to the object could change what was read.
// A scan with a trigger looks for what others do, so it does not count.
func (l *Log) Covers(server *Server, kind plan.Kind, name kube.Name) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for interest := range l.interests {
		if interest.Route == server.Key && interest.Kind == kind && interest.Trigger == nil &&
			(interest.Namespace == "" || interest.Namespace == name.Namespace) &&
			(interest.Name == "" || interest.Name == name.Name) && !interest.Except.Has(name.Namespace, name.Name) {
			return true
		}
	}
	return false
}

// View returns a view of a server whose reads are recorded in the log.
func (l *Log) View(server *Server) plan.View {
	return recorded{server: server, log: l}
}

type recorded struct {
	server *Server
	log    *Log
}

func (r recorded) Get(ctx context.Context, kind plan.Kind, namespace, name string) (*plan.Live, error) {
	key := kube.Name{Namespace: namespace, Name: name}
	object, err := r.server.Get(ctx, kind, key)
	if !r.server.Failed() && !plan.IsGuessing(ctx) {
		r.log.add(InterestIn(r.server, kind, key, err))
		r.log.saw(r.server, kind, object)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", kind.On("", namespace, name), err)
	}
	return object, nil
}

func (r recorded) List(ctx context.Context, query plan.Query) ([]*plan.Live, error) {
	if namespaces := r.server.narrow(query); len(namespaces) > 0 {
		return r.listEach(ctx, query, namespaces)
	}
	objects, err := r.server.List(ctx, query)
	if !r.server.Failed() && !plan.IsGuessing(ctx) {
		r.recordList(query, objects, err)
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", query.Kind.Resource, err)
	}
	return slices.Clone(objects), nil
}

func (r recorded) recordList(query plan.Query, objects []*plan.Live, err error) {
	// A list that asks only whether there are any is not changed by one more.
	answered := query.MetadataOnly && query.Limit > 0 && len(objects) == query.Limit
	if !answered {
		interest := InterestIn(r.server, query.Kind, kube.Name{Namespace: query.Namespace, Name: query.Name}, err)
		if interest.Kind == query.Kind {
			interest.Labels, interest.Except, interest.LabelsOnly = query.Labels, query.Except, query.LabelsOnly
		}
		r.log.add(interest)
	}
	for _, object := range objects {
		r.log.saw(r.server, query.Kind, object)
		if answered || query.Labels != "" {
			r.log.add(Interest{
				Route: r.server.Key, Kind: query.Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
				Labels: query.Labels, Departure: true,
			})
		}
	}
}

func (r recorded) Kind(ctx context.Context, apiVersion, name string) (plan.Kind, error) {
	kind, err := r.server.Kind(ctx, apiVersion, name)
	if errors.Is(err, plan.ErrNoAPI) {
		r.log.add(Interest{Route: r.server.Key, Kind: plan.CustomResourceDefinition})
	}
	return kind, err
}

func (r recorded) Versions(ctx context.Context, group string) ([]string, error) {
	versions, err := r.server.Versions(ctx, group)
	if err != nil {
		return nil, fmt.Errorf("looking up the API group %s: %w", group, err)
	}
	if len(versions) == 0 && !plan.IsGuessing(ctx) {
		r.log.add(Interest{Route: r.server.Key, Kind: plan.CustomResourceDefinition})
	}
	return versions, nil
}

func (r recorded) Schema(ctx context.Context, kind plan.Kind) (*schema.Node, error) {
	node, err := r.server.Schema(ctx, kind)
	if err != nil {
		return nil, fmt.Errorf("reading the schema of %s: %w", kind.Name, err)
	}
	return node, nil
}
