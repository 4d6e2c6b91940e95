// Package scan lists the metadata of every object in a cluster, and tells where
// each came from and whether a person may have edited it.
package scan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxLists bounds the pages that are in memory at once. Most kinds have few objects or
// none, so the time of a scan is that of its round trips, and this many take only one.
const maxLists = 48

// Interval is the Recheck of a plan that is made from a scan.
const Interval = plan.ScanInterval

// A Result is what was found in one cluster. It must not be changed.
type Result struct {
	Applied  []AppliedObject
	HandMade []HandMadeObject
	Synced   []SyncedObject
	// Released are the objects that Helm wrote, by the release that their marks name.
	Released map[deployers.Release][]plan.Ref
	// Unrecorded are the objects that a person may have made, but of whose writers the server has no record.
	Unrecorded []plan.Ref
	// Suspects are the objects whose metadata does not rule an edit out.
	Suspects []plan.Ref
	// Deployers counts every object.
	Deployers report.Deployers
	// Gaps say, in one short sentence each, why there may be more objects than were found.
	Gaps []error
	// Err is set if nothing could be listed.
	Err error

	listings []listing
	released []releasedObject
	unread   []unreadKind
}

// A listing names the objects of one kind.
type listing struct {
	kind  plan.Kind
	names []struct{ namespace, name string }
}

// All yields every object that was listed.
func (r *Result) All(yield func(plan.Ref) bool) {
	for _, l := range r.listings {
		for _, object := range l.names {
			if !yield(l.kind.On(plan.User, object.namespace, object.name)) {
				return
			}
		}
	}
}

// An AppliedObject has a last-applied annotation that says what it should be.
type AppliedObject struct {
	plan.Ref
	// LastApplied keeps its text only where other objects depend on it: a Secret
	// says what to mask in them, and an autoscaler whose replicas it sets.
	deployers.LastApplied
	// IsSuspect is set if a person may have edited the object, and so its annotation.
	IsSuspect bool
}

// A HandMadeObject was created by a person.
type HandMadeObject struct {
	plan.Ref
	Maker   string
	Created time.Time
	// Danger is as far as the metadata tells. MayBePrivileged is set if the body could tell more.
	Danger          kinds.Danger
	MayBePrivileged bool
}

// A Scanner scans any cluster.
type Scanner struct {
	scope
	auditor owners.Auditor
	trigger plan.Trigger
}

// Scanners of the same scope share one scan.
type scope struct {
	// namespace is empty for the whole cluster.
	namespace string
}

// New returns a scanner for one namespace or, given none, for all objects.
func New(namespace string, auditor owners.Auditor) *Scanner {
	s := &Scanner{scope: scope{namespace}, auditor: auditor}
	s.trigger.Fires = s.isOutdatedBy
	return s
}

// Scan returns what the user cluster holds.
func (s *Scanner) Scan(ctx context.Context, read plan.Reader) *Result {
	return plan.Recall(read, s.scope, func() *Result { return s.scan(ctx, read) })
}

// Kinds lists the kinds of which somebody may have deployed objects, in a namespace or, given none, anywhere.
func Kinds(catalog plan.Catalog, namespace string) []plan.Kind {
	stored := slices.DeleteFunc(slices.Clone(catalog.Kinds), func(kind plan.Kind) bool {
		// Events are many, and are records of objects rather than objects that anybody deploys.
		isEvent := kind.Name == "Event" && slices.Contains([]string{"", "events.k8s.io"}, kind.Group())
		isElsewhere := namespace != "" && !kind.Namespaced
		return isEvent || isElsewhere
	})
	slices.SortFunc(stored, func(a, b plan.Kind) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
	})
	return stored
}

func (s *Scanner) scan(ctx context.Context, read plan.Reader) *Result {
	view := read.On(plan.User)
	scanKind := func(kind plan.Kind) Result {
		return plan.Recall(read, plan.ScanKey{Kind: kind, Trigger: &s.trigger}, func() Result { return s.list(ctx, view, kind) })
	}
	// The kinds that every server has need not wait for discovery. Its CRDs may take it longer than all others together.
	for _, kind := range s.kindsToList(plan.Catalog{Kinds: plan.BuiltinKinds()}, read) {
		parallel.Prefetch(func() error { return scanKind(kind).Err })
	}
	catalog, err := view.Catalog(ctx)
	if err != nil {
		return &Result{Err: err}
	}
	listed := s.kindsToList(catalog, read)
	parts := make([]Result, len(listed))
	parallel.Each(len(listed), maxLists, func(i int) { parts[i] = scanKind(listed[i]) })

	all := &Result{Deployers: report.Deployers{}, Released: map[deployers.Release][]plan.Ref{}}
	for i, part := range parts {
		all.Applied, all.HandMade = append(all.Applied, part.Applied...), append(all.HandMade, part.HandMade...)
		all.Unrecorded, all.Suspects = append(all.Unrecorded, part.Unrecorded...), append(all.Suspects, part.Suspects...)
		all.Synced, all.listings = append(all.Synced, part.Synced...), append(all.listings, part.listings...)
		if part.Err != nil && read.SelectsKind(listed[i]) {
			all.unread = append(all.unread, unreadKind{listed[i], part.Err})
		}
		for _, object := range part.released {
			all.Released[object.release] = append(all.Released[object.release], object.Ref)
		}
		for deployer, count := range part.Deployers {
			all.Deployers[deployer] += count
		}
	}
	if len(all.unread) > 0 && (len(all.listings) == 0 || ctx.Err() != nil) {
		return &Result{Err: all.unread[0].err}
	}
	all.Gaps = all.describeGaps(catalog.Gaps)
	all.dropInstalled(ctx, view)
	return all
}

