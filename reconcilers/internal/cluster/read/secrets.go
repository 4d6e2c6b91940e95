package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// secretReaders is how many Secrets are read at a time, where no list has them.
const secretReaders = 8

// UnreadSecret says that copies of a Secret's values cannot be recognised, given the failure of its read. It is nil
// if there is nothing to recognise. A Secret that the user may not read does not count, or no role without Secrets could see a diff.
func UnreadSecret(name kube.Name, err error) error {
	if apierrors.IsForbidden(err) || errors.Is(err, plan.ErrNoAPI) {
		return nil
	}
	return unreadSecret(name, err)
}

func unreadSecret(name kube.Name, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s could not be read, so copies of its values could not be masked: %w", plan.Secret.On(plan.User, name.Namespace, name.Name), err)
}

func (r recorded) ReferredSecrets(ctx context.Context, names plan.SecretNames) ([]*plan.Live, error) {
	return r.server.ReferredSecrets(ctx, names)
}

// ReferredSecrets returns those of the named Secrets that the user may read. After an error there may be more.
func (s *Server) ReferredSecrets(ctx context.Context, referred plan.SecretNames) ([]*plan.Live, error) {
	existing, err := s.ExistingSecrets(ctx, referred.Possible)
	var names []kube.Name
	for name := range referred.Certain.Union(existing) {
		names = append(names, kube.Name(name))
	}
	s.Load(ctx, plan.Secret, names)
	found, errs := make([]*plan.Live, len(names)), make([]error, len(names))
	parallel.Each(len(names), secretReaders, func(i int) {
		var err error
		found[i], err = s.getOrList(ctx, names[i])
		errs[i] = UnreadSecret(names[i], err)
	})
	return slices.DeleteFunc(found, func(secret *plan.Live) bool { return secret == nil }), cmp.Or(err, cmp.Or(errs...))
}

// getOrList reads a Secret by whichever right the user has, since a list has the values too.
func (s *Server) getOrList(ctx context.Context, name kube.Name) (*plan.Live, error) {
	secret, err := s.Get(ctx, plan.Secret, name)
	if !apierrors.IsForbidden(err) {
		return secret, err
	}
	listed, err := s.List(ctx, plan.Query{Kind: plan.Secret, Namespace: name.Namespace, Name: name.Name})
	if len(listed) == 0 {
		return nil, err
	}
	return listed[0], nil
}

// ExistingSecrets returns those of the possible names that are a Secret's. It asks for
// none of them, since that would put what may be a password into the audit log.
func (s *Server) ExistingSecrets(ctx context.Context, possible sets.Set[types.NamespacedName]) (sets.Set[types.NamespacedName], error) {
	unique := sets.New[string]()
	for name := range possible {
		unique.Insert(name.Namespace)
	}
	namespaces := sets.List(unique)
	names, errs := make([][]string, len(namespaces)), make([]error, len(namespaces))
	parallel.Each(len(namespaces), secretReaders, func(i int) { names[i], errs[i] = s.readableSecrets(ctx, namespaces[i]) })
	existing := sets.New[types.NamespacedName]()
	for i, namespace := range namespaces {
		for _, name := range names[i] {
			existing.Insert(types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	return existing.Intersection(possible), cmp.Or(errs...)
}

// readableSecrets names the Secrets of a namespace that the user may read. It fails if there may be others.
func (s *Server) readableSecrets(ctx context.Context, namespace string) (names []string, _ error) {
	all := kube.Name{Namespace: namespace, Name: "*"}
	listed, err := s.List(ctx, plan.Query{Kind: plan.Secret, Namespace: namespace, MetadataOnly: true})
	if !apierrors.IsForbidden(err) {
		for _, secret := range listed {
			names = append(names, secret.GetName())
		}
		return names, UnreadSecret(all, err)
	}
	gettable, reviewErr := s.gettable.get(ctx, namespace, func() (kube.Gettable, error) {
		return call(ctx, s, func(client *kube.Client) (kube.Gettable, error) { return client.Gettable(ctx, plan.Secret, namespace) })
	})
	if gettable.All {
		return nil, unreadSecret(all, err)
	}
	return gettable.Names, UnreadSecret(all, reviewErr)
}
