// Package argocd takes what Argo CD's Applications deployed as what should exist.
//
// What Git wants is stored in no object. After a client-side sync, an object's
// last-applied annotation has what Git wanted then. Any other object is audited.
package argocd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	provider "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/argocd"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "argocd"

// A Reconciler has one plan for each Application.
type Reconciler struct {
	Pick plan.Pick
	// Namespace is Argo CD's own, as far as the user has said.
	Namespace string
	// Scanner finds the objects of Applications that are kept in a cluster which we do not reach.
	Scanner *scan.Scanner
	// ReachesFleet is set if the run also checks the clusters that are registered with Argo CD.
	ReachesFleet bool
}

func (Reconciler) Name() string { return Name }

// A draft is an Application on its way to being a plan.
type draft struct {
	*application
	// server is the one that keeps the Application.
	server    plan.Server
	inventory *objects.Inventory
	settings  *settings
	movedOn   bool
	// clusterPaused is set if the destination's cluster Secret has the annotation skip-reconcile.
	clusterPaused bool
	// windowClosed is set while the sync windows of its project allow no automated sync.
	windowClosed bool
	now          time.Time
}

func (r Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	server, namespace := plan.User, r.Pick.Namespace
	if cluster.System == report.SystemArgoCD {
		server, namespace = plan.Management, r.Namespace
	}
	// On a hub, some Application's status changes all the time, and each change would start a pass on every cluster.
	// So watch mode looks again at intervals there. A plan that is outdated meanwhile fails to verify.
	listed, warnings, err := objects.ListOwners(ctx, read, server, plan.Query{Kind: Kind, LabelsOnly: server == plan.Management}, namespace)
	switch {
	case apierrors.IsForbidden(err) && server == plan.User:
		// The stock role "view" does not cover Applications.
		warnings = []report.Warning{plan.RightMissing(server, "list", Kind, "deleted objects and ignore rules are unknown")}
	case err != nil:
		return nil, err
	}
	var drafts []*draft
	var inventories []*objects.Inventory
	var elsewhere []deployers.Owner
	destinationOf := r.destinations(ctx, cluster, read)
	for _, live := range listed {
		if destination := destinationOf(live); destination.Has(live) {
			d := r.newDraft(ctx, read, server, live)
			d.clusterPaused = destination.Paused
			drafts, inventories = append(drafts, d), append(inventories, d.inventory)
		} else if r.wouldMiss(live) {
			elsewhere = append(elsewhere, deployers.Owner{Namespace: live.GetNamespace(), Name: live.GetName()})
		}
	}
	objects.Select(ctx, read.On(plan.User), r.Pick, inventories)
	plans := append(plansOf(drafts), plan.Plan{Warnings: warnings})
	if server == plan.Management {
		return append(plans, plan.Plan{Recheck: defaultRefresh}), nil
	}
	plans = append(plans, r.plansElsewhere(elsewhere)...)
	if r.hasAllNamed(drafts) {
		return plans, nil
	}
	return append(plans, r.plansWithoutHub(ctx, read, drafts)...), nil
}

// wouldMiss reports whether the user expects an Application to be checked. One that lists no objects has nothing to check.
func (r Reconciler) wouldMiss(application *plan.Live) bool {
	namespace, name := application.GetNamespace(), application.GetName()
	return r.Pick.Takes(namespace, name) && (application.Field("status", "resources") != nil || r.Pick.Named(namespace, name))
}

// plansElsewhere accounts for the Applications that deploy to other clusters.
func (r Reconciler) plansElsewhere(applications []deployers.Owner) (plans []plan.Plan) {
	if !r.ReachesFleet {
		return objects.Elsewhere(r.Pick, Kind, applications, "its destination is another cluster, which --systems argocd reaches")
	}
	// Each is checked in the pass over its destination. An empty plan says that its name is no mistake.
	for _, owner := range applications {
		if r.Pick.Named(owner.Namespace, owner.Name) {
			plans = append(plans, plan.Plan{Source: &report.Source{Name: owner.String()}})
		}
	}
	return plans
}

// destinations returns a function that tells what the Argo CD of an Application calls a cluster.
func (r Reconciler) destinations(ctx context.Context, cluster *plan.Cluster, read plan.Reader) func(*plan.Live) provider.Destination {
	if cluster.System == report.SystemArgoCD {
		registered := provider.Registered(cluster)
		return func(*plan.Live) provider.Destination { return registered }
	}
	byHome := map[string]provider.Destination{}
	return func(application *plan.Live) provider.Destination {
		home := homeOf(application)
		if _, known := byHome[home]; !known {
			byHome[home] = provider.InCluster(ctx, read.On(plan.User), home)
		}
		return byHome[home]
	}
}

// homeOf is the namespace of the Argo CD that an Application says it belongs to.
func homeOf(application *plan.Live) string {
	return cmp.Or(application.Text("status", "controllerNamespace"), application.GetNamespace())
}

// hasAllNamed reports whether the user asked only for some names, and each is that of a draft.
func (r Reconciler) hasAllNamed(drafts []*draft) bool {
	return len(r.Pick.Names) > 0 && !r.Pick.Others && !slices.ContainsFunc(r.Pick.Names, func(name string) bool {
		return !slices.ContainsFunc(drafts, func(d *draft) bool { return plan.IsNameOf(name, d.inventory.String()) })
	})
}

