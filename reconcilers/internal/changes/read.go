// Package changes compares a cluster with something other than its desired
// state: its past, other clusters, or the manifests that a change starts from.
// It writes nothing to any server.
package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxLists lets the kinds of an ordinary cluster be listed in one round trip.
const maxLists = 48

// A request says what to read of a cluster.
type request struct {
	name   string
	labels map[string]string
	now    time.Time
	scope  snapshot.Scope
	// earlier, if set, picks a former revision of a release to read as well; zero for none.
	earlier func(helm.History) int
	// former, if set, holds objects of a snapshot. One that still has that version is taken from there, which saves its memory.
	former  map[key]*snapshot.Object
	secrets *secrets
}

// A reading is a live cluster in the form of a snapshot. Its secrets are not masked.
type reading struct {
	*snapshot.Cluster
	secrets *secrets
	// earlier holds the former revisions of releases that were asked for.
	earlier map[key]*snapshot.Object
	// rendered compares the Secrets of each release with those of the revision that the snapshot saw.
	rendered map[key]renderedKeys
	// lacksSecrets is set if the Secrets of the scope may not be listed, so that not all of their copies are recognised.
	lacksSecrets bool
}

func (r *reading) warnings() []report.Warning {
	if !r.lacksSecrets {
		return nil
	}
	return []report.Warning{plan.RightMissing(plan.User, "list", plan.Secret, "copies of their values in other objects are masked only under names such as DB_PASSWORD, or if an object refers to one that you may get")}
}

// secrets gathers the values whose copies must be masked. It is safe for concurrent use.
type secrets struct {
	mu        sync.Mutex
	collector *mask.Collector
	// ofReleases holds the values of releases that went into Secrets. They are masked in releases alone.
	ofReleases map[string]bool
	// values must not be called before all are gathered.
	values func() mask.Values
}

func newSecrets() *secrets {
	s := &secrets{collector: mask.NewCollector(), ofReleases: map[string]bool{}}
	s.values = sync.OnceValue(func() mask.Values {
		defer func() { s.collector = nil }()
		return s.collector.Values()
	})
	return s
}

func (s *secrets) add(bodies ...plan.Body) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.collector.Add(bodies...)
}

func (s *secrets) addReleaseValues(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		s.ofReleases[value] = true
	}
}

// A reader fills a reading from many goroutines.
type reader struct {
	request
	view    plan.View
	filters []filter.Objects

	mu sync.Mutex
	*reading
	// lost is set if the server stopped answering, after which what was read is only some part or other.
	lost error
}

