// Package state gathers the updates of watch mode into snapshots. A snapshot
// never changes, so any goroutine may read it.
package state

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var seed = maphash.MakeSeed()

// A Key identifies a cluster, an object or a group of objects within this process.
type Key uint64

func keyOf[T comparable](value T) Key { return Key(maphash.Comparable(seed, value)) }

// A Ref names an object in the fleet.
type Ref struct {
	Cluster string
	ID      report.ObjectID
}

// A Cluster is a cluster's last report, indexed.
type Cluster struct {
	*report.Cluster

	Key    Key
	Counts report.Summary
	// Items holds every object. It starts with Faults, those that are not in sync.
	Items, Faults []Item
	// onSeed identifies the objects on the cluster's seed, which other clusters may want too.
	onSeed []Key
}

// An Item is an object in its cluster.
type Item struct {
	*report.Object

	Cluster string
	Key     Key
	// Group is equal for the same object with the same drift in different clusters.
	Group Key
}

func newCluster(from *report.Cluster) *Cluster {
	c := &Cluster{Cluster: from, Key: keyOf(from.Name), Counts: from.Summary(), Items: make([]Item, 0, len(from.Objects))}
	add := func(inSync bool) {
		for i := range from.Objects {
			if (from.Objects[i].State == report.ObjectInSync) == inSync {
				c.Items = append(c.Items, NewItem(from.Name, &from.Objects[i]))
			}
		}
	}
	add(false)
	c.Faults = slices.Clip(c.Items)
	add(true)
	for _, item := range c.Items {
		if item.Server == report.ServerSeed {
			c.onSeed = append(c.onSeed, keyOf(Ref{from.Seed, item.ObjectID}))
		}
	}
	return c
}

// NewItem places an object in a cluster.
func NewItem(cluster string, object *report.Object) Item {
	item := Item{Object: object, Cluster: cluster}
	item.Key = keyOf(item.Ref())

	type group struct {
		id     report.ObjectID
		origin Origin
		drift  string
	}
	same := group{id: item.CommonID(), origin: item.Origin()}
	if object.State != report.ObjectInSync {
		var drift strings.Builder
		fmt.Fprintf(&drift, "%s %s %q %q %q %q", object.State, object.Action, object.Effect, object.Irreversible, object.Message, object.ContestedBy)
		for _, change := range object.Changes {
			fmt.Fprintf(&drift, " %q %q %q %#v %#v", change.Path, change.Manager, change.Note, change.Live, change.Desired)
		}
		for _, accepted := range object.Accepted {
			fmt.Fprintf(&drift, " %q %#v %q", accepted.Path, accepted.Live, accepted.Terms())
		}
		same.drift = drift.String()
	}
	item.Group = keyOf(same)
	return item
}

// An Origin is one source of wanted objects: a reconciler, or one of its records or files.
type Origin struct{ Reconciler, Name string }

func (o Origin) String() string { return strings.TrimSpace(o.Reconciler + " " + o.Name) }

// Origin is the same for all objects of a release, whatever its revision, or of a file.
func (i Item) Origin() Origin {
	if i.Source == nil {
		return Origin{Reconciler: i.Reconciler}
	}
	return Origin{i.Reconciler, cmp.Or(i.Source.Name, i.Source.File)}
}

// Ref names the item.
func (i Item) Ref() Ref { return Ref{i.Cluster, i.ObjectID} }

// CommonID is the ID with a star for the cluster's name in the namespace, since
// a hosted control plane has a namespace to itself.
func (i Item) CommonID() report.ObjectID {
	id := i.ObjectID
	if prefix, named := strings.CutSuffix(id.Namespace, i.Cluster); named && id.Server != report.ServerUser && strings.HasSuffix(prefix, "-") {
		id.Namespace = prefix + "*"
	}
	return id
}

// Changed returns when a drifted field was last written, if that is on record.
func (i Item) Changed() time.Time {
	var last time.Time
	for _, change := range i.Changes {
		if change.Time.After(last) {
			last = change.Time
		}
	}
	return last
}

// Groups gathers items with equal drift, in the order of their first members.
func Groups(items []Item) [][]Item {
	index := make(map[Key]int)
	var groups [][]Item
	for i, item := range items {
		if at, seen := index[item.Group]; seen {
			groups[at] = append(groups[at], item)
		} else {
			index[item.Group] = len(groups)
			groups = append(groups, items[i:i+1:i+1])
		}
	}
	return groups
}
