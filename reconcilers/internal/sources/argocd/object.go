package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A method is how Argo CD last wrote an object. An annotation can choose another
// than the Application does, so only the object's managedFields tell.
type method int

const (
	neverWritten method = iota
	clientSide
	// overwritten is client-side, with a last-applied annotation that somebody else has since written or removed.
	overwritten
	serverSide
	replace
)

// whyAudited completes "it is only audited, since ...".
var whyAudited = map[method]string{
	neverWritten: "Argo CD is not on record as a writer of it",
	overwritten:  "its last-applied annotation is no longer the one that Argo CD wrote",
	serverSide:   "Argo CD syncs it server-side, which leaves no manifest in the cluster",
	replace:      "Argo CD syncs it with Replace=true, which leaves no manifest in the cluster",
}

func methodOf(live *plan.Live) method {
	found := neverWritten
	for _, entry := range deployers.MetadataOf(live).ManagedFields {
		switch applies := entry.Operation == metav1.ManagedFieldsOperationApply; {
		case entry.Subresource != "" || deployers.ByManager(entry.Manager, applies) != deployers.ArgoCD:
		case applies:
			return serverSide
		case entry.Manager != deployers.ArgoCD.Manager():
			// Roles and bindings have this second entry under any method.
			found = cmp.Or(found, replace)
		case deployers.Owns(entry, kinds.LastApplied):
			found = clientSide
		default:
			found = overwritten
		}
	}
	return found
}

// manifestOf returns what Argo CD applied to an object, which is nil if it is absent.
func manifestOf(ref plan.Ref, live *plan.Live) (plan.Body, error) {
	if live == nil {
		return nil, &plan.UnknownError{Why: "its manifest is in Git alone, so only a sync can create it"}
	}
	if method := methodOf(live); method != clientSide {
		return nil, &plan.UnknownError{Why: whyAudited[method]}
	}
	applied := deployers.ReadLastApplied(ref.Kind, ref.Namespace, ref.Name, live.Text("metadata", "annotations", kinds.LastApplied))
	switch {
	case applied == nil:
		return nil, &plan.UnknownError{Why: "its last-applied annotation is about another object"}
	case applied.APIVersion != ref.Kind.APIVersion:
		return nil, &plan.UnknownError{Why: "it was applied as " + applied.APIVersion + ", and is now wanted in another version"}
	}
	return objects.FromLastApplied(applied.Text)
}

// wanted reads the annotation only when the engine has read the object. So a repair
// goes by the latest sync, and the annotations need not all be in memory at once.
func wanted(inventory *objects.Inventory, o objects.Placed) plan.Object {
	object := o.Wanted(plan.Record)
	object.Deployer, object.Provenance = plan.Deployer{Manager: deployers.ArgoCD.Manager()}, inventory.Provenance(Name)
	if o.Unserved == nil {
		object.Want = func(live *plan.Live, _ plan.Minter) (plan.Body, error) { return manifestOf(o.Ref, live) }
	}
	return object
}

// A member is one object of an Application.
type member struct {
	*draft
	ref plan.Ref
	// status is Argo CD's own verdict.
	status string
	rule   ignoreRule
}

func (d *draft) object(o objects.Placed, status string, active bool) plan.Object {
	m := member{d, o.Ref, status, ruleFor(o.Ref, slices.Concat(d.Spec.IgnoreDifferences, d.settings.rules))}
	object := wanted(d.inventory, o)
	object.Hold, object.Ignored, object.Audit = m.hold, m.ignored, m.audit
	object.Outlook = func(live *plan.Live, edit plan.Edit) report.Outlook {
		// Argo CD has compared the object since the edit and found nothing, so Git does not set the field.
		if edit.Type == plan.EditUnclear && m.hasPassed(edit.Time) {
			edit.Type = plan.EditAdded
		}
		return outlookOf(o.Ref.Kind, live, edit, active)
	}
	// The sync of a new revision may be about to create the object, or to replace it.
	isOnItsWay := d.isSyncing() && d.movedOn && !d.isStuck()
	object.Skip = func(live *plan.Live) bool { return live == nil && isOnItsWay }
	return object
}

// hold keeps a tenant who can write the status from borrowing our rights. Only who
// may change an object can put the Application's marks on it.
func (m member) hold(live *plan.Live) plan.Hold {
	switch {
	case live == nil:
		return plan.Hold{}
	case m.ref.Kind == plan.CustomResourceDefinition:
		if hold := m.inventory.UnlessNamed(Name, report.ReasonAccess, "Argo CD puts no mark on a CRD"); hold.Holds() {
			return hold
		}
	case !m.inventory.Marked(live):
		return plan.Refusal(fmt.Sprintf("it lacks the marks of the Application %s, so nothing proves that it is that one's", m.inventory.Owner))
	}
	switch expression := m.rule.untranslated(); {
	case expression != "":
		return plan.Refusal(fmt.Sprintf("the ignore rule %q is more jq than we translate, so the drift may be meant; sync it with Argo CD", expression))
	case len(m.rule.JQ) > 0:
		return m.inventory.UnlessNamed(Name, report.ReasonRefused, "it is under an ignore rule in jq, which we translate and do not run")
	case m.wasPassedOver(live):
		return m.inventory.UnlessNamed(Name, report.ReasonRefused, "the last sync passed it over under ApplyOutOfSyncOnly, so Git may want the edit by now")
	default:
		return plan.Hold{}
	}
}

