// Package kinds holds all that is known of Kubernetes' own kinds, one file for
// each family: list keys, defaults, what the server generates or allocates,
// and what it takes to re-create an object. No other package names a kind in
// order to treat it specially, but for health, which judges statuses.
package kinds

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Facts are what sets a kind apart from an ordinary one. Each may be unset.
type Facts struct {
	// AsStored respells a wanted body, in place, as the server would store it.
	// It may set the body's own fields, but must copy any deeper part first.
	// live is nil for an absent object.
	AsStored func(want, live plan.Body)
	// Aliases maps a top-level field that can only be written to the one in which it is stored.
	Aliases map[string]string
	// Generated takes the two specs, and covers what Kubernetes itself put into
	// the live one and still needs. Ownership does not protect that: it sits in
	// an atomic value, or a person came to own it by applying an exported object.
	Generated func(live, want plan.Body) []plan.Path
	// Counter is an annotation in which the server counts changes, whatever is sent for it.
	Counter string
	// FilledByKubernetes is a top-level field that a controller fills in on an object that was created empty.
	FilledByKubernetes string
	// BodyAnnotations hold parts of the spec, and so are judged as the body is.
	BodyAnnotations []string
	// FoldOwned corrects, in place, the fields of an entry in managedFields: it adds
	// the other spellings that they have, and drops those that are nobody's.
	FoldOwned func(fields plan.Body)

	// Secrets covers the values that no output may show.
	Secrets []plan.Path
	// Confidential is set if the kind exists to hold secrets. Copies of its values are then masked in other objects too.
	Confidential bool

	// Danger is what any object of the kind can do to a cluster.
	Danger Danger
	// Deploys is set if a controller installs whatever an object points to, by default with its own rights.
	Deploys bool
	// Widens reports whether the wanted object grants a right that the live one does not.
	Widens func(live, want plan.Body) bool

	// Placeholder says whose value may stay in a blank key of one of the top-level maps.
	Placeholder func(key string) Filler
	// Outgrown names a size that is larger live than wanted; final is set if it can no longer shrink.
	Outgrown func(live *plan.Live, want plan.Body) (field fieldpath.Path, final bool)
	// OneWay names the part of an update that the server will not let an undo take back; empty if there is none.
	OneWay func(live *plan.Live, updated plan.Body) string
	// Scales returns the workload that an autoscaler scales, and the least count that it allows.
	Scales func(namespace string, autoscaler plan.Body) (workload Workload, least int64)
	// Restarts reports whether a change to a field replaces running containers.
	Restarts func(target plan.Body, field fieldpath.Path) bool

	// Irrevocable lists the unwanted values of an object that no update can take out.
	Irrevocable func(object, want plan.Body) []Irrevocable
	// Updated adapts a target to what the server does when it updates the object.
	Updated func(live, want, target plan.Body) plan.Body
	// IgnoredChange names an immutable field whose change the server has dropped without an error.
	IgnoredChange func(sent, stored plan.Body) (field string)
	SidePatch     *SidePatch
	Recreation    Recreation

	// DropLocal removes from an exported object, in place, what holds only on the cluster that it came from.
	DropLocal func(body plan.Body)
	// TextMaps are the top-level maps of strings that hold the object's data. The value says whether they are base64.
	TextMaps map[string]bool
	// Contains says what is deleted along with an object.
	Contains Contents
	// Original is set if a controller may keep an object as the copy of a namesake, labels and all, without owning it.
	Original *Original
	// Expiry is set if an object may ask to be removed some time after it has ended.
	Expiry *Expiry
	// IsTask reports whether creating the object does something once, as a Job or a restore does.
	IsTask func(body plan.Body) bool
	// Unsupported is why no object of the kind can be kept in shape.
	Unsupported string

	listing Listing
}

// Contents are the objects that exist only within another.
type Contents int

// What an object may contain. The zero value is nothing.
const (
	AnyObjects Contents = iota + 1
	ObjectsOfItsKind
)

// An Original is the kind of object that a controller makes copies from.
type Original struct {
	Kind plan.Kind
	// IsCopied takes the namesake, which may be nil.
	IsCopied func(live *plan.Live) bool
}

// Expiry describes a kind whose objects run once.
type Expiry struct {
	// TimeToLive is how long an object stays after its end; ok is unset if it stays for ever.
	TimeToLive func(body plan.Body) (_ time.Duration, ok bool)
	// End reports whether an object has succeeded or failed for good, and when.
	End func(live *plan.Live) (_ time.Time, ended bool)
	// Work is the part of an object that says what it does.
	Work func(body plan.Body) any
}

// A SidePatch describes fields that only a subresource can change.
type SidePatch struct {
	Subresource string
	// Copy returns the object into with those fields as they are in from.
	Copy func(from, into plan.Body) plan.Body
}

// Recreation says what deleting an object and creating it again involves.
type Recreation struct {
	// HoldsData reports whether the deletion would destroy data.
	HoldsData func(live *plan.Live) bool
	// DataMaps are the top-level maps in which a key may be the only copy of a value.
	DataMaps []string
	// Effect is what users notice besides the new object.
	Effect string
	// KeepsPods reports whether the new object can adopt the Pods of the old one, which are then orphaned and not deleted.
	KeepsPods func(live *plan.Live, replacement plan.Body) bool
	// Allocations describes what an object takes from a pool, such as "the node port 30080".
	Allocations func(body plan.Body) []string
	// Reborn takes out of a copy of a deleted object, in place, what the server
	// tied to that one object and would not accept in a new one.
	Reborn func(body plan.Body)
	// WithoutHeld returns a body that can be tried while live still holds its allocations.
	WithoutHeld func(body, live plan.Body) plan.Body
}

const deletesPods = "deletes its Pods"

func always(*plan.Live) bool { return true }

// A family is a group of related kinds, with the Go types that they are made of.
type family struct {
	kinds map[groupKind]*Facts
	types schema.Hints
}

type groupKind struct{ group, name string }

func keyOf(kind plan.Kind) groupKind { return groupKind{kind.Group(), kind.Name} }

var families = []*family{
	&access, &autoscalers, &configuration, &credentials, &extensions, &gitOps, &jobs, &network, &openShift,
	&pods, &podSpec, &references, &scheduling, &services, &storage, &workloads,
}

var (
	ordinary Facts
	facts    = sync.OnceValue(func() map[groupKind]*Facts {
		all := map[groupKind]*Facts{}
		for _, f := range families {
			maps.Copy(all, f.kinds)
		}
		return all
	})
	catalog = sync.OnceValue(func() *schema.Catalog {
		hints := make([]schema.Hints, len(families))
		for i, f := range families {
			hints[i] = f.types
		}
		return schema.NewCatalog(hints...)
	})
)

// Of returns the facts of a kind, in any of its versions. It is never nil.
func Of(kind plan.Kind) *Facts { return cmp.Or(facts()[keyOf(kind)], &ordinary) }

// Schema describes a kind that Kubernetes itself serves. It is nil for any other.
func Schema(apiVersion, kind string) *schema.Node { return catalog().Builtin(apiVersion, kind) }
