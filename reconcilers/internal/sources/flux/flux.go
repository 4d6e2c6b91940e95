// Package flux takes what Flux's Kustomizations applied as what should exist.
//
// It builds each one again from its source's artifact, in memory, and believes the
// result only if that has the digest which Flux recorded. Otherwise the objects
// in the Kustomization's inventory are audited.
package flux

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "flux"

// retryInterval is how soon watch mode tries again to get what a build needs.
const retryInterval = time.Minute

// A Reconciler has one plan for each Kustomization.
type Reconciler struct {
	Pick plan.Pick
	// Mirror, if set, serves the artifacts in place of the source-controller.
	Mirror *url.URL

	cache cache
}

func (*Reconciler) Name() string { return Name }

// A draft is a Kustomization on its way to being a plan.
type draft struct {
	*kustomization
	inventory *objects.Inventory

	artifact  artifact
	variables map[string]variable
	secrets   []plan.Body
	// noVariables is why some of the variables are unknown.
	noVariables error

	// Either outcome says why the desired state is unknown, or desired holds it.
	outcome
	desired map[objects.Identity]objects.Placed
	// mayPass is set if the state is unknown because a read failed.
	mayPass bool
}

func (r *Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	view := read.On(plan.User)
	listed, warnings, err := objects.ListOwners(ctx, read, plan.User, plan.Query{Kind: Kind}, r.Pick.Namespace)
	if err != nil {
		return nil, err
	}
	var elsewhere []deployers.Owner
	var drafts []*draft
	var inventories []*objects.Inventory
	for _, live := range listed {
		d := newDraft(live)
		if d.Spec.KubeConfig == nil || len(d.inventory.Entries) == 0 {
			drafts, inventories = append(drafts, d), append(inventories, d.inventory)
		} else if r.Pick.Takes(d.Namespace, d.Name) {
			elsewhere = append(elsewhere, d.inventory.Owner)
		}
	}
	plans := objects.Elsewhere(r.Pick, Kind, elsewhere, "spec.kubeConfig sends its objects to another cluster, where --from edits audits them")
	objects.Select(ctx, view, r.Pick, inventories)
	drafts = slices.DeleteFunc(drafts, func(d *draft) bool { return !d.inventory.Picked })
	r.rebuildAll(ctx, view, slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.inventory.Err != nil || len(d.inventory.Placed) == 0 }))
	for _, d := range drafts {
		plans = append(plans, d.plan(read.Now()))
	}
	return append(plans, plan.Plan{Warnings: append(warnings, auditWarnings(drafts)...)}), nil
}

func newDraft(live *plan.Live) *draft {
	k := &kustomization{}
	owner := deployers.Owner{Namespace: live.GetNamespace(), Name: live.GetName()}
	inventory := &objects.Inventory{
		Owner: owner, Err: live.Decode(k),
		Marked: func(object *plan.Live) bool { return deployers.Flux.OwnerOf(object.Object) == owner },
	}
	var malformed int
	if inventory.Entries, malformed = k.entries(); malformed > 0 {
		inventory.Err = fmt.Errorf("%d entries of status.inventory are not NAMESPACE_NAME_GROUP_KIND with a version", malformed)
	}
	return &draft{kustomization: k, inventory: inventory}
}

func (d *draft) plan(now time.Time) plan.Plan {
	p := plan.Plan{Source: &report.Source{Name: d.inventory.String()}, Err: d.inventory.Err}
	if p.Err != nil {
		return p
	}
	if d.DeletionTimestamp != nil {
		p.Stages = []plan.Stage{{Skip: "the Kustomization is being deleted"}}
		return p
	}
	p.Marks, p.Labels, p.Secrets = true, nameLabel, d.secrets
	p.Hold, p.Verify, p.Warnings = d.hold(), d.verify, d.inventory.Warnings
	idle := d.whyIdle(now)
	if idle != "" {
		p.Warnings = append(p.Warnings, report.Warning{
			ID: objects.WarningNotCorrected, Message: fmt.Sprintf("Flux is not correcting drift in the Kustomization %s: %s", d.inventory.Owner, idle),
		})
	} else if due := d.overdueAt(); !due.IsZero() {
		p.Recheck = due.Sub(now) + time.Second
	}
	if d.mayPass {
		p.Recheck = retryInterval
	}
	rules, err := ignoreRulesOf(d.kustomization)
	if err != nil {
		p.Err = fmt.Errorf("spec.ignore: %w", err)
		return p
	}
	placed := slices.Clone(d.inventory.Placed)
	for i, entry := range placed {
		if desired, found := d.desired[objects.Identify(entry.Ref)]; found {
			placed[i] = desired
		}
	}
	p.Stages = objects.Stages(placed, func(o objects.Placed) plan.Object { return d.object(o, rules, idle == "") })
	return p
}

// auditWarnings has one warning for each reason, since a missing right is the same for all.
func auditWarnings(drafts []*draft) (warnings []report.Warning) {
	audited := map[string][]string{}
	for _, d := range drafts {
		if d.unknown != nil {
			audited[d.unknown.Error()] = append(audited[d.unknown.Error()], d.inventory.String())
		}
	}
	for _, why := range slices.Sorted(maps.Keys(audited)) {
		warnings = append(warnings, report.Warning{
			ID: objects.WarningOnlyAudited, Level: report.LevelInfo,
			Message: fmt.Sprintf("Kustomization %s: only audited, so a removed field goes unseen, since %s", objects.NameSome(audited[why]), why),
		})
	}
	return warnings
}
