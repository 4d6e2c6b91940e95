package deployers

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// InventoryKinds are those whose status lists what a GitOps controller deploys. For an
// object that is gone along with its neighbours, nothing else shows whose it was.
var InventoryKinds = []plan.Kind{kustomization, application}

// A Listing is the place of an object in an inventory.
type Listing struct {
	Tool *Tool
	// Marked has nothing but the marks that the tool gives the object.
	Marked *plan.Live
}

// Deployer is how the tool writes by default.
func (l *Listing) Deployer() plan.Deployer {
	return plan.Deployer{Manager: l.Tool.Manager(), Applies: l.Tool == Flux}
}

// Inventories maps the objects that Kustomizations and Applications deploy to their own cluster, by Flux's IDs, to those.
type Inventories map[string]*plan.Live

// inventoryID spells colons as Flux does in the names of roles.
func inventoryID(namespace, name, group, kind string) string {
	return strings.ReplaceAll(strings.Join([]string{namespace, name, group, kind}, "_"), ":", "__")
}

// Add takes an object of one of the InventoryKinds.
func (all Inventories) Add(driver *plan.Live) {
	each := func(path ...string) (entries []*plan.Live) {
		items, _ := driver.Field(path...).([]any)
		for _, item := range items {
			entries = append(entries, plan.NewLive(plan.MapAt(item)))
		}
		return entries
	}
	if driver.Field("spec", "kubeConfig") == nil {
		for _, entry := range each("status", "inventory", "entries") {
			all[strings.ReplaceAll(entry.Text("id"), ":", "__")] = driver
		}
	}
	isLocal := strings.HasPrefix(driver.Text("spec", "destination", "server"), "https://kubernetes.default.svc")
	if isLocal || driver.Text("spec", "destination", "name") == "in-cluster" {
		for _, entry := range each("status", "resources") {
			all[inventoryID(entry.Text("namespace"), entry.Text("name"), entry.Text("group"), entry.Text("kind"))] = driver
		}
	}
}

// MadeFor names a Kustomization or Application that deploys to a namespace, and was made at some time or later; empty if there is none.
func (all Inventories) MadeFor(namespace string, since time.Time) (first string) {
	for id, driver := range all {
		if !strings.HasPrefix(id, namespace+"_") || driver.GetCreationTimestamp().Time.Before(since) {
			continue
		}
		if name := driver.GetKind() + " " + (Owner{driver.GetNamespace(), driver.GetName()}).String(); first == "" || name < first {
			first = name
		}
	}
	return first
}

// ListingOf returns nil for an object that no inventory has.
func (all Inventories) ListingOf(ref plan.Ref) *Listing {
	driver := all[inventoryID(ref.Namespace, ref.Name, ref.Kind.Group(), ref.Kind.Name)]
	if driver == nil {
		return nil
	}
	name, body := driver.GetName(), plan.Body{"metadata": plan.Body{"name": ref.Name}}
	if driver.Field("status", "inventory") != nil {
		return &Listing{Flux, plan.NewLive(withMetadata(body, "labels", plan.Body{fluxName: name, fluxNamespace: driver.GetNamespace()}))}
	}
	if home := driver.Text("status", "controllerNamespace"); home != "" && home != driver.GetNamespace() {
		name = driver.GetNamespace() + "_" + name
	}
	id := trackingIDOf(ref, fmt.Sprintf("%s::%s", name, driver.Text("spec", "destination", "namespace")))
	return &Listing{ArgoCD, plan.NewLive(withMetadata(body, "annotations", plan.Body{argoTrackingID: id}))}
}
