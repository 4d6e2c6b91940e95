package plan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

// ErrNoAPI is wrapped by the error of a read whose kind the server does not serve.
var ErrNoAPI = errors.New("the server does not serve this kind")

// ErrOutdated says that somebody else changed what a plan was made from. When a
// WantFunc returns it, a repair plans again.
var ErrOutdated = errors.New("somebody else changed the object meanwhile")

// A View reads from one API server. It connects on first use, answers a
// repeated read from memory for the rest of the pass, and records each read so
// that watch mode can follow it. It is safe for concurrent use.
//
// Absent, forbidden and unreachable are three answers: only the first is a nil
// object without an error. Errors name what was read, and unwrap to the API's
// status error.
type View interface {
	// Get returns nil if the object is absent.
	Get(ctx context.Context, kind Kind, namespace, name string) (*Live, error)
	// List returns the matching objects, sorted by namespace and name.
	List(ctx context.Context, query Query) ([]*Live, error)
	// Scan shows each matching object to a visitor, and remembers none.
	Scan(ctx context.Context, query Query, visitor Visitor) error
	// Catalog lists the kinds of which objects can be created, listed and watched.
	Catalog(ctx context.Context) (Catalog, error)
	// Kind looks up how the server serves a kind.
	Kind(ctx context.Context, apiVersion, name string) (Kind, error)
	// Versions lists the served versions of a group, the preferred one first.
	// A group that is not served has none.
	Versions(ctx context.Context, group string) ([]string, error)
	// Schema fetches the server's own schema of a kind, which is slow. It is
	// nil if the server publishes none.
	Schema(ctx context.Context, kind Kind) (*schema.Node, error)
	// Identity tells which cluster the server belongs to.
	Identity(ctx context.Context) (Identity, error)
	// Download gets a file from a Pod by port-forward. It is neither remembered nor recorded.
	Download(ctx context.Context, file PodFile) ([]byte, error)
	// ReferredSecrets returns those that the user may read, to mask their copies by. After an error there may be more.
	ReferredSecrets(ctx context.Context, names SecretNames) ([]*Live, error)
}

// SecretNames are those that some objects refer to.
type SecretNames struct {
	Certain sets.Set[types.NamespacedName]
	// Possible ones are under a key such as "secret". Each may be a secret value
	// instead, and so must not be sent to a server, whose logs keep names.
	Possible sets.Set[types.NamespacedName]
}

// IsEmpty reports whether there is no name.
func (n SecretNames) IsEmpty() bool { return len(n.Certain)+len(n.Possible) == 0 }

type guessKey struct{}

// Guessing marks reads that are sent before it is known that they are needed. A
// view remembers their answers, but nothing depends on them until they are repeated.
func Guessing(ctx context.Context) context.Context { return context.WithValue(ctx, guessKey{}, true) }

// IsGuessing reports whether ctx comes from Guessing.
func IsGuessing(ctx context.Context) bool { return ctx.Value(guessKey{}) != nil }

// Naming picks the objects that have Name at a field. The path may end in a list or
// pass through one, as "spec.clusters" and "metadata.ownerReferences.name" do.
type Naming struct {
	Field, Name string
	// Key, if set, is a last step that may hold dots, such as a label's key.
	Key string
}

// A Query selects objects of one kind.
type Query struct {
	Kind Kind
	// Namespace is empty for all namespaces.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// Name keeps only the objects of that name, one in each namespace.
	Name string
	// Except, if set, leaves out some objects, so that their changes are of no
	// concern to the plan. Queries are compared, so use the same one each time.
	Except *Names
	// Naming, if set, keeps only the objects that have a name. All are still
	// read and watched, but a large fleet is spared a search for each cluster.
	Naming Naming
	// MetadataOnly spares the transfer of the objects' bodies.
	MetadataOnly bool
	// MayBeStale lets the server answer from its cache, in one piece, which spares it
	// reading each object from etcd. Use only the objects whose resourceVersion another read confirms.
	MayBeStale bool
	// Packed is for Secrets whose data is compressed, which it would be a waste to compress again for the way.
	Packed bool
	// LabelsOnly spares watch mode the updates that change neither an object's
	// labels nor whether it is being deleted, such as a Node's heartbeats. That
	// holds for those of the objects that the plan wants, too.
	LabelsOnly bool
	// Limit, if positive, returns no more than that many.
	Limit int
}

// Names is a set of objects of one kind.
type Names map[types.NamespacedName]bool

// Has reports whether the set, which may be nil, has an object.
func (n *Names) Has(namespace, name string) bool {
	return n != nil && (*n)[types.NamespacedName{Namespace: namespace, Name: name}]
}

// A Reader is a reconciler's view of the world during one pass.
//
// An object that an earlier reconciler wants is read as it will be after
// repair, so a diff shows a whole chain and a tampered input does not spread.
type Reader interface {
	// On returns the view of one of the cluster's servers.
	On(server Server) View
	// Get returns nil if the object is absent.
	Get(ctx context.Context, ref Ref) (*Live, error)
	// Prefetch starts reads and returns at once. Naming all inputs first makes
	// them cost one round trip.
	Prefetch(ctx context.Context, refs ...Ref)
	// Preload reads objects that the plan is going to want, in the engine's batches,
	// and returns when they are there. A plan that waits for other reads anyway so
	// saves a round trip. Nothing depends on these reads.
	Preload(ctx context.Context, refs ...Ref)
	// PreloadPlans does the same for the objects of plans that are ready.
	PreloadPlans(ctx context.Context, plans []Plan)
	// Failed reports whether an earlier reconciler ran and has no plan. What it
	// keeps is then read as it is stored, and may have been tampered with.
	Failed(reconciler string) bool
	// WantedBy names the first earlier reconciler that wants an object; empty if none does.
	WantedBy(ref Ref) string
	// IsOnlyAmended reports whether that reconciler only changes the object, which somebody else has made.
	IsOnlyAmended(ref Ref) bool
	// Selects reports whether the user has asked for an object, and has not ignored all of it.
	Selects(ref Ref) bool
	// SelectsKind reports whether that may hold for some object of a kind.
	SelectsKind(kind Kind) bool
	// Recall returns what load returned for a key, which load must derive from its
	// reads alone. The result is shared by the reconcilers of a pass and, in watch
	// mode, kept until one of those reads is outdated. If several reconcilers use
	// a key, load must call neither Get nor WantedBy, which wait for the earlier ones.
	Recall(key any, load func() any) any
	Now() time.Time
	// Mint is for a secret that several objects of a plan share.
	Mint() Minter
}

// Require reads an object that must exist.
func Require(ctx context.Context, read Reader, ref Ref) (*Live, error) {
	live, err := read.Get(ctx, ref)
	if err == nil && live == nil {
		return nil, fmt.Errorf("%s is missing on the %s cluster", ref, ref.Server)
	}
	return live, err
}
