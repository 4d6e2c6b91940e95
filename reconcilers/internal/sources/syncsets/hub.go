package syncsets

import (
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"
)

// A hub is what Hive's hub holds for one cluster.
type hub struct {
	// sets are those that apply, in the order in which Hive applies them.
	sets []*set
	// entries is nil if ClusterSyncs may not be read.
	entries map[plan.Ref]*entry
	// listed holds every set that was looked at, whether it applies or not.
	listed []*plan.Live
}

func (r *Reconciler) readHub(ctx context.Context, cluster *plan.Cluster, read plan.Reader) (*hub, error) {
	clusterSync := hive.ClusterSyncKind.On(plan.Management, cluster.Ref.Namespace, cluster.Ref.Name)
	read.Prefetch(ctx, clusterSync)
	own, shared, err := listSets(ctx, read.On(plan.Management), cluster.Ref.Namespace, false)
	if err != nil {
		return nil, err
	}
	h := &hub{listed: slices.Concat(own, shared)}
	for _, object := range own {
		refs, _ := object.Field("spec", "clusterDeploymentRefs").([]any)
		if slices.ContainsFunc(refs, func(ref any) bool { return plan.MapAt(ref)["name"] == cluster.Ref.Name }) {
			h.sets = append(h.sets, newSet(hive.SyncSetKind, object))
		}
	}
	for _, s := range r.selectorSets.of(shared) {
		if s.selector.Matches(labels.Set(cluster.Labels)) {
			h.sets = append(h.sets, s)
		}
	}
	h.entries, err = readEntries(ctx, read, clusterSync)
	return h, err
}

// listSets returns the SyncSets of a namespace and all SelectorSyncSets, each sorted by name.
func listSets(ctx context.Context, management plan.View, namespace string, metadataOnly bool) (own, shared []*plan.Live, _ error) {
	var listing parallel.ErrGroup
	list := func(into *[]*plan.Live, kind plan.Kind, namespace string) {
		listing.Go(func() (err error) {
			if *into, err = management.List(ctx, plan.Query{Kind: kind, Namespace: namespace, MetadataOnly: metadataOnly}); errors.Is(err, plan.ErrNoAPI) {
				return nil
			}
			return err
		})
	}
	list(&own, hive.SyncSetKind, namespace)
	list(&shared, selectorSetKind, "")
	err := listing.Wait()
	return own, shared, err
}

func readEntries(ctx context.Context, read plan.Reader, clusterSync plan.Ref) (map[plan.Ref]*entry, error) {
	object, err := read.Get(ctx, clusterSync)
	if errors.Is(err, plan.ErrNoAPI) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	entries := map[plan.Ref]*entry{}
	if object == nil {
		return entries, err
	}
	var decoded struct {
		Status struct {
			Own    []entry `json:"syncSets"`
			Shared []entry `json:"selectorSyncSets"`
		} `json:"status"`
	}
	if err := object.Decode(&decoded); err != nil {
		return nil, err
	}
	for i, e := range decoded.Status.Own {
		entries[hive.SyncSetKind.On(plan.Management, clusterSync.Namespace, e.Name)] = &decoded.Status.Own[i]
	}
	for i, e := range decoded.Status.Shared {
		entries[selectorSetKind.On(plan.Management, "", e.Name)] = &decoded.Status.Shared[i]
	}
	return entries, nil
}

// isPending reports whether Hive has yet to deliver a set as it is now.
func (h *hub) isPending(s *set) bool {
	e := h.entries[s.ref]
	return h.entries != nil && (e == nil || e.Generation != s.object.GetGeneration())
}

// verifier keeps a delivery that Hive made during the pass from being taken for drift, and undone.
func (h *hub) verifier(namespace string) func(context.Context, plan.Reader) error {
	return func(ctx context.Context, fresh plan.Reader) error {
		own, shared, err := listSets(ctx, fresh.On(plan.Management), namespace, true)
		same := func(a, b *plan.Live) bool { return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() }
		if err == nil && !slices.EqualFunc(h.listed, slices.Concat(own, shared), same) {
			return plan.ErrOutdated
		}
		return err
	}
}

// readSecret returns nil if the Secret is absent.
func readSecret(ctx context.Context, read plan.Reader, s *set, ref plan.Ref) (*plan.Live, error) {
	if s.selector != nil {
		// The clusters of a check share the answer to a list by name, and not that to a get.
		found, err := read.On(plan.Management).List(ctx, plan.Query{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
		if len(found) > 0 {
			return found[0], nil
		}
		if !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return read.Get(ctx, ref)
}

// A setCache decodes each SelectorSyncSet once for all clusters. It holds the latest list alone.
type setCache struct {
	mu   sync.Mutex
	sets map[revision]*set
}

type revision struct{ uid, version string }

func (c *setCache) of(objects []*plan.Live) []*set {
	c.mu.Lock()
	defer c.mu.Unlock()
	sets, latest := make([]*set, len(objects)), make(map[revision]*set, len(objects))
	for i, object := range objects {
		key := revision{string(object.GetUID()), object.GetResourceVersion()}
		if sets[i] = c.sets[key]; sets[i] == nil {
			sets[i] = newSet(selectorSetKind, object)
		}
		latest[key] = sets[i]
	}
	c.sets = latest
	return sets
}