// wasPassedOver reports whether the last full sync left an object as it was, because Argo CD
// found it in sync. Its last-applied annotation then lacks any hot fix that Git has taken in.
func (m member) wasPassedOver(live *plan.Live) bool {
	history := m.Status.History
	if len(history) < 2 || !m.hasSyncOption("ApplyOutOfSyncOnly=true") {
		return false
	}
	started := history[len(history)-1].StartedAt.Time
	return !slices.ContainsFunc(deployers.MetadataOf(live).ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == deployers.ArgoCD.Manager() && !started.IsZero() && !deployers.TimeOf(entry).Before(started)
	})
}

// mayKnowBetter reports whether Argo CD may rightly find an object in sync that differs from its last-applied
// annotation: Git has changed since that was written, or there are ignore rules that we cannot follow.
func (m member) mayKnowBetter(live *plan.Live) bool {
	return m.movedOn || m.settings.err != nil || m.rule.untranslated() != "" || m.wasPassedOver(live)
}

// owns takes the Application's word for a CRD, on which Argo CD puts no mark.
func (m member) owns(live *plan.Live) bool {
	return m.ref.Kind == plan.CustomResourceDefinition || m.inventory.Marked(live)
}

func (m member) ignored(live *plan.Live) []plan.Path {
	if live == nil {
		return nil
	}
	mayBeAdopted := m.status == synced && m.mayKnowBetter(live)
	if !mayBeAdopted && len(m.rule.Pointers)+len(m.rule.JQ)+len(m.rule.Managers) == 0 {
		return nil
	}
	// Or a tenant could hide the edits of any object by listing it.
	if !m.owns(live) {
		return nil
	}
	manifest, err := manifestOf(m.ref, live)
	if err != nil {
		return m.rule.paths(m.ref.Kind, live.Object, live)
	}
	paths := m.rule.paths(m.ref.Kind, manifest, live)
	if mayBeAdopted {
		paths = append(paths, m.adopted(manifest, live)...)
	}
	return paths
}

// adopted lists the hot fixes that Git has taken in. Argo CD then has nothing to
// apply, so last-applied keeps the old value, though Argo CD finds the object in sync.
func (m member) adopted(manifest plan.Body, live *plan.Live) (paths []plan.Path) {
	if m.ref.Kind == plan.Secret {
		manifest = plan.Body{"metadata": manifest["metadata"], "data": merged(plan.MapAt(manifest, "data"), plan.MapAt(manifest, "stringData"))}
	}
	for _, manager := range owners.Read(m.ref.Kind, live.ManagedFields).All() {
		if deployers.ByManager(manager.Name, manager.Applies()) == deployers.ArgoCD || !m.hasPassed(manager.Time) {
			continue
		}
		for _, path := range manager.PathsIn(live.Object) {
			if path.Reach(manifest) == len(path) {
				paths = append(paths, path.String())
			}
		}
	}
	return paths
}

func merged(first, second plan.Body) plan.Body {
	all := plan.Body{}
	maps.Copy(all, first)
	maps.Copy(all, second)
	return all
}

// hasPassed reports whether Argo CD has found the object in sync after a write.
func (m member) hasPassed(written time.Time) bool {
	return m.status == synced && !written.IsZero() && !written.After(m.Status.ReconciledAt.Time)
}

// audit adds what only Argo CD can know of an object whose manifest we lack, such as a removed field.
func (m member) audit(live *plan.Live) (audit plan.Audit) {
	isMarked := m.owns(live)
	if isMarked && m.status != outOfSync {
		return audit
	}
	switch _, err := manifestOf(m.ref, live); {
	case err == nil:
	// Argo CD marks all that it finds in sync, so an object without marks has been replaced or was never its own.
	case !isMarked && m.status != outOfSync, !isMarked && methodOf(live) != neverWritten:
		audit.Unrepairable = []plan.Unrepairable{{
			Path:   fieldpath.Fields("metadata", "annotations", prefix+"tracking-id").String(),
			Reason: fmt.Sprintf("the Application %s lists the object, whose marks do not name it", m.inventory.Owner),
		}}
	case m.status == outOfSync:
		audit.Unrepairable = []plan.Unrepairable{{Path: plan.WholeObject, Reason: "Argo CD finds that it differs from Git; argocd app diff shows how"}}
	}
	return audit
}

// outlookOf follows from how Argo CD compares: it looks at the fields that Git has, or that
// last-applied had. active is set if it syncs by itself when it sees a difference.
func outlookOf(kind plan.Kind, live *plan.Live, edit plan.Edit, active bool) report.Outlook {
	seen := report.OutlookNextSync
	if active {
		seen = report.OutlookUndone
	}
	if live == nil || edit.Type == plan.EditChanged {
		return seen
	}
	// A client-side sync replaces each list of a custom resource, and merges each map.
	isCustom := kinds.Schema(kind.APIVersion, kind.Name) == nil
	inReplacedList := edit.InList && isCustom || edit.Type == plan.EditAddedToAtomicList
	method := methodOf(live)
	// A server-side sync first takes over the fields of a client-side kubectl apply.
	anySyncRemoves := method == replace || method == serverSide && edit.Manager == deployers.ClientSideApply
	// Argo CD sees only a change of what Git sets, and starts a sync for that if it is active.
	mayStartSync := active && edit.Type == plan.EditUnclear
	switch {
	case method == overwritten && deployers.ByManager(edit.Manager, true) == deployers.Kubectl:
		return seen
	case anySyncRemoves && !mayStartSync:
		return report.OutlookNextSync
	case method == clientSide && inReplacedList:
		return seen
	case edit.Type == plan.EditUnclear:
		return report.OutlookUnknown
	default:
		return report.OutlookUnnoticed
	}
}
