package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// referredSecrets reads the Secrets that the objects of a pass refer to and no source has, such as a
// chart's existingSecret. It reads those of a server when the first of its objects is masked,
// since a value may be pasted into any namespace.
type referredSecrets struct {
	// read returns the values of some Secrets, and one that it failed to read.
	read func(*read.Server, plan.SecretNames) (mask.Values, *unreadSecret)
	// readNamespace is set if objects are audited. Their metadata does not tell which Secrets
	// they refer to, so it reads all those beside an object that is shown.
	readNamespace func(_ *read.Server, namespace string, known secretNames) (mask.Values, *unreadSecret)
	byServer      map[*read.Server]*referredOnServer
	// unread is set once a Secret could not be read, and values are hidden for that.
	unread atomic.Pointer[unreadSecret]
}

type secretNames = sets.Set[types.NamespacedName]

type referredOnServer struct {
	// known names the Secrets that are gathered as the pass's own, or by values.
	known  secretNames
	values func() (mask.Values, *unreadSecret)
	// byNamespace holds such a function for each namespace whose Secrets are all read.
	byNamespace sync.Map
}

func newReferredSecrets(ctx context.Context, runs []*reconcilerRun, all references) *referredSecrets {
	r := &referredSecrets{byServer: map[*read.Server]*referredOnServer{}}
	r.read = func(server *read.Server, names plan.SecretNames) (mask.Values, *unreadSecret) {
		found, err := server.ReferredSecrets(ctx, names)
		collector := mask.NewCollector()
		for _, secret := range found {
			collector.Add(secret.Object)
		}
		return collected(collector, err)
	}
	if slices.ContainsFunc(runs, (*reconcilerRun).audits) {
		r.readNamespace = func(server *read.Server, namespace string, known secretNames) (mask.Values, *unreadSecret) {
			collector := mask.NewCollector()
			query := plan.Query{Kind: plan.Secret, Namespace: namespace, Fields: deployers.NoHelmRecords}
			err := server.Each(ctx, query, func(name kube.Name) bool { return !known.Has(types.NamespacedName(name)) }, func(secret *plan.Live) { collector.Add(secret.Object) })
			return collected(collector, read.UnreadSecret(kube.Name{Namespace: namespace, Name: "*"}, err))
		}
	}
	own := map[*read.Server]secretNames{}
	for o := range allObjects(runs) {
		if !o.Policy.IsAuthored() || o.server == nil {
			continue
		} else if own[o.server] == nil {
			own[o.server] = secretNames{}
		}
		if kinds.Of(o.Kind).Confidential {
			own[o.server].Insert(types.NamespacedName(nameOf(o.Ref)))
		}
	}
	for server, gathered := range own {
		others := all[server.Key].Without(gathered)
		r.byServer[server] = &referredOnServer{
			known:  gathered.Union(others.Certain).Union(others.Possible),
			values: sync.OnceValues(func() (mask.Values, *unreadSecret) { return r.read(server, others) }),
		}
	}
	return r
}

func collected(collector *mask.Collector, err error) (mask.Values, *unreadSecret) {
	if err != nil {
		return collector.Values(), &unreadSecret{err: err}
	}
	return collector.Values(), nil
}

func (run *reconcilerRun) audits() bool {
	return slices.ContainsFunc(run.plans, func(d *placedPlan) bool { return d.Scan != nil })
}

// valuesFor returns the values that an object, in the given forms, may have copies of.
func (r *referredSecrets) valuesFor(o *desired, forms []plan.Body) ([]mask.Values, *unreadSecret) {
	if r == nil || r.byServer[o.server] == nil {
		return nil, nil
	}
	on := r.byServer[o.server]
	var values []mask.Values
	var unread *unreadSecret
	add := func(more mask.Values, alsoUnread *unreadSecret) {
		values, unread = append(values, more), cmp.Or(unread, alsoUnread)
	}
	add(on.values())
	if r.readNamespace != nil && o.Namespace != "" {
		beside := sync.OnceValues(func() (mask.Values, *unreadSecret) { return r.readNamespace(o.server, o.Namespace, on.known) })
		once, _ := on.byNamespace.LoadOrStore(o.Namespace, beside)
		add(once.(func() (mask.Values, *unreadSecret))())
	}
	// A form that was made or read since may refer to one more.
	if further := mask.ReferencesOf(o.Namespace, forms...).Without(on.known); !further.IsEmpty() {
		add(r.read(o.server, further))
	}
	r.unread.CompareAndSwap(nil, unread)
	return values, unread
}

// warnings say why values are hidden that are no secrets themselves.
func (r *referredSecrets) warnings() []report.Warning {
	if r == nil || r.unread.Load() == nil {
		return nil
	}
	return []report.Warning{{ID: "ValuesHidden", Message: "values are hidden: " + r.unread.Load().err.Error()}}
}

// secretNamesOf returns the texts that name a Secret which a run has or refers to.
func secretNamesOf(ctx context.Context, run *reconcilerRun) sets.Set[string] {
	own, referred := secretNames{}, mask.ReferencesOf("")
	var server *read.Server
	for _, o := range run.objects {
		if server = cmp.Or(server, o.server); kinds.Of(o.Kind).Confidential {
			own.Insert(types.NamespacedName(nameOf(o.Ref)))
		} else {
			referred.Add(o.Namespace, bodyOf(o.Object, nil))
		}
	}
	if server != nil {
		// After a failure, a name is only hidden.
		existing, _ := server.ExistingSecrets(ctx, referred.Possible.Difference(own))
		own = own.Union(existing)
	}
	for secret := range own {
		referred.Names.Insert(secret.Name, secret.String())
	}
	return referred.Names
}
