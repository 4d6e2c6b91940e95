package changes

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxOwned is up to how many fields of one manager are listed. One with more has
// deployed the object, and a list of all its fields would not tell which it changed.
const maxOwned = 8

// wholeObject is the path of a change that cannot be narrowed to a field.
const wholeObject = "."

// revisionAt picks the revision that was current at a time or, if Helm has removed that, the oldest one left.
// It picks none for a release that was installed later.
func revisionAt(since time.Time) func(helm.History) int {
	return func(h helm.History) int {
		for _, record := range slices.Backward(h.Records) {
			if record.Created.Before(since) {
				return record.Number
			}
		}
		if oldest := h.Records[0].Number; oldest > 1 && oldest < h.Latest() {
			return oldest
		}
		return 0
	}
}

// sinceTime goes by creation times, managedFields and Helm's revisions.
func (p *past) sinceTime() []report.Object {
	var changed []*entry
	var same []plan.Ref
	for _, o := range p.now.Objects {
		var e *entry
		switch earlier := p.now.earlier[keyOf(o)]; {
		case p.leavesOut(o.Ref()):
			continue
		case earlier != nil:
			e = p.entryOf(earlier, o)
		case !o.Created.Before(p.then.Time):
			e = p.entryOf(nil, o)
		default:
			e = p.writesTo(o)
		}
		if e != nil {
			changed = append(changed, e)
		} else {
			same = append(same, o.Ref())
		}
	}
	return rowsOf(changed, same)
}

// writesTo lists the fields of the managers that have written since; it is nil if there are none.
func (p *past) writesTo(o *snapshot.Object) *entry {
	ref := o.Ref()
	isRecent := func(m *owners.Manager) bool { return !m.Time.Before(p.then.Time) && m.Subresource != "status" }
	if !slices.ContainsFunc(owners.Read(ref.Kind, []byte(o.ManagedFields.String())).All(), isRecent) {
		return nil
	}
	e := &entry{now: formOf(p.now.secrets.seal(o))}
	e.Object = report.Object{Reconciler: sinceName, ObjectID: idOf(ref), State: report.ObjectModified}
	ignored, owned := p.ignoredIn(ref), map[*owners.Manager][]report.Change{}
	eachLeaf(schemaOf(ref.Kind), nil, e.now.body, func(path fieldpath.Path, leaf any) {
		if writer := e.now.owners.LastWriter(path); writer != nil && isRecent(writer) && !ignored.Covers(path) && !e.now.isAutoscaled(path, p.Roles) {
			owned[writer] = append(owned[writer], report.Change{Path: spell(path), Live: shown(leaf)})
		}
	})
	for _, writer := range e.now.owners.All() {
		changes := owned[writer]
		if len(changes) > maxOwned {
			changes = []report.Change{{Path: wholeObject, Note: fmt.Sprintf("some of %d fields were written", len(changes))}}
		}
		for _, change := range changes {
			change.Unknown, change.Manager, change.Subresource, change.Time = true, writer.Name, writer.Subresource, writer.Time
			e.take(change)
		}
	}
	if e.Changes == nil {
		return nil
	}
	return e
}
