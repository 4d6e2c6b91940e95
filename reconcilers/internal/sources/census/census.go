// Package census looks at the metadata of every object in a cluster, and tells
// where each came from. It keeps only those that kubectl applied or a person made.
package census

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxScans bounds the pages that are in memory at once.
const maxScans = 12

// Interval is how often a watch takes the census even though no trigger has
// fired, since none does when a controller adopts an object or makes another.
const Interval = 10 * time.Minute

// WarningUnlisted is the ID of the warnings about kinds whose objects are unknown.
const WarningUnlisted = "KindsUnlisted"

// A Census is what was found in one cluster. It must not be changed.
type Census struct {
	Applied  []AppliedObject
	HandMade []HandMadeObject
	// Unrecorded are the objects that a person may have made, but of whose writers the server has no record.
	Unrecorded []plan.Ref
	// Deployers counts every object.
	Deployers report.Deployers
	// Unlisted are the kinds that could not be listed.
	Unlisted []Unlisted
	// Undescribed are the failures of the APIs whose kinds are unknown.
	Undescribed []error
	// Err is set if there is no census at all.
	Err error
}

// An AppliedObject has a last-applied annotation that says what it should be.
type AppliedObject struct {
	plan.Ref
	// LastApplied keeps its text only where other objects depend on it: a Secret
	// says what to mask in them, and an autoscaler whose replicas it sets.
	deployers.LastApplied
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

// Unlisted is a kind whose objects are unknown.
type Unlisted struct {
	Kind plan.Kind
	Err  error
}

// A Taker takes the census of any cluster.
type Taker struct {
	scope
	roles   owners.Roles
	trigger plan.Trigger
}

// Takers of the same scope share one census.
type scope struct {
	// namespace is empty for the whole cluster.
	namespace string
	handMade  bool
}

// NewTaker returns a taker for one namespace or, given none, for all objects.
// Hand-made objects are kept and watched for only if handMade is set.
func NewTaker(namespace string, roles owners.Roles, handMade bool) *Taker {
	t := &Taker{scope: scope{namespace, handMade}, roles: roles}
	t.trigger.Fires = t.isOutdatedBy
	return t
}

// Take returns the census of the user cluster.
func (t *Taker) Take(ctx context.Context, read plan.Reader) *Census {
	return plan.Recall(read, t.scope, func() *Census { return t.take(ctx, read.On(plan.User)) })
}

func (t *Taker) take(ctx context.Context, view plan.View) *Census {
	catalog, err := view.Catalog(ctx)
	if err != nil {
		return &Census{Err: err}
	}
	listed := slices.DeleteFunc(catalog.Kinds, func(kind plan.Kind) bool {
		// Events are many, and are records of objects rather than objects that anybody deploys.
		isEvent := kind.Name == "Event" && (kind.Group() == "" || kind.Group() == "events.k8s.io")
		return isEvent || t.namespace != "" && !kind.Namespaced
	})
	slices.SortFunc(listed, func(a, b plan.Kind) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
	})
	parts := make([]Census, len(listed))
	var scans parallel.ErrGroup
	scans.SetLimit(maxScans)
	for i, kind := range listed {
		scans.Go(func() error {
			parts[i] = t.scan(ctx, view, kind)
			return nil
		})
	}
	_ = scans.Wait()

	all := &Census{Deployers: report.Deployers{}, Undescribed: catalog.Gaps}
	for _, part := range parts {
		all.Applied, all.HandMade = append(all.Applied, part.Applied...), append(all.HandMade, part.HandMade...)
		all.Unrecorded, all.Unlisted = append(all.Unrecorded, part.Unrecorded...), append(all.Unlisted, part.Unlisted...)
		for deployer, count := range part.Deployers {
			all.Deployers[deployer] += count
		}
	}
	if len(all.Unlisted) > 0 && (len(all.Unlisted) == len(listed) || ctx.Err() != nil) {
		return &Census{Err: all.Unlisted[0].Err}
	}
	return all
}

