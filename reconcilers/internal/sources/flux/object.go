package flux

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// object says what is wanted of one entry of the inventory. active is set if Flux is applying the Kustomization.
func (d *draft) object(o objects.Placed, rules ignoreRules, active bool) plan.Object {
	isBuilt := o.Body != nil
	object := o.Wanted(plan.Record)
	object.Masked, object.Hold, object.Provenance = d.maskedIn(o.Object), d.holdObject, d.inventory.Provenance(Name)
	object.Deployer = plan.Deployer{Manager: deployers.Flux.Manager(), Applies: true}
	object.Outlook = func(live *plan.Live, edit plan.Edit) report.Outlook { return outlookOf(live, edit, active) }
	object.Audit = func(live *plan.Live) plan.Audit { return d.audit(o, live) }

	// The inventory also lists what Flux is told never to apply.
	neverApplied, onlyCreated := deployers.Flux.PauseMark(o.Body) != "", hasApplyPolicy(o.Body, "IfNotPresent")
	// A Job that has run may have asked to be removed.
	mayHaveExpired := o.HasTimeToLive() || !isBuilt && o.Ref.Kind == plan.Job
	likelyNeverApplied, isKnown := d.neverApplies(o.Object)
	mayBeGone := neverApplied || mayHaveExpired || likelyNeverApplied
	switch {
	case o.Unserved != nil:
	case d.unknown != nil && !isKnown:
		d.auditInDoubt(&object)
	case d.unknown != nil:
		object.Want = plan.Audited(d.unknown.Error())
	case !isBuilt:
		object.Want, mayBeGone = plan.Audited("it is in the Kustomization's inventory, but no longer in its build"), true
	case neverApplied || onlyCreated:
		object.Want = func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
			if live != nil {
				return nil, &plan.UnknownError{Why: "Flux did not create it, and is told not to change it"}
			}
			return o.Body, nil
		}
	}
	// A Kustomization excuses only its own objects, or a tenant could hide the edits of any by listing it.
	object.Ignored = func(live *plan.Live) []plan.Path {
		if len(rules) == 0 || live == nil || !d.inventory.Marked(live) {
			return nil
		}
		return rules.pathsIn(o, live)
	}
	object.Skip = func(live *plan.Live) bool {
		if live == nil {
			return mayBeGone
		}
		isLeftAlone := neverApplied || onlyCreated || !isBuilt && wasOnlyCreated(live)
		return (isLeftAlone || rules.coverAll(o, live)) && d.inventory.Marked(live)
	}
	return object
}

// neverApplies tells without a proven build whether Flux is told not to create an object.
func (d *draft) neverApplies(object *objects.Object) (never, known bool) {
	common := plan.NewLive(plan.Body{"metadata": plan.Body{}})
	if d.addMetadata(common.Object); d.unknown != nil && deployers.Flux.PauseMark(common.Object) != "" {
		return true, true
	}
	return d.build.neverApplies(object)
}

// auditInDoubt audits an object whose manifest we have not seen. If it is absent, nothing in the cluster tells a deletion
// from an object that Flux lists and never creates. It is reported, since a deletion must not go unseen, and with that doubt.
func (d *draft) auditInDoubt(object *plan.Object) {
	const doubt = "; only its manifest tells whether it was deleted, or is one that Flux never creates (reconcile: disabled, ssa: Ignore)"
	object.Want = func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		if live == nil {
			return nil, &plan.UnknownError{Why: d.unknown.Error() + doubt}
		}
		return nil, &plan.UnknownError{Why: d.unknown.Error()}
	}
	ifPresent := object.Outlook
	object.Outlook = func(live *plan.Live, edit plan.Edit) report.Outlook {
		if live == nil {
			return report.OutlookUnknown
		}
		return ifPresent(live, edit)
	}
}

func hasApplyPolicy(object plan.Body, policy string) bool {
	return strings.EqualFold(objects.Text(object, "metadata", "annotations", applyPolicyKey), policy) ||
		strings.EqualFold(objects.Text(object, "metadata", "labels", applyPolicyKey), policy)
}

// wasOnlyCreated tells without the manifest that Flux creates an object and never changes it.
func wasOnlyCreated(live *plan.Live) bool {
	return hasApplyPolicy(live.Object, "IfNotPresent") && slices.ContainsFunc(deployers.MetadataOf(live).ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == deployers.Flux.Manager() && deployers.Owns(entry, applyPolicyKey)
	})
}

// isSetByHand reports whether a label or annotation is a person's, and not Flux's as well.
func isSetByHand(object *metav1.ObjectMeta, key string) (byHand bool) {
	for _, entry := range object.ManagedFields {
		if !deployers.Owns(entry, key) {
			continue
		}
		if !deployers.IsInteractive(entry.Manager) {
			return false
		}
		byHand = true
	}
	return byHand
}

