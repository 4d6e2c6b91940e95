package owners

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A HandBack rewrites managedFields after a repair, so that they read as if
// only the deployer and the controllers had written to the object.
type HandBack struct {
	// Ours is the field manager that made the repair.
	Ours string
	// Guest is set if the wanted fields are to leave our entry and those of people.
	Guest bool
	// OursAlone leaves the entries of people as they are.
	OursAlone bool
	// Deployer gets them. If it is the zero value, nobody does.
	Deployer plan.Deployer
	// Recorded, if set, is the object as the deployer has it. What only Want has does not go to the deployer.
	Recorded plan.Body
	// Loans go back to their holders, whether we are a guest or not.
	Loans []Loan
	// Former, if set, are earlier managedFields, whose managers get back all that we have written.
	Former []byte

	Roles  Roles
	Schema *schema.Node
	Want   plan.Body
	// Spared covers the values that stay with whoever wrote them.
	Spared fieldpath.Set
}

// A Loan is a part that another manager keeps in an atomic list or map. By writing
// that we come to own all of it, and the part would pass for our own left-over.
type Loan struct {
	Path   fieldpath.Path
	Holder *Manager
}

// Rewrite returns the object's new managedFields, and whether they differ.
func (h HandBack) Rewrite(live *plan.Live) (entries []*Manager, changed bool) {
	// The entries are parsed anew and not folded, since they go back to the server.
	if json.Unmarshal(live.ManagedFields, &entries) != nil {
		return nil, false
	}
	r := rewriting{HandBack: h, live: live, entries: entries}
	for _, ours := range entries {
		if ours.Name == h.Ours && ours.Subresource == "" {
			r.returnLoans(ours)
		}
	}
	if h.Former != nil {
		r.restore()
	} else if h.Guest {
		for _, entry := range entries {
			r.handOver(entry)
		}
	}
	entries = slices.DeleteFunc(r.entries, func(entry *Manager) bool { return len(entry.Fields) == 0 })
	return entries, r.changed
}

type rewriting struct {
	HandBack
	live    *plan.Live
	entries []*Manager
	changed bool
}

func (r *rewriting) returnLoans(ours *Manager) {
	for _, loan := range r.Loans {
		if piece := takeLeaf(ours.Fields, loan.Path); piece != nil {
			r.give(loan.Holder.AsDeployer(), ours, piece)
		}
	}
}

// handOver moves the wanted fields of our entry, or of a person's, to the deployer.
// A person who has put back an item of a list owns its keys, and would keep it
// from going when the deployer drops it.
func (r *rewriting) handOver(entry *Manager) {
	isOurs := entry.Name == r.Ours
	if entry.Subresource == "status" || !isOurs && !r.takesFrom(entry, r.live) {
		return
	}
	at := r.place(r.live)
	if r.Recorded != nil && isOurs {
		r.keepAdditions(entry)
	} else if r.Recorded != nil {
		at.want = r.Recorded
	}
	wanted, rest := split(entry.Fields, at)
	switch {
	case !isOurs && len(wanted) == 0:
		return
	case !isOurs:
	case r.Deployer == (plan.Deployer{}):
		// With no entry at all, the server would stop recording writers.
		if rest = takeLeaf(rest, annotation(kinds.Footprint)); len(wanted) == 0 && rest != nil {
			return
		}
	case r.Deployer.Applies:
		// The deployer's next apply removes whatever it owns and does not send. That is
		// right for our footprint, and for nothing else that it does not want.
		unite(wanted, takeLeaf(rest, annotation(kinds.Footprint)))
		rest = nil
	default:
		wanted, rest = entry.Fields, nil
	}
	entry.Fields, r.changed = rest, true
	if r.Deployer != (plan.Deployer{}) && len(wanted) > 0 {
		r.give(r.Deployer, entry, wanted)
	}
}

func (h HandBack) place(live *plan.Live) place {
	return place{node: h.Schema, want: h.Want, live: live.Object, spared: h.Spared}
}

// takesFrom reports whether an entry is a person's, whose desired fields go to the deployer.
func (h HandBack) takesFrom(entry *Manager, live *plan.Live) bool {
	return !h.OursAlone && h.Roles.ByHand(entry) && entry.AsDeployer() != h.Deployer && entry.APIVersion == live.GetAPIVersion()
}

// CoOwner returns a person who owns a desired value, as after a hot fix that was then copied into the source; nil if none does.
func (h HandBack) CoOwner(record *Record, live *plan.Live) *Manager {
	for _, entry := range record.All() {
		if entry.Subresource == "status" || !h.takesFrom(entry, live) {
			continue
		}
		if wanted, _ := split(entry.Fields, h.place(live)); hasValue(wanted) {
			return entry
		}
	}
	return nil
}

// hasValue reports whether a tree of fields has more than the maps and lists that lead to values.
func hasValue(fields plan.Body) bool {
	for element, below := range fields {
		if parts := plan.MapAt(below); element != "." && (len(parts) == 0 || hasValue(parts)) {
			return true
		}
	}
	return false
}

// keepAdditions moves the parts of the body that the deployer's record lacks from our entry to AddedByFiles.
func (r *rewriting) keepAdditions(ours *Manager) {
	body := maps.Clone(ours.Fields)
	delete(body, "f:metadata")
	recorded, added := split(body, place{node: r.Schema, want: r.Recorded, live: r.live.Object})
	if len(added) == 0 {
		return
	}
	putUnlessEmpty(recorded, "f:metadata", plan.MapAt(ours.Fields, "f:metadata"))
	ours.Fields = recorded
	r.give(plan.Deployer{Manager: AddedByFiles}, ours, added)
}

// give adds fields to a manager's entry. If it has none, the new one is dated like that of the giver.
func (r *rewriting) give(to plan.Deployer, from *Manager, fields plan.Body) {
	r.changed = true
	// The server keeps one Apply entry for each manager, and one Update entry for each of its versions.
	i := slices.IndexFunc(r.entries, func(entry *Manager) bool {
		return entry.AsDeployer() == to && entry.Subresource == "" && (to.Applies || entry.APIVersion == from.APIVersion)
	})
	if i >= 0 {
		unite(r.entries[i].Fields, fields)
		return
	}
	entry := *from
	entry.Name, entry.Operation, entry.Subresource, entry.Fields = to.Manager, metav1.ManagedFieldsOperationUpdate, "", fields
	if to.Applies {
		entry.Operation = metav1.ManagedFieldsOperationApply
	}
	r.entries = append(r.entries, &entry)
}

// unite adds the fields of one tree to another.
func unite(into, from plan.Body) {
	for element, value := range from {
		known, parts := plan.MapAt(into[element]), plan.MapAt(value)
		if known == nil {
			into[element] = value
			continue
		}
		// An empty tree stands for the value itself, which is spelt "." beside parts.
		if (len(known) == 0) != (len(parts) == 0) {
			known["."] = plan.Body{}
		}
		unite(known, parts)
	}
}

// takeLeaf removes from a tree the value that path names or leads into, and
// returns the tree of that value alone; nil if the tree does not have it.
func takeLeaf(fields plan.Body, path fieldpath.Path) plan.Body {
	if len(path) == 0 {
		return nil
	}
	element, below := child(fields, path[0])
	if below == nil {
		return nil
	}
	taken := plan.Body{}
	if len(below) > 0 {
		if taken = takeLeaf(below, path[1:]); taken == nil {
			return nil
		}
	}
	if len(below) == 0 {
		delete(fields, element)
	}
	return plan.Body{element: taken}
}
