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
}

func (r Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	server, namespace := plan.User, r.Pick.Namespace
	if cluster.System == report.SystemArgoCD {
		server, namespace = plan.Management, r.Namespace
	}
	listed, warnings, err := objects.ListOwners(ctx, read, server, Kind, namespace)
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
	deploysHere := provider.DestinationTest(cluster)
	for _, live := range listed {
		if deploysHere(live) {
			d := r.newDraft(ctx, read, server, live)
			drafts, inventories = append(drafts, d), append(inventories, d.inventory)
		} else if r.Pick.Takes(live.GetNamespace(), live.GetName()) {
			elsewhere = append(elsewhere, deployers.Owner{Namespace: live.GetNamespace(), Name: live.GetName()})
		}
	}
	objects.Select(ctx, read.On(plan.User), r.Pick, inventories)
	plans := append(plansOf(drafts, read.Now()), plan.Plan{Warnings: warnings})
	if server == plan.Management {
		return plans, nil
	}
	plans = append(plans, objects.Elsewhere(r.Pick, Kind, elsewhere, "the destination is another cluster, which --systems argocd reaches")...)
	if r.hasAllNamed(drafts) {
		return plans, nil
	}
	return append(plans, r.plansWithoutHub(ctx, read, drafts)...), nil
}

// hasAllNamed reports whether the user asked only for some names, and each is that of a draft.
func (r Reconciler) hasAllNamed(drafts []*draft) bool {
	return len(r.Pick.Names) > 0 && !r.Pick.Others && !slices.ContainsFunc(r.Pick.Names, func(name string) bool {
		return !slices.ContainsFunc(drafts, func(d *draft) bool { return plan.IsNameOf(name, d.inventory.String()) })
	})
}

func (r Reconciler) newDraft(ctx context.Context, read plan.Reader, server plan.Server, live *plan.Live) *draft {
	d := &draft{application: &application{}, server: server}
	d.inventory = &objects.Inventory{Owner: deployers.Owner{Namespace: live.GetNamespace(), Name: live.GetName()}, Err: live.Decode(d.application)}
	// A cluster may run several Argo CDs, but the clusters of a hub belong to one.
	home := r.Namespace
	if server == plan.User {
		home = cmp.Or(d.Status.ControllerNamespace, d.Namespace)
	}
	type settingsOf struct {
		server    plan.Server
		namespace string
	}
	d.settings = plan.Recall(read, settingsOf{server, home}, func() *settings { return readSettings(ctx, read.On(server), home) })
	d.movedOn = d.hasMovedOn()
	d.inventory.Preferred = d.Namespace == r.Namespace
	instance := d.instanceName(home)
	d.inventory.Marked = func(object *plan.Live) bool { return instanceOf(object, d.settings.labelKey) == instance }
	for _, resource := range d.Status.Resources {
		if resource.isDesired() {
			d.inventory.Entries = append(d.inventory.Entries, resource.object())
		}
	}
	return d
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

func plansOf(drafts []*draft, now time.Time) (plans []plan.Plan) {
	var manual []string
	unread := map[*settings]bool{}
	for _, d := range drafts {
		if !d.inventory.Picked {
			continue
		}
		idle := d.whyIdle(now)
		p := d.plan(idle == "")
		switch idle {
		case noSelfHeal:
			manual = append(manual, d.inventory.String())
			fallthrough
		case "":
			if due := d.overdueAt(); !due.IsZero() {
				p.Recheck = due.Sub(now) + time.Second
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
