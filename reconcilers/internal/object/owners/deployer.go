package owners

import (
	"bytes"
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Deployer returns the entry of whoever deployed the object; nil if no entry
// shows that. managedFields do not say who came first, so it goes by who holds
// Helm's marks, and otherwise by who holds the most of the desired fields.
func (r *Record) Deployer(roles Roles, want plan.Body) *Manager {
	if r == nil {
		return nil
	}
	if !r.elected {
		r.deployer, r.elected = cmp.Or(r.MarkHolder(roles), r.ourCreation(), r.largestHolder(roles, want)), true
	}
	return r.deployer
}

// MarkHolder returns the entry that holds the mark of a Helm release; nil if there is none.
func (r *Record) MarkHolder(roles Roles) *Manager {
	var holder *Manager
	for _, manager := range r.Of(annotation(deployers.ReleaseNameKey)) {
		// A release that has moved to server-side apply may still have its older entry.
		if !roles.ByHand(manager) && !manager.IsOurs() && (holder == nil || manager.Applies()) {
			holder = manager
		}
	}
	return holder
}

// GitOpsDeployer returns the entry of Flux or Argo CD, if that deployed the object last; otherwise nil.
// It outranks Helm's marks, which stay on an object that such a controller has adopted.
func (r *Record) GitOpsDeployer() *Manager {
	var entries []metav1.ManagedFieldsEntry
	for _, m := range r.All() {
		entries = append(entries, metav1.ManagedFieldsEntry{Manager: m.Name, Operation: m.Operation, Subresource: m.Subresource, Time: &metav1.Time{Time: m.Time}})
	}
	tool := deployers.Of(&metav1.ObjectMeta{ManagedFields: entries})
	if tool == nil || !tool.GitOps {
		return nil
	}
	// Argo CD has a second entry on roles, and a controller that has moved to server-side apply may have its older one.
	var largest *Manager
	for _, m := range r.All() {
		isLarger := largest == nil || m.Applies() || !largest.Applies() && count(m.Fields) > count(largest.Fields)
		if m.Tool() == tool && m.Subresource == "" && isLarger {
			largest = m
		}
	}
	return largest
}

func annotation(name string) fieldpath.Path {
	return fieldpath.Fields("metadata", "annotations", name)
}

// ourCreation relies on our applying an object only in order to create it.
func (r *Record) ourCreation() *Manager {
	for _, manager := range r.All() {
		if manager.IsOurs() && manager.Applies() {
			return manager
		}
	}
	return nil
}

func (r *Record) largestHolder(roles Roles, want plan.Body) *Manager {
	var largest, ours *Manager
	most := 0
	for _, manager := range r.All() {
		if manager.Subresource != "" || !roles.mayHaveDeployed(manager) {
			continue
		}
		switch claim := r.claim(roles, manager, want); {
		case claim == 0:
		case manager.IsOurs():
			// What we patched may be a guest's repair that is yet to be handed back.
			ours = manager
		case claim > most, claim == most && roles.Deploys(manager) && !largest.Applies():
			largest, most = manager, claim
		}
	}
	return cmp.Or(largest, ours)
}

// claim weighs how much an entry speaks for its manager having deployed the object.
func (r *Record) claim(roles Roles, manager *Manager, want plan.Body) int {
	deploys, whole := roles.Deploys(manager), place{want: want, skipsYielded: true}
	// Without a schema, no value is shared. To a script that only creates objects, each value counts.
	at := whole
	if deploys {
		at.node = r.builtin()
	}
	wanted, _ := split(manager.Fields, at)
	held := count(wanted)
	if slices.Contains(r.ofLastApplied(), manager) {
		held++
	}
	created := r.showsCreator() && holdsAWholePart(wanted)
	switch {
	case deploys && held == 0:
		// A shared value counts only where nobody holds anything else.
		wanted, _ = split(manager.Fields, whole)
		return min(len(wanted), 1)
	case deploys && (created || !roles.ByHand(manager)):
		// A person who applies a copy of the whole object comes to hold as much as its deployer.
		return 4 * held
	case roles.Of(manager) == Controller && (held == 1 || r.showsCreator() && !created):
		// A controller that has only changed values has not deployed the object.
		return 0
	default:
		return 2 * held
	}
}

func (r *Record) builtin() *schema.Node { return kinds.Schema(r.kind.APIVersion, r.kind.Name) }

// showsCreator reports whether the top-level parts of the object are maps, and
// not structs. One who creates such a map by an update owns the map itself.
func (r *Record) showsCreator() bool { return r.facts.TextMaps != nil || r.builtin() == nil }

// HasLostItsCreator reports whether a server-side apply made the object, and others have overwritten all that it owned.
func (r *Record) HasLostItsCreator() bool {
	return r != nil && r.showsCreator() && !slices.ContainsFunc(r.All(), func(manager *Manager) bool {
		return manager.Subresource == "" && (manager.Applies() || holdsAWholePart(manager.Fields))
	})
}

func holdsAWholePart(fields plan.Body) bool {
	for _, part := range fields {
		if below := plan.MapAt(part); len(below) == 0 || below["."] != nil {
			return true
		}
	}
	return false
}

// count returns the number of values in a tree of fields.
func count(fields plan.Body) int {
	total := 0
	for _, below := range fields {
		total += max(count(plan.MapAt(below)), 1)
	}
	return total
}

// AsDeployer returns the name and the way of writing of an entry.
func (m *Manager) AsDeployer() plan.Deployer {
	return plan.Deployer{Manager: m.Name, Applies: m.Applies()}
}

// MayHold is a quick test of whether a manager has an entry, with no parsing.
func MayHold(managedFields []byte, manager string) bool {
	return bytes.Contains(managedFields, []byte(`"`+manager+`"`))
}

// MayHoldPerson is a quick test of whether a person has an entry. It parses only the managers' names.
func (r Roles) MayHoldPerson(managedFields []byte) bool {
	for _, rest := range bytes.Split(managedFields, []byte(`"manager":"`))[1:] {
		if name, _, _ := bytes.Cut(rest, []byte(`"`)); r.ByHand(&Manager{Name: string(name)}) {
			return true
		}
	}
	return false
}

// Anchor is a field of metadata that we own on what we create. The server records
// writers only while somebody owns a field. Empty, it is not stored, and nobody else wants it.
const Anchor = "generateName"

// MayHoldAnchor is a quick test of whether we created an object.
func MayHoldAnchor(managedFields []byte) bool {
	return bytes.Contains(managedFields, []byte(`"f:`+Anchor+`"`))
}