func (r Reconciler) newDraft(ctx context.Context, read plan.Reader, server plan.Server, live *plan.Live) *draft {
	d := &draft{application: &application{}, server: server, now: read.Now()}
	d.inventory = &objects.Inventory{Owner: deployers.Owner{Namespace: live.GetNamespace(), Name: live.GetName()}, Err: live.Decode(d.application)}
	// A cluster may run several Argo CDs, but the clusters of a hub belong to one.
	home := r.Namespace
	if server == plan.User {
		home = homeOf(live)
	}
	type settingsOf struct {
		server    plan.Server
		namespace string
	}
	d.settings = plan.Recall(read, settingsOf{server, home}, func() *settings { return readSettings(ctx, read.On(server), home) })
	d.movedOn, d.windowClosed = d.hasMovedOn(), d.selfHeals() && d.isWindowClosed(ctx, read.On(server), home)
	d.inventory.Preferred = d.Namespace == r.Namespace
	instance := d.instanceName(home)
	d.inventory.Marked = func(object *plan.Live) bool { return d.settings.instanceOf(object) == instance }
	for _, resource := range d.Status.Resources {
		if resource.isDesired() {
			d.inventory.Entries = append(d.inventory.Entries, resource.object())
		}
	}
	return d
}

// instanceOf returns the name of this Argo CD's Application that an object's marks give; empty if there is none.
func (s *settings) instanceOf(object *plan.Live) string {
	if given := object.Text("metadata", "annotations", installationKey); s.err == nil && given != "" && given != s.installation {
		return ""
	}
	return instanceOf(object, s.labelKey)
}

// instanceOf returns the name of the Application that an object's marks give. Charts
// set the label too, so it counts only where there is no annotation.
func instanceOf(object *plan.Live, labelKey string) string {
	switch owner := deployers.ArgoCD.OwnerOf(object.Object); {
	case owner.Namespace != "":
		return owner.Namespace + "_" + owner.Name
	case owner.Name != "":
		return owner.Name
	default:
		return object.Text("metadata", "labels", labelKey)
	}
}

func plansOf(drafts []*draft) (plans []plan.Plan) {
	var manual, audited []string
	unread := map[*settings]bool{}
	for _, d := range drafts {
		if !d.inventory.Picked {
			continue
		}
		if d.hasSyncOption("ServerSideApply=true") || d.hasSyncOption("Replace=true") {
			audited = append(audited, d.inventory.String())
		}
		idle := d.whyIdle()
		p := d.plan(idle == "")
		switch idle {
		case noSelfHeal:
			manual = append(manual, d.inventory.String())
			fallthrough
		case "":
			if due := d.overdueAt(); !due.IsZero() {
				p.Recheck = due.Sub(d.now) + time.Second
			}
		default:
			p.Warnings = append(p.Warnings, notCorrected(d.inventory.String(), idle))
		}
		if d.settings.err != nil && !unread[d.settings] {
			unread[d.settings] = true
			p.Warnings = append(p.Warnings, rulesUnread(d.settings.err.Error()))
		}
		plans = append(plans, p)
	}
	if len(manual) > 0 {
		plans = append(plans, plan.Plan{Warnings: []report.Warning{notCorrected(objects.NameSome(manual), noSelfHeal)}})
	}
	if len(audited) > 0 {
		plans = append(plans, plan.Plan{Warnings: []report.Warning{{
			ID: objects.WarningOnlyAudited, Level: report.LevelInfo,
			Message: fmt.Sprintf("Application %s: only audited, so only Argo CD can see a removed field, since ServerSideApply and Replace leave no manifest in the cluster",
				objects.NameSome(audited)),
		}}})
	}
	return plans
}

func notCorrected(applications, why string) report.Warning {
	return report.Warning{ID: objects.WarningNotCorrected, Message: fmt.Sprintf("Argo CD is not correcting drift in the Application %s: %s", applications, why)}
}

func rulesUnread(why string) report.Warning {
	return report.Warning{ID: "IgnoreRulesUnread", Message: "what Argo CD's ignore rules excuse may show as drift: " + why}
}

func (d *draft) plan(active bool) plan.Plan {
	p := plan.Plan{Source: &report.Source{Name: d.inventory.String()}, Err: d.inventory.Err}
	if p.Err != nil {
		return p
	}
	if d.DeletionTimestamp != nil {
		p.Stages = []plan.Stage{{Skip: "the Application is being deleted"}}
		return p
	}
	statuses := map[objects.Identity]string{}
	var pending []string
	for _, resource := range d.Status.Resources {
		statuses[objects.Identify(resource.ref())] = resource.Status
		if resource.Status == outOfSync && (d.movedOn || resource.RequiresPruning) {
			pending = append(pending, resource.ref().String())
		}
	}
	p.Marks, p.Hold, p.Verify, p.Warnings = true, d.hold(), d.verify, d.inventory.Warnings
	if len(pending) > 0 {
		p.Warnings = append(p.Warnings, report.Warning{
			ID: "SyncPending", Message: fmt.Sprintf("the Application %s has not been synced with what Git wants now, for %s", d.inventory.Owner, objects.NameSome(pending)),
		})
	}
	p.Stages = objects.Stages(d.inventory.Placed, func(o objects.Placed) plan.Object {
		return d.object(o, statuses[objects.Identify(o.Ref)], active)
	})
	return p
}