// readCluster lists every kind. A kind that fails is named in the result, unless nothing can be read at all.
func readCluster(ctx context.Context, view plan.View, asked request) (*reading, error) {
	filters, err := filtersOf(asked.scope)
	if err != nil {
		return nil, err
	}
	r := &reader{request: asked, view: view, filters: filters}
	r.reading = &reading{
		Cluster: &snapshot.Cluster{Name: asked.name, Labels: asked.labels, Time: asked.now.UTC(), Scope: asked.scope},
		secrets: asked.secrets, earlier: map[key]*snapshot.Object{}, rendered: map[key]renderedKeys{},
	}
	var reads parallel.ErrGroup
	reads.Go(func() (err error) {
		r.Identity, err = view.Identity(ctx)
		r.Identity.UID = snapshot.Digest(r.Identity.UID)
		return err
	})
	reads.Go(func() error { return r.readSecrets(ctx) })
	reads.Go(func() error { return r.readReleases(ctx) })
	reads.Go(func() error { return r.readOtherKinds(ctx) })
	if err := cmp.Or(reads.Wait(), context.Cause(ctx), r.lost); err != nil {
		return nil, err
	}
	if r.lacksSecrets {
		if err := r.readReferredSecrets(ctx); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.Objects, func(a, b *snapshot.Object) int { return keyOf(a).compare(keyOf(b)) })
	slices.SortFunc(r.Unread, func(a, b snapshot.Unread) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return r.reading, nil
}

func filtersOf(scope snapshot.Scope) (filters []filter.Objects, _ error) {
	for _, text := range scope.Objects {
		objects, err := filter.ParseObjects(text)
		if err != nil {
			return nil, fmt.Errorf("--object: %w", err)
		}
		filters = append(filters, objects)
	}
	return filters, nil
}

// namespaces lists where to look. The empty one stands for all.
func (r *reader) namespaces() []string {
	if len(r.scope.Namespaces) == 0 {
		return []string{""}
	}
	return r.scope.Namespaces
}

func (r *reader) takes(ref plan.Ref) bool {
	return (len(r.scope.Namespaces) == 0 || slices.Contains(r.scope.Namespaces, ref.Namespace)) && filter.Selects(r.filters, ref)
}

func (r *reader) readOtherKinds(ctx context.Context) error {
	catalog, err := r.view.Catalog(ctx)
	if err != nil {
		return err
	}
	for _, gap := range catalog.Gaps {
		if api, ok := errors.AsType[*plan.DiscoveryError](gap); ok {
			r.noteUnread(plan.Kind{APIVersion: api.APIVersion}, "", "", gap)
		}
	}
	var queries []plan.Query
	for _, kind := range catalog.Kinds {
		switch {
		case kinds.IsChurned(kind):
			r.LeftOut = append(r.LeftOut, snapshot.GroupKind(kind))
		case kind == plan.Secret || !filter.SelectsKind(r.filters, kind):
		case kind.Namespaced || len(r.scope.Namespaces) == 0:
			for _, namespace := range r.namespaces() {
				queries = append(queries, plan.Query{Kind: kind, Namespace: namespace})
			}
		}
	}
	slices.Sort(r.LeftOut)
	parallel.Each(len(queries), maxLists, func(i int) {
		if err := r.list(ctx, queries[i]); err != nil && !errors.Is(err, plan.ErrNoAPI) {
			r.noteUnread(queries[i].Kind, queries[i].Namespace, "", err)
		}
	})
	return nil
}

// readSecrets reads all Secrets whatever the scope, since any object may hold a copy of any of them.
// Only a refusal lets the reading go on without them: after another failure, copies would stay unmasked.
func (r *reader) readSecrets(ctx context.Context) error {
	query := plan.Query{Kind: plan.Secret, Fields: deployers.NoHelmRecords}
	err := r.list(ctx, query)
	if !apierrors.IsForbidden(err) {
		return err
	}
	for _, query.Namespace = range r.namespaces() {
		if query.Namespace != "" {
			err = r.list(ctx, query)
		}
		if apierrors.IsForbidden(err) {
			r.lacksSecrets = true
			r.noteUnread(plan.Secret, query.Namespace, "", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readReferredSecrets is for a user who may get Secrets, but not list them.
func (r *reader) readReferredSecrets(ctx context.Context) error {
	references := mask.ReferencesOf("")
	for _, o := range r.Objects {
		references.Add(o.Namespace, plan.MapAt(o.Body.Decode()))
	}
	found, err := r.view.ReferredSecrets(ctx, references.SecretNames)
	for _, secret := range found {
		r.request.secrets.add(secret.Object)
	}
	return err
}

// list keeps nothing of a kind unless all of its pages have come.
func (r *reader) list(ctx context.Context, query plan.Query) error {
	var found []*snapshot.Object
	err := r.view.Scan(ctx, query, plan.Visitor{
		Start: func() { found = nil },
		Visit: func(live *plan.Live) {
			if query.Kind == plan.Secret {
				r.request.secrets.add(live.Object)
			}
			ref := query.Kind.On(plan.User, live.GetNamespace(), live.GetName())
			if r.takes(ref) && !kinds.IsDerived(ref.Kind, live) && !helm.IsRecord(live) {
				found = append(found, r.objectOf(ref, live))
			}
		},
	})
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Objects = append(r.Objects, found...)
	}
	return err
}

func (r *reader) noteUnread(kind plan.Kind, namespace, name string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isWholeGroup := kind.Name == ""
	if _, failed := errors.AsType[*kube.ServerError](err); failed && !isWholeGroup {
		r.lost = err
	}
	isLeftOut := !isWholeGroup && !filter.SelectsKind(r.filters, kind)
	// The APIs of metrics store nothing.
	if isLeftOut || strings.HasSuffix(kind.Group(), "metrics.k8s.io") {
		return
	}
	r.Unread = append(r.Unread, snapshot.Unread{
		Group: kind.Group(), Kind: kind.Name, Resource: kind.Resource, Namespace: namespace, Name: name, Reason: err.Error(),
	})
}

// objectOf takes the body of an object that nobody else holds.
func (r *reader) objectOf(ref plan.Ref, live *plan.Live) *snapshot.Object {
	uid := snapshot.Digest(string(live.GetUID()))
	if former := r.former[keyOfRef(ref)]; former != nil && former.UID == uid && former.ResourceVersion == live.GetResourceVersion() {
		return former
	}
	o := &snapshot.Object{
		APIVersion: ref.Kind.APIVersion, Kind: ref.Kind.Name, Resource: ref.Kind.Resource, Namespace: ref.Namespace, Name: ref.Name,
		UID: uid, ResourceVersion: live.GetResourceVersion(), Generation: live.GetGeneration(),
		Created: live.GetCreationTimestamp().UTC(), GenerateName: live.GetGenerateName(), ManagedFields: snapshot.NewJSON(live.ManagedFields),
	}
	o.Body = snapshot.Encode(bodyOf(ref.Kind, live.Object))
	return o
}

// bodyOf reduces an object, in place, to what is compared.
func bodyOf(kind plan.Kind, object plan.Body) plan.Body {
	kinds.DropChurn(kind, object)
	delete(object, "apiVersion")
	delete(object, "kind")
	for _, name := range []string{"name", "generateName", "namespace"} {
		delete(plan.MapAt(object, "metadata"), name)
	}
	return object
}