func (s *Scanner) kindsToList(catalog plan.Catalog, read plan.Reader) []plan.Kind {
	return slices.DeleteFunc(Kinds(catalog, s.namespace), func(kind plan.Kind) bool { return !read.SelectsKind(kind) && !bearsOnOthers(kind) })
}

// bearsOnOthers reports whether a kind is needed even if the user has left it out.
func bearsOnOthers(kind plan.Kind) bool { return kind == plan.Secret || kinds.Of(kind).Scales != nil }

func (s *Scanner) list(ctx context.Context, view plan.View, kind plan.Kind) (part Result) {
	visitor := plan.Visitor{
		Start:   func() { part = Result{Deployers: report.Deployers{}, listings: []listing{{kind: kind}}} },
		Visit:   func(live *plan.Live) { s.add(&part, kind, live) },
		Trigger: &s.trigger,
	}
	if kind == plan.CustomResourceDefinition {
		// Whoever makes one, there is another kind to list.
		visitor.Trigger = nil
	}
	if err := view.Scan(ctx, plan.Query{Kind: kind, Namespace: s.namespace, MetadataOnly: true}, visitor); err != nil && !errors.Is(err, plan.ErrNoAPI) {
		return Result{Err: err}
	}
	return part
}

func (s *Scanner) add(into *Result, kind plan.Kind, live *plan.Live) {
	object := deployers.MetadataOf(live)
	origin, ref := s.originOf(kind, object), kind.On(plan.User, object.Namespace, object.Name)
	into.Deployers[origin.deployer]++
	into.listings[0].names = append(into.listings[0].names, struct{ namespace, name string }{ref.Namespace, ref.Name})
	into.addIfSynced(ref, object)
	into.addIfReleased(ref, live, object)
	isSuspect := s.isSuspect(kind, live, object)
	if isSuspect {
		into.Suspects = append(into.Suspects, ref)
	}
	switch {
	case origin.applied != nil:
		if !bearsOnOthers(kind) {
			origin.applied.Text = ""
		}
		into.Applied = append(into.Applied, AppliedObject{ref, *origin.applied, isSuspect})
	case origin.maker != "":
		into.HandMade = append(into.HandMade, HandMadeObject{
			Ref: ref, Maker: origin.maker, Created: object.CreationTimestamp.UTC(),
			Danger: kinds.DangerOf(kind, live.Object), MayBePrivileged: kinds.MayBePrivileged(live.ManagedFields),
		})
	// Kubernetes keeps a bare ServiceAccount for each of its controllers in its own namespace.
	case origin.deployer == Unknown && object.Namespace != metav1.NamespaceSystem:
		into.Unrecorded = append(into.Unrecorded, ref)
	}
}

// isSuspect reports whether only an object's body can tell that nobody has edited it.
func (s *Scanner) isSuspect(kind plan.Kind, live *plan.Live, object *metav1.ObjectMeta) bool {
	if len(object.ManagedFields) == 0 || owners.MayBeScaledUnseen(kind, object) {
		return true
	}
	return slices.ContainsFunc(object.ManagedFields, s.isByHand) && s.auditor.MayHaveEdits(owners.Read(kind, live.ManagedFields), live)
}

func (s *Scanner) isByHand(entry metav1.ManagedFieldsEntry) bool {
	return s.auditor.Roles.ByHand(&owners.Manager{Name: entry.Manager, Operation: entry.Operation})
}

// AppliedOf returns the annotation that says what an object should be; nil if it has none.
func (s *Scanner) AppliedOf(kind plan.Kind, live *plan.Live) *deployers.LastApplied {
	return s.originOf(kind, deployers.MetadataOf(live)).applied
}

// RewriterOf names the person's tool that changed an object and its last-applied annotation
// together, as `kubectl replace` does; empty if none did. The annotation then agrees with the edit.
func (s *Scanner) RewriterOf(kind plan.Kind, live *plan.Live) string {
	record := owners.Read(kind, live.ManagedFields)
	for _, writer := range record.Of(fieldpath.Fields("metadata", "annotations", kinds.LastApplied)) {
		isTheirs := func(edit owners.Edit) bool { return edit.By == writer }
		isByHand := s.auditor.Roles.Of(writer) == owners.Person || record.IsAppliedExport(live)
		if isByHand && slices.ContainsFunc(s.auditor.Edits(record, live), isTheirs) {
			return writer.Name
		}
	}
	return ""
}

// isOutdatedBy keeps the busy controllers of a cluster from causing a scan with each
// write. Only a write by a person or an applier makes an object one that a source looks for.
func (s *Scanner) isOutdatedBy(kind plan.Kind, changed *metav1.ObjectMeta, deleted bool) bool {
	origin := s.originOf(kind, changed)
	if deleted || len(changed.ManagedFields) == 0 {
		return origin.applied != nil || origin.maker != ""
	}
	latest := deployers.TimeOf(slices.MaxFunc(changed.ManagedFields, func(a, b metav1.ManagedFieldsEntry) int { return deployers.TimeOf(a).Compare(deployers.TimeOf(b)) }))
	return slices.ContainsFunc(changed.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		isApplier := origin.applied != nil && deployers.Owns(entry, kinds.LastApplied)
		return (isApplier || s.isByHand(entry)) && deployers.TimeOf(entry).Equal(latest)
	})
}
