package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// referredSecrets reads the Secrets that the objects of a pass refer to and no source has, such as a
// chart's existingSecret. It reads those of a server when the first of its objects is masked,
// since a value may be pasted into any namespace.
type referredSecrets struct {
	// read returns the values of some Secrets, and one that it failed to read.
	read     func(*read.Server, mask.References) (mask.Values, *unreadSecret)
	byServer func() map[*read.Server]*referredOnServer
	// unread is set once a Secret could not be read, and values are hidden for that.
	unread atomic.Pointer[unreadSecret]
}

type secretNames = sets.Set[types.NamespacedName]

type referredOnServer struct {
	objects []*desired

	once sync.Once
	// known names the Secrets that have been looked for, or are gathered as the pass's own.
	known  secretNames
	values mask.Values
	unread *unreadSecret
}

// referredReaders is how many Secrets are read at a time, where no list has them.
const referredReaders = 8

func newReferredSecrets(ctx context.Context, runs []*reconcilerRun) *referredSecrets {
	return &referredSecrets{
		read: func(server *read.Server, references mask.References) (mask.Values, *unreadSecret) {
			return readSecrets(ctx, server, references)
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
		own, references := referencesOf(on.objects)
		on.known = own.Union(references.Certain).Union(references.Possible)
		on.values, on.unread = r.read(o.server, references.Without(own))
	})
	// The live object may refer to a Secret that no desired one does.
	values, unread := []mask.Values{on.values}, on.unread
	if further := mask.ReferencesOf(o.Namespace, forms...).Without(on.known); len(further.Certain)+len(further.Possible) > 0 {
		more, alsoUnread := r.read(o.server, further)
		values, unread = append(values, more), cmp.Or(unread, alsoUnread)
	}
	r.unread.CompareAndSwap(nil, unread)
	return values, unread
}

// warnings say why values are hidden that are no secrets themselves.
func (r *referredSecrets) warnings() []report.Warning {
	if r == nil || r.unread.Load() == nil {
		return nil
	}
	return []report.Warning{{ID: "ValuesHidden", Message: "values are hidden: " + r.unread.Load().failure().Error()}}
}

// referencesOf returns the Secrets among some objects, and what the others say of Secrets.
func referencesOf(objects []*desired) (own secretNames, references mask.References) {
	own, references = secretNames{}, mask.ReferencesOf("")
	for _, o := range objects {
		if kinds.Of(o.Kind).Confidential {
			own.Insert(types.NamespacedName(nameOf(o.Ref)))
		} else {
			references.Add(o.Namespace, bodyOf(o.Object, nil))
		}
	}
	return own, references
}

// secretNamesOf returns the texts that name a Secret which a run has or refers to.
func secretNamesOf(ctx context.Context, run *reconcilerRun) sets.Set[string] {
	objects := slices.Collect(maps.Values(run.objects))
	own, references := referencesOf(objects)
	if i := slices.IndexFunc(objects, func(o *desired) bool { return o.server != nil }); i >= 0 {
		// After a failure, a name is only hidden.
		existing, _ := existingSecrets(ctx, objects[i].server, references.Possible.Difference(own))
		own = own.Union(existing)
	}
	for secret := range own {
		references.Names.Insert(secret.Name, secret.String())
	}
	return references.Names
}

// existingSecrets returns those of the possible names that are a Secret's. It asks for
// none of them, since that would put what may be a password into the audit log.
func existingSecrets(ctx context.Context, server *read.Server, possible secretNames) (existing secretNames, unread *unreadSecret) {
	unique := sets.New[string]()
	for name := range possible {
		unique.Insert(name.Namespace)
	}
	namespaces := sets.List(unique)
	names, errs := make([][]string, len(namespaces)), make([]error, len(namespaces))
	parallel.Each(len(namespaces), referredReaders, func(i int) { names[i], errs[i] = readableSecrets(ctx, server, namespaces[i]) })
	existing = secretNames{}
	for i, namespace := range namespaces {
		for _, name := range names[i] {
			existing.Insert(types.NamespacedName{Namespace: namespace, Name: name})
		}
		if errs[i] != nil {
			unread = &unreadSecret{Ref: plan.Secret.On(plan.User, namespace, "*"), err: errs[i]}
		}
	}
	return existing.Intersection(possible), unread
}

// readableSecrets names the Secrets of a namespace that the user may read. It fails if there may be others.
func readableSecrets(ctx context.Context, server *read.Server, namespace string) (names []string, _ error) {
	listed, err := server.List(ctx, plan.Query{Kind: plan.Secret, Namespace: namespace, MetadataOnly: true})
	if apierrors.IsForbidden(err) {
		gettable, reviewErr := server.Gettable(ctx, plan.Secret, namespace)
		if gettable.All || mayHideValues(reviewErr) {
			return nil, err
		}
		return gettable.Names, nil
	} else if mayHideValues(err) {
		return nil, err
	}
	for _, secret := range listed {
		names = append(names, secret.GetName())
	}
	return names, nil
}

func readSecrets(ctx context.Context, server *read.Server, references mask.References) (mask.Values, *unreadSecret) {
	existing, unread := existingSecrets(ctx, server, references.Possible)
	var names []kube.Name
	for name := range references.Certain.Union(existing) {
		names = append(names, kube.Name(name))
	}
	server.Load(ctx, plan.Secret, names)
	found, errs := make([]*plan.Live, len(names)), make([]error, len(names))
	parallel.Each(len(names), referredReaders, func(i int) { found[i], errs[i] = server.Get(ctx, plan.Secret, names[i]) })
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
