package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// referredSecrets reads the Secrets that the objects of a pass refer to and no source has, such as a
// chart's existingSecret. It reads those of a server when the first of its objects is masked,
// since a value may be pasted into any namespace.
type referredSecrets struct {
	// read returns the values of some Secrets, and one that it failed to read.
	read     func(*read.Server, secretNames) (mask.Values, *unreadSecret)
	byServer func() map[*read.Server]*referredOnServer
}

type secretNames = sets.Set[types.NamespacedName]

type referredOnServer struct {
	objects []*desired

	once sync.Once
	// known names the Secrets whose values are here, or are gathered as the pass's own.
	known  secretNames
	values mask.Values
	unread *unreadSecret
}

// referredReaders is how many Secrets are read at a time, where no list has them.
const referredReaders = 8

func newReferredSecrets(ctx context.Context, runs []*reconcilerRun) *referredSecrets {
	return &referredSecrets{
		read: func(server *read.Server, names secretNames) (mask.Values, *unreadSecret) {
			return readSecrets(ctx, server, names)
		},
		byServer: sync.OnceValue(func() map[*read.Server]*referredOnServer {
			groups := map[*read.Server]*referredOnServer{}
			for o := range allObjects(runs) {
				if o.Policy.IsAuthored() && o.server != nil {
					groups[o.server] = cmp.Or(groups[o.server], &referredOnServer{})
					groups[o.server].objects = append(groups[o.server].objects, o)
				}
			}
			return groups
		}),
	}
}

// valuesFor returns the values that an object, in the given forms, may have copies of.
func (r *referredSecrets) valuesFor(o *desired, forms []plan.Body) ([]mask.Values, *unreadSecret) {
	if r == nil || r.byServer()[o.server] == nil {
		return nil, nil
	}
	on := r.byServer()[o.server]
	on.once.Do(func() {
		own, referred := secretNames{}, secretNames{}
		for _, other := range on.objects {
			if kinds.Of(other.Kind).Confidential {
				own.Insert(types.NamespacedName(nameOf(other.Ref)))
			} else {
				referred.Insert(mask.ReferredSecrets(other.Namespace, bodyOf(other.Object, nil)).UnsortedList()...)
			}
		}
		on.known = own.Union(referred)
		on.values, on.unread = r.read(o.server, referred.Difference(own))
	})
	// The live object may refer to a Secret that no desired one does.
	further := mask.ReferredSecrets(o.Namespace, forms...).Difference(on.known)
	if len(further) == 0 {
		return []mask.Values{on.values}, on.unread
	}
	more, unread := r.read(o.server, further)
	return []mask.Values{on.values, more}, cmp.Or(on.unread, unread)
}

func readSecrets(ctx context.Context, server *read.Server, secrets secretNames) (mask.Values, *unreadSecret) {
	var names []kube.Name
	for name := range secrets {
		names = append(names, kube.Name(name))
	}
	server.Load(ctx, plan.Secret, names)
	found, errs := make([]*plan.Live, len(names)), make([]error, len(names))
	parallel.Each(len(names), referredReaders, func(i int) { found[i], errs[i] = server.Get(ctx, plan.Secret, names[i]) })
	var unread *unreadSecret
	collector := mask.NewCollector()
	for i, name := range names {
		if found[i] != nil {
			collector.Add(found[i].Object)
		} else if mayHideValues(errs[i]) {
			unread = &unreadSecret{Ref: plan.Secret.On(plan.User, name.Namespace, name.Name), err: errs[i]}
		}
	}
	return collector.Values(), unread
}

// mayHideValues reports whether a Secret that could not be read may have values that we should know.
// One that the user may not read does not count, or no role without Secrets could see a diff.
func mayHideValues(err error) bool {
	return err != nil && !apierrors.IsForbidden(err) && !errors.Is(err, plan.ErrNoAPI)
}
