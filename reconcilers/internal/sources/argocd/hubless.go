package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// unmarked stands for the Application of the objects that name none, as CRDs never do.
const unmarked = "unmarked"

// plansWithoutHub finds the objects that Argo CD has written and none of the cluster's own
// Applications lists, as in a cluster that is managed from another. Only their marks say whose they are.
func (r Reconciler) plansWithoutHub(ctx context.Context, read plan.Reader, local []*draft) (plans []plan.Plan) {
	found := r.Scanner.Scan(ctx, read)
	// Where Applications say what to check, a role may rightly allow no more than that.
	for _, gap := range append(found.Gaps, found.Err) {
		if gap != nil && len(local) == 0 {
			plans = append(plans, plan.Plan{Err: gap})
		}
	}
	listed := map[objects.Identity]bool{}
	for _, d := range local {
		for _, resource := range d.Status.Resources {
			listed[objects.Identify(resource.ref())] = true
		}
	}
	byInstance := map[string]*objects.Inventory{}
	var strays []string
	for _, object := range found.Synced {
		switch {
		case listed[objects.Identify(object.Ref)] || deployers.IsHook(object.Marks.Object):
		case object.Kind == plan.Namespace && instanceOf(object.Marks, instanceLabel) == "":
			// CreateNamespace=true makes a namespace that no Application lists or marks.
		case slices.ContainsFunc(local, func(d *draft) bool { return d.inventory.Picked && d.inventory.Marked(object.Marks) }):
			strays = append(strays, object.String())
		case slices.ContainsFunc(local, func(d *draft) bool { return d.inventory.Marked(object.Marks) }):
		default:
			instance := cmp.Or(instanceOf(object.Marks, instanceLabel), unmarked)
			if byInstance[instance] == nil {
				byInstance[instance] = &objects.Inventory{Owner: ownerOf(instance)}
			}
			entry := &objects.Object{APIVersion: object.AppliedAs, Kind: object.Kind.Name, Namespace: object.Namespace, Name: object.Name}
			if object.AppliedAs != object.Kind.APIVersion {
				// An object whose version is no longer served can still be audited in another.
				if _, err := read.On(plan.User).Kind(ctx, entry.APIVersion, entry.Kind); errors.Is(err, plan.ErrNoAPI) {
					entry.APIVersion = object.Kind.APIVersion
				}
			}
			byInstance[instance].Entries = append(byInstance[instance].Entries, entry)
		}
	}
	inventories := slices.SortedFunc(maps.Values(byInstance), func(a, b *objects.Inventory) int { return cmp.Compare(a.String(), b.String()) })
	objects.Select(ctx, read.On(plan.User), r.Pick, inventories)
	var names []string
	for _, inventory := range inventories {
		if inventory.Picked {
			plans, names = append(plans, planWithoutHub(inventory)), append(names, inventory.String())
		}
	}
	return append(plans, plan.Plan{Warnings: warningsWithoutHub(names, strays), Recheck: scan.Interval})
}

func ownerOf(instance string) deployers.Owner {
	if namespace, name, qualified := strings.Cut(instance, "_"); qualified {
		return deployers.Owner{Namespace: namespace, Name: name}
	}
	return deployers.Owner{Name: instance}
}

func planWithoutHub(inventory *objects.Inventory) plan.Plan {
	return plan.Plan{
		Source: &report.Source{Name: inventory.String()}, Err: inventory.Err,
		Hold: inventory.UnlessNamed(Name, report.ReasonRefused, "without its Application, nothing tells whether Git or an ignore rule wants the edit"),
		Stages: objects.Stages(inventory.Placed, func(o objects.Placed) plan.Object {
			object := wanted(inventory, o)
			// Only an Application could tell a deletion from pruning.
			object.Skip = func(live *plan.Live) bool { return live == nil }
			object.Outlook = func(live *plan.Live, edit plan.Edit) report.Outlook {
				// Whether the Application heals itself is unknown.
				if outlook := outlookOf(o.Ref.Kind, live, edit, true); outlook != report.OutlookUndone {
					return outlook
				}
				return report.OutlookSeen
			}
			return object
		}),
	}
}

func warningsWithoutHub(applications, strays []string) (warnings []report.Warning) {
	if len(applications) > 0 {
		warnings = append(warnings, report.Warning{
			ID: "ApplicationUnread", Level: report.LevelInfo,
			Message: fmt.Sprintf("the Application %s was not found, so its deleted objects and ignore rules are unknown; on Argo CD's cluster, pass --systems argocd",
				objects.NameSome(applications)),
		})
	}
	if len(strays) > 0 {
		warnings = append(warnings, report.Warning{
			ID: "UnlistedObject", Message: "these have the marks of an Application that does not list them: " + objects.NameSome(strays),
		})
	}
	return warnings
}