// holdObject keeps a tenant who can write the repository and the status from borrowing
// our rights. Only who may change an object can put the Kustomization's labels on it.
func (d *draft) holdObject(live *plan.Live) plan.Hold {
	switch {
	case live == nil:
		return d.inventory.UnlessNamed(Name, report.ReasonAccess, "only the Kustomization's status says that this object was Flux's")
	case !d.inventory.Marked(live):
		return plan.Refusal(fmt.Sprintf("it lacks the labels of the Kustomization %s, so nothing proves that it is that one's", d.inventory.Owner))
	case deployers.Flux.PauseMark(live.Object) != "":
		return plan.Paused(deployers.Flux.PauseMark(live.Object) + " tells Flux to leave it alone")
	default:
		return plan.Hold{}
	}
}

// audit reports the marks by which an object has left Flux's care.
func (d *draft) audit(o objects.Placed, live *plan.Live) (audit plan.Audit) {
	key := deployers.Flux.PauseMark(live.Object)
	if key == "" && hasApplyPolicy(live.Object, "Merge") {
		key = applyPolicyKey
	}
	if key == "" && d.inventory.Marked(live) {
		return audit
	}
	metadata := deployers.MetadataOf(live)
	if key != "" && isSetByHand(metadata, key) {
		part := "annotations"
		if objects.Field(live.Object, "metadata", part, key) == nil {
			part = "labels"
		}
		audit.Unrepairable = append(audit.Unrepairable, plan.Unrepairable{
			Path: fieldpath.Fields("metadata", part, key).String(), Reason: "this mark keeps Flux from correcting the object; remove it",
		})
	}
	// Flux does not label what it finds and may not apply, but its last run cannot have found what is newer.
	neverApplied, _ := d.neverApplies(o.Object)
	isReplaced := metadata.CreationTimestamp.After(d.lastSuccess()) && !neverApplied
	shouldBeMarked := deployers.Flux.HasWritten(metadata) || isReplaced
	// A comparison shows the labels by itself.
	if o.Body == nil && !d.inventory.Marked(live) && shouldBeMarked {
		audit.Unrepairable = append(audit.Unrepairable, plan.Unrepairable{
			Path:   fieldpath.Fields("metadata", "labels", nameLabel).String(),
			Reason: fmt.Sprintf("the Kustomization %s lists the object, whose labels do not name it", d.inventory.Owner),
		})
	}
	return audit
}

// outlookOf follows from how Flux applies: it takes over the fields of kubectl's
// managers, and then has the server merge its manifest into the object.
func outlookOf(live *plan.Live, edit plan.Edit, active bool) report.Outlook {
	var object plan.Body
	if live != nil {
		object = live.Object
	}
	takesOver := strings.HasPrefix(edit.Manager, "kubectl") && edit.Subresource == "" && !hasApplyPolicy(object, "Merge")
	switch {
	case edit.Type == plan.EditAdded && !takesOver:
		return report.OutlookUnnoticed
	case edit.Type == plan.EditUnclear && !takesOver:
		return report.OutlookUnknown
	case !active || deployers.Flux.PauseMark(object) != "":
		return report.OutlookNextSync
	default:
		return report.OutlookUndone
	}
}

// ignoreRules are those of spec.ignore.
type ignoreRules []ignoreRule

type ignoreRule struct {
	matches  func(objects.Placed) bool
	pointers []string
}

func ignoreRulesOf(k *kustomization) (rules ignoreRules, _ error) {
	for _, written := range k.Spec.Ignore {
		matches, err := written.Matcher()
		if err != nil {
			return nil, err
		}
		rules = append(rules, ignoreRule{matches, written.Paths})
	}
	return rules, nil
}

// pointersIn goes by the live object where there is no manifest.
func (r ignoreRules) pointersIn(o objects.Placed, live *plan.Live) (pointers []string, body plan.Body) {
	if o.Body == nil {
		withBody := *o.Object
		withBody.Body = live.Object
		o.Object = &withBody
	}
	for _, rule := range r {
		if rule.matches(o) {
			pointers = append(pointers, rule.pointers...)
		}
	}
	return pointers, o.Body
}

func (r ignoreRules) pathsIn(o objects.Placed, live *plan.Live) (paths []plan.Path) {
	pointers, body := r.pointersIn(o, live)
	for _, pointer := range pointers {
		paths = append(paths, objects.PathsOfPointer(pointer, o.Ref.Kind, body)...)
	}
	return paths
}

func (r ignoreRules) coverAll(o objects.Placed, live *plan.Live) bool {
	pointers, _ := r.pointersIn(o, live)
	return slices.Contains(pointers, "")
}
