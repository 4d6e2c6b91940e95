package notify

import (
	"context"
	"errors"
	"hash/maphash"
	"net"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// probation keeps a proxy that grants each watch and ends it at once from
// making us read everything again without a pause.
const probation = time.Second

// A scope is what one watch covers. An empty namespace or name stands for any.
type scope struct {
	pool  *kube.Pool
	route kube.RouteKey
	kind  plan.Kind
	kube.Name
}

// A stream is one watch, run by client-go's reflector. It is the reflector's
// source and its store, and stores nothing. The hub's lock guards its fields.
type stream struct {
	scope
	hub    *Hub
	client *kube.Client
	stop   context.CancelFunc
	// liveSince is from when every change is sure to be seen; zero until then.
	liveSince time.Time
	// onProbation is set if the watch counts only once it has lasted.
	onProbation bool
	// taps holds the interests in the stream by their namespace and name.
	taps map[kube.Name][]*tap
}

func (s *stream) live() bool { return !s.liveSince.IsZero() }

// A tap is one subscriber's interest in a stream.
type tap struct {
	interest   read.Interest
	selector   labels.Selector
	subscriber *Subscription
	stream     *stream
	// seen has a digest of each object that an interest in labels only has been told
	// of. Only the stream's own goroutine uses it.
	seen map[types.UID]uint64
}

// run returns when the watch cannot go on without a gap.
func (s *stream) run(ctx context.Context) error {
	if s.client == nil {
		return net.ErrClosed
	}
	// The subscribers report what matters.
	silent := logr.Discard()
	options := cache.ReflectorOptions{Name: s.kind.Resource, Logger: &silent}
	reflector := cache.NewReflectorWithOptions(listWatch{s.listWatch()}, &metav1.PartialObjectMetadata{}, s, options)
	err := reflector.ListAndWatchWithContext(logr.NewContext(ctx, silent))
	if err == nil {
		err = errors.New("the watch ended")
	}
	return err
}

func (s *stream) listWatch() *cache.ListWatch {
	query := plan.Query{Kind: s.kind, Namespace: s.Namespace, Name: s.Name.Name, MetadataOnly: true, Limit: 1}
	return &cache.ListWatch{
		// The list only tells where to start, so one item is too many already.
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			page, err := s.client.ListPage(ctx, query, "", func(kube.Name) bool { return false })
			return &metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: page.ResourceVersion}}, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := s.client.Watch(ctx, query, options.ResourceVersion)
			switch {
			case err == nil && s.onProbation:
				time.AfterFunc(probation, func() { s.hub.established(s) })
			case err == nil:
				s.hub.established(s)
			case !apierrors.IsForbidden(err) && !apierrors.IsTooManyRequests(err):
				// The reflector would quietly retry a refused connection, and
				// nobody would learn that the server is down.
				err = errors.New(err.Error())
			}
			return events, err
		},
	}
}

// listWatch keeps the reflector from streaming every object at the start.
type listWatch struct{ *cache.ListWatch }

func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (s *stream) Add(object any) error        { return s.dispatch(object, false) }
func (s *stream) Update(object any) error     { return s.dispatch(object, false) }
func (s *stream) Delete(object any) error     { return s.dispatch(object, true) }
func (s *stream) Replace([]any, string) error { return nil }
func (s *stream) Resync() error               { return nil }

func (s *stream) dispatch(item any, deleted bool) error {
	object, ok := item.(*metav1.PartialObjectMetadata)
	if !ok {
		return nil
	}
	version := object.ResourceVersion
	if deleted {
		version = ""
	}
	names := []kube.Name{{}, {Name: object.Name}}
	if object.Namespace != "" {
		names = append(names, kube.Name{Namespace: object.Namespace}, kube.Name{Namespace: object.Namespace, Name: object.Name})
	}
	s.hub.mu.RLock()
	defer s.hub.mu.RUnlock()
	for _, name := range names {
		for _, t := range s.taps[name] {
			if t.concerns(&object.ObjectMeta, deleted) && !t.interest.Except.Has(object.Namespace, object.Name) && t.isNews(object, deleted) {
				t.subscriber.listener.Changed(t.interest, version)
			}
		}
	}
	return nil
}

func (t *tap) concerns(object *metav1.ObjectMeta, deleted bool) bool {
	selected := t.selector == nil || t.selector.Matches(labels.Set(object.Labels))
	if t.interest.Departure {
		return deleted || !selected
	}
	return selected && (t.interest.Trigger == nil || t.fires(object, deleted))
}

// fires runs a source's code on the stream's goroutine. If that panics, the change counts, and a pass looks at it.
func (t *tap) fires(object *metav1.ObjectMeta, deleted bool) (fires bool) {
	err := parallel.Recover(func() error { fires = t.interest.Trigger.Fires(t.interest.Kind, object, deleted); return nil })
	return fires || err != nil
}

var digestSeed = maphash.MakeSeed()

// isNews is false for an update that an interest in labels only can do without.
func (t *tap) isNews(object *metav1.PartialObjectMetadata, deleted bool) bool {
	if !t.interest.LabelsOnly || deleted || object.DeletionTimestamp != nil {
		delete(t.seen, object.UID)
		return true
	}
	if t.seen == nil {
		t.seen = map[types.UID]uint64{}
	}
	last, known := t.seen[object.UID]
	t.seen[object.UID] = maphash.String(digestSeed, labels.Set(object.Labels).String())
	return !known || t.seen[object.UID] != last
}
