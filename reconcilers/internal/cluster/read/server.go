package read

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Server is one API server within a session.
type Server struct {
	Key kube.RouteKey
	// Reuse marks a server that many clusters share: discovery's connection
	// serves without the kubeconfig being read again, and so do shared lists.
	Reuse atomic.Bool

	session *Session
	route   *plan.Route
	failure atomic.Pointer[kube.ServerError]
	// refused is set if the route gave no client.
	refused atomic.Bool
	// ahead holds the objectKey of each object that is read ahead.
	ahead sync.Map
	// asked holds each plan.Query for a namespace that a cluster has sent by itself.
	asked sync.Map
	// cataloged holds the kinds of the catalog, once somebody has asked for that.
	cataloged atomic.Pointer[[]plan.Kind]
	// census is nil unless the CRDs are scanned.
	census atomic.Pointer[census]

	client   memo[struct{}, *kube.Client]
	objects  memo[objectKey, *plan.Live]
	lists    memo[plan.Query, *listing]
	kinds    memo[string, []plan.Kind]
	versions memo[string, []string]
	identity memo[struct{}, plan.Identity]
	schemas  memo[string, *schema.Document]
	defined  memo[definedKey, *schema.Node]
	// gettable holds, by namespace, which Secrets the user may get.
	gettable memo[string, kube.Gettable]
}

type objectKey struct {
	kind plan.Kind
	name kube.Name
}

// Get returns nil if the object is absent.
func (s *Server) Get(ctx context.Context, kind plan.Kind, name kube.Name) (*plan.Live, error) {
	key := objectKey{kind, name}
	return s.objects.get(ctx, key, func() (*plan.Live, error) {
		if ahead := s.readsAhead(key); ahead != nil {
			return ahead.Get(ctx, kind, name)
		}
		if cached := s.vouchedFor(ctx, kind, name); cached != nil {
			return cached, nil
		}
		return s.fetch(ctx, kind, name)
	})
}

// Reload reads an object again.
func (s *Server) Reload(ctx context.Context, kind plan.Kind, name kube.Name) (*plan.Live, error) {
	object, err := s.fetch(ctx, kind, name)
	s.objects.set(objectKey{kind, name}, object, err)
	return object, err
}

func (s *Server) fetch(ctx context.Context, kind plan.Kind, name kube.Name) (*plan.Live, error) {
	if kind.Resource == "" {
		// Discovery did not find the kind, so it has no URL.
		return nil, plan.ErrNoAPI
	}
	live, err := call(ctx, s, func(client *kube.Client) (*plan.Live, error) { return client.Get(ctx, kind, name) })
	if apierrors.IsForbidden(err) && kinds.Schema(kind.APIVersion, kind.Name) == nil {
		// A role that reads every custom kind can safely grant only list: get on "*" would allow pods/exec too.
		switch listed, err := s.listAll(ctx, plan.Query{Kind: kind, Namespace: name.Namespace, Name: name.Name}); {
		case len(listed) > 0:
			return listed[0], nil
		case err == nil:
			return nil, nil
		}
	}
	return live, err
}

// Wrote records what a write left: an object, or nil after a deletion.
func (s *Server) Wrote(kind plan.Kind, name kube.Name, object *plan.Live) {
	s.objects.set(objectKey{kind, name}, object, nil)
	s.lists.forget(func(query plan.Query) bool { return query.Kind == kind })
}

// remember lets Get answer from a list, so that a plan which wants what it has listed does not read it twice.
func (s *Server) remember(kind plan.Kind, objects []*plan.Live) {
	for _, object := range objects {
		if name := kube.NameOf(object); !s.Loaded(kind, name) {
			s.objects.set(objectKey{kind, name}, object, nil)
		}
	}
}

// Kind looks up how the server serves a kind.
func (s *Server) Kind(ctx context.Context, apiVersion, name string) (plan.Kind, error) {
	if cataloged := s.cataloged.Load(); cataloged != nil {
		if i := slices.IndexFunc(*cataloged, func(kind plan.Kind) bool { return kind.Name == name && kind.APIVersion == apiVersion }); i >= 0 {
			return (*cataloged)[i], nil
		}
	}
	kinds, err := s.kinds.get(ctx, apiVersion, func() ([]plan.Kind, error) {
		return call(ctx, s, func(client *kube.Client) ([]plan.Kind, error) { return client.Kinds(ctx, apiVersion) })
	})
	if i := slices.IndexFunc(kinds, func(kind plan.Kind) bool { return kind.Name == name }); i >= 0 {
		return kinds[i], nil
	}
	return plan.Kind{}, fmt.Errorf("looking up %s in %s: %w", name, apiVersion, cmp.Or(err, plan.ErrNoAPI))
}

// Versions lists the served versions of a group, the preferred one first.
func (s *Server) Versions(ctx context.Context, group string) ([]string, error) {
	return s.versions.get(ctx, group, func() ([]string, error) {
		return call(ctx, s, func(client *kube.Client) ([]string, error) { return client.Versions(ctx, group) })
	})
}

// Schema returns the server's schema of a kind; nil if it publishes none.
func (s *Server) Schema(ctx context.Context, kind plan.Kind) (*schema.Node, error) {
	document, err := s.schemas.get(ctx, kind.APIVersion, func() (*schema.Document, error) {
		return call(ctx, s, func(client *kube.Client) (*schema.Document, error) { return client.OpenAPI(ctx, kind.APIVersion) })
	})
	if document == nil {
		return nil, err
	}
	return document.Kind(kind.APIVersion, kind.Name), nil
}

// A definedKey is one version of a CRD as it was read.
type definedKey struct {
	crd     *plan.Live
	version string
}

// DefinedSchema returns the schema that a CRD gives a kind; nil if the CRD is absent.
func (s *Server) DefinedSchema(ctx context.Context, kind plan.Kind, definition kube.Name) (*schema.Node, error) {
	crd, err := s.Get(ctx, plan.CustomResourceDefinition, definition)
	if crd == nil {
		return nil, err
	}
	key := definedKey{crd, path.Base(kind.APIVersion)}
	return s.defined.get(ctx, key, func() (*schema.Node, error) { return schema.FromCRD(crd.Object, key.version), nil })
}