func (t *Taker) scan(ctx context.Context, view plan.View, kind plan.Kind) (part Census) {
	visitor := plan.Visitor{
		Start:   func() { part = Census{Deployers: report.Deployers{}} },
		Visit:   func(live *plan.Live) { t.count(&part, kind, live) },
		Trigger: &t.trigger,
	}
	if kind == plan.CustomResourceDefinition {
		// Whoever makes one, there is another kind to list.
		visitor.Trigger = nil
	}
	err := view.Scan(ctx, plan.Query{Kind: kind, Namespace: t.namespace, MetadataOnly: true}, visitor)
	if err != nil && !errors.Is(err, plan.ErrNoAPI) {
		return Census{Unlisted: []Unlisted{{kind, err}}}
	}
	return part
}

func (t *Taker) count(into *Census, kind plan.Kind, live *plan.Live) {
	object := deployers.MetadataOf(live)
	origin, ref := t.originOf(kind, object), kind.On(plan.User, object.Namespace, object.Name)
	into.Deployers[origin.deployer]++
	switch {
	case origin.applied != nil:
		if kind != plan.Secret && kinds.Of(kind).Scales == nil {
			origin.applied.Text = ""
		}
		into.Applied = append(into.Applied, AppliedObject{ref, *origin.applied})
	case origin.maker != "" && t.handMade:
		into.HandMade = append(into.HandMade, HandMadeObject{
			Ref: ref, Maker: origin.maker, Created: object.CreationTimestamp.UTC(),
			Danger: kinds.DangerOf(kind, live.Object), MayBePrivileged: kinds.MayBePrivileged(live.ManagedFields),
		})
	// Kubernetes keeps a bare ServiceAccount for each of its controllers in its own namespace.
	case origin.deployer == Unknown && t.handMade && object.Namespace != metav1.NamespaceSystem:
		into.Unrecorded = append(into.Unrecorded, ref)
	}
}

// AppliedOf returns the annotation that says what an object should be; nil if it has none.
func (t *Taker) AppliedOf(kind plan.Kind, live *plan.Live) *deployers.LastApplied {
	return t.originOf(kind, deployers.MetadataOf(live)).applied
}

// isOutdatedBy keeps the busy controllers of a cluster from causing a census
// with each write: only a write by the object's maker or applier can make it new.
func (t *Taker) isOutdatedBy(kind plan.Kind, changed *metav1.ObjectMeta, deleted bool) bool {
	origin := t.originOf(kind, changed)
	if origin.applied == nil && (origin.maker == "" || !t.handMade) {
		return false
	}
	if deleted || len(changed.ManagedFields) == 0 {
		return true
	}
	latest := deployers.TimeOf(slices.MaxFunc(changed.ManagedFields, func(a, b metav1.ManagedFieldsEntry) int { return deployers.TimeOf(a).Compare(deployers.TimeOf(b)) }))
	return slices.ContainsFunc(changed.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		isOriginator := entry.Manager == origin.maker || origin.applied != nil && deployers.Owns(entry, kinds.LastApplied)
		return isOriginator && deployers.TimeOf(entry).Equal(latest)
	})
}

// DescribeUnlisted names the kinds that could not be listed, and gives the first reason.
func (c *Census) DescribeUnlisted() error {
	if len(c.Unlisted) == 0 {
		return nil
	}
	names := make([]string, len(c.Unlisted))
	for i, unlisted := range c.Unlisted {
		names[i] = strings.TrimSuffix(unlisted.Kind.Resource+"."+unlisted.Kind.Group(), ".")
	}
	return fmt.Errorf("these kinds could not be listed: %s. The first failure: %w", strings.Join(names, ", "), c.Unlisted[0].Err)
}

// Warnings tell of the APIs whose kinds are unknown. An extension server that is
// down is common, and seldom stores objects, so this is no error.
func (c *Census) Warnings() []report.Warning {
	var warnings []report.Warning
	for _, err := range c.Undescribed {
		warnings = append(warnings, report.Warning{ID: WarningUnlisted, Message: "some kinds could not be listed, for want of " + err.Error()})
	}
	return warnings
}
