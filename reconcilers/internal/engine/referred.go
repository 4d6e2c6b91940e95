package engine

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// referredSecrets reads the Secrets that the objects of a pass refer to and no source has, such as a
// chart's existingSecret. It reads those of a namespace when the first of its objects is masked.
type referredSecrets struct {
	// read returns the values of some Secrets, and whether it has read all that it may.
	read        func(in namespaceOnServer, names sets.Set[string]) (_ mask.Values, complete bool)
	byNamespace func() map[namespaceOnServer]*referredInNamespace
}

type namespaceOnServer struct {
	server    *read.Server
	namespace string
}

type referredInNamespace struct {
	objects []*desired

	once sync.Once
	// known names the Secrets whose values are here, or are gathered as the pass's own.
	known    sets.Set[string]
	values   mask.Values
	complete bool
}

func newReferredSecrets(ctx context.Context, runs []*reconcilerRun) *referredSecrets {
	return &referredSecrets{
		read: func(in namespaceOnServer, names sets.Set[string]) (mask.Values, bool) {
			return in.readSecrets(ctx, names)
		},
		byNamespace: sync.OnceValue(func() map[namespaceOnServer]*referredInNamespace {
			groups := map[namespaceOnServer]*referredInNamespace{}
			for o := range allObjects(runs) {
				if in := (namespaceOnServer{o.server, o.Namespace}); o.Policy.IsAuthored() && o.server != nil && o.Namespace != "" {
					if groups[in] == nil {
						groups[in] = &referredInNamespace{}
					}
					groups[in].objects = append(groups[in].objects, o)
				}
			}
			return groups
		}),
	}
}

// valuesFor returns the values that an object, in the given forms, may have copies of.
func (r *referredSecrets) valuesFor(o *desired, forms []plan.Body) (values []mask.Values, complete bool) {
	in := namespaceOnServer{o.server, o.Namespace}
	if r == nil || r.byNamespace()[in] == nil {
		return nil, true
	}
	n := r.byNamespace()[in]
	n.once.Do(func() {
		own, referred := sets.New[string](), sets.New[string]()
		for _, other := range n.objects {
			if kinds.Of(other.Kind).Confidential {
				own.Insert(other.Name)
			} else {
				referred.Insert(mask.ReferredSecrets(bodyOf(other.Object, nil)).UnsortedList()...)
			}
		}
		n.known = own.Union(referred)
		n.values, n.complete = r.read(in, referred.Difference(own))
	})
	// The live object may refer to a Secret that no desired one does.
	further := mask.ReferredSecrets(forms...).Difference(n.known)
	if len(further) == 0 {
		return []mask.Values{n.values}, n.complete
	}
	more, complete := r.read(in, further)
	return []mask.Values{n.values, more}, complete && n.complete
}

func (in namespaceOnServer) readSecrets(ctx context.Context, secrets sets.Set[string]) (_ mask.Values, complete bool) {
	var names []kube.Name
	for name := range secrets {
		names = append(names, kube.Name{Namespace: in.namespace, Name: name})
	}
	in.server.Load(ctx, plan.Secret, names)
	collector, complete := mask.NewCollector(), true
	for _, name := range names {
		switch live, err := in.server.Get(ctx, plan.Secret, name); {
		case live != nil:
			collector.Add(live.Object)
		case mayHideValues(err):
			complete = false
		}
	}
	return collector.Values(), complete
}

// mayHideValues reports whether a Secret that could not be read may have values that we should know.
// One that the user may not read does not count, or no role without Secrets could see a diff.
func mayHideValues(err error) bool {
	return err != nil && !apierrors.IsForbidden(err) && !errors.Is(err, plan.ErrNoAPI)
}
