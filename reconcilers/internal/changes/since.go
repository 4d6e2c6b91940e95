package changes

import (
	"cmp"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// sinceName is the reconciler that rows name, but for those of releases.
const sinceName = "since"

// A past compares a live cluster with a snapshot of it, or with a time.
type past struct {
	Rules
	then *snapshot.Cluster
	now  *reading
	// bodies asks for the YAML of each changed object.
	bodies bool
}

// An entry is a row with the two forms of its object, masked. Either is nil where it is absent or unknown.
type entry struct {
	report.Object
	then, now *form
}

func (e *entry) latest() *form { return cmp.Or(e.now, e.then) }

// sinceSnapshot has a row for each object that both sides know of. It uses up former, which indexes the snapshot.
func (p *past) sinceSnapshot(former map[key]*snapshot.Object) ([]report.Object, error) {
	savedFilters, err := filtersOf(p.then.Scope)
	if err != nil {
		return nil, err
	}
	// Those of the reading were parsed before it began.
	filters, _ := filtersOf(p.now.Scope)
	counts := func(ref plan.Ref) bool {
		return p.then.Knows(ref) && p.now.Knows(ref) && filter.Selects(savedFilters, ref) && filter.Selects(filters, ref) && !p.leavesOut(ref)
	}
	var changed []*entry
	var same []plan.Ref
	add := func(then, now *snapshot.Object) {
		if ref := cmp.Or(now, then).Ref(); !counts(ref) {
			return
		} else if e := p.entryOf(then, now); e != nil {
			changed = append(changed, e)
		} else {
			same = append(same, ref)
		}
	}
	for _, now := range p.now.Objects {
		add(former[keyOf(now)], now)
		delete(former, keyOf(now))
	}
	for _, then := range p.then.Objects {
		if former[keyOf(then)] != nil {
			add(then, nil)
		}
	}
	return rowsOf(changed, same), nil
}

// entryOf is nil if nothing has changed that counts.
func (p *past) entryOf(then, now *snapshot.Object) *entry {
	if then == now {
		return nil
	}
	e := &entry{then: formOf(p.now.secrets.seal(then)), now: formOf(p.now.secrets.seal(now))}
	ref := e.latest().Ref()
	e.Object = report.Object{Reconciler: sinceName, ObjectID: idOf(ref)}
	if ref.Kind == releaseKind {
		e.Reconciler, e.Source = helm.Name, e.latest().source()
	}
	var before, after plan.Body
	switch {
	case then != nil && now != nil:
		if before, after = p.describeChanges(e, now); e.Changes == nil && e.Message == "" {
			return nil
		}
	case kinds.ComesWithNamespace(ref, e.latest().body):
		return nil
	case now == nil:
		e.State, before = report.ObjectDeleted, e.then.body
	default:
		e.State, e.Time, e.Manager, after = report.ObjectAdded, now.Created, e.now.creator(), e.now.body
	}
	if p.bodies {
		e.Bodies = &report.Bodies{Live: asYAML(ref, before), Desired: asYAML(ref, after)}
	}
	return e
}

// creator is the earliest manager on record, unless that wrote only after the object was made.
func (f *form) creator() string {
	const slack = 2 // seconds, since the two times are taken apart
	for _, manager := range slices.SortedStableFunc(slices.Values(f.owners.All()), func(a, b *owners.Manager) int { return a.Time.Compare(b.Time) }) {
		if manager.Subresource == "" && manager.Time.Unix() <= f.Created.Unix()+slack {
			return manager.Name
		}
	}
	return ""
}

// describeChanges fills in a modified object's entry. It returns the two bodies as they may be shown.
func (p *past) describeChanges(e *entry, live *snapshot.Object) (before, after plan.Body) {
	ref := e.now.Ref()
	node, ignored := schemaOf(ref.Kind), p.ignoredIn(ref)
	hideMovedSecrets(node, e.then.body, e.now.body)
	h := history{then: e.then, now: e.now, taken: p.then.Time}
	var differing pathSet
	var masked []fieldpath.Path
	// What replaces a secret, or is replaced by one, is likely to be one too.
	exposed := map[any]bool{}
	for _, d := range compare.Diff(node, nil, e.then.body, e.now.body) {
		differing.add(d.Path)
		was, is := d.Live, d.Desired
		switch {
		case isHiddenWhole(was) && isScalar(is):
			masked, exposed[is] = append(masked, d.Path), true
			continue
		case isHiddenWhole(is) && isScalar(was):
			exposed[was], was, is = true, report.MaskedBefore, report.MaskedAfter
		}
		if h.explained = true; !ignored.Covers(d.Path) && !e.now.isAutoscaled(d.Path, p.Roles) {
			e.addChange(d.Path, report.Change{Before: shown(was), Live: shown(is)}, is != nil && !d.Order)
		}
	}
	eachLeaf(node, nil, e.now.body, func(path fieldpath.Path, leaf any) {
		if isHidden(leaf) && !differing.covers(path) {
			masked = append(masked, slices.Clone(path))
		}
	})
	for i, verdict := range p.judgeMasked(h, live, masked) {
		switch path := masked[i]; {
		case verdict == unchanged || ignored.Covers(path):
		case verdict == changed:
			e.addChange(path, report.Change{Before: report.MaskedBefore, Live: report.MaskedAfter}, true)
		case !isTemplateAnnotation(path) || !kinds.NamesChecksum(path[len(path)-1].Field):
			// A checksum only repeats the changes of other objects, so a doubt about it says nothing.
			e.addChange(path, report.Change{Unknown: true, Note: "it is secret, and may have changed"}, true)
		}
	}
	if e.State = report.ObjectModified; e.then.UID != e.now.UID && ref.Kind != releaseKind {
		e.Message, e.Time, e.Manager = "it was deleted and created again", e.now.Created, e.now.creator()
	}
	hide := func(_ string, leaf any) any {
		if exposed[leaf] {
			return report.Masked
		}
		return leaf
	}
	return plan.MapAt(mapLeaves("", e.then.body, hide)), plan.MapAt(mapLeaves("", e.now.body, hide))
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, plan.Body, []any:
		return false
	default:
		return true
	}
}

// judgeMasked knows for certain where Helm still has the revision that the snapshot saw.
func (p *past) judgeMasked(h history, live *snapshot.Object, paths []fieldpath.Path) []verdict {
	earlier := p.now.earlier[keyOf(live)]
	if earlier == nil || earlier.UID != h.then.UID {
		return p.now.rendered[keyOf(live)].settle(h, paths, h.judge(paths))
	}
	before, after := earlier.Body.Decode(), live.Body.Decode()
	verdicts := make([]verdict, len(paths))
	for i, path := range paths {
		if !schema.Equal(nil, valueAt(before, path), valueAt(after, path)) {
			verdicts[i] = changed
		}
	}
	return verdicts
}

// addChange names the writer of the live value, if there is one, and dates the entry by its latest change.
func (e *entry) addChange(path fieldpath.Path, change report.Change, written bool) {
	change.Path, change.Within = spell(path), spell(path.Text())
	if writer := e.now.owners.LastWriter(path); writer != nil && written {
		change.Manager, change.Subresource, change.Time = writer.Name, writer.Subresource, writer.Time
	}
	e.take(change)
}

func (e *entry) take(change report.Change) {
	e.Changes = append(e.Changes, change)
	if change.Manager != "" && !change.Time.Before(e.Time) {
		e.Manager, e.Time = change.Manager, change.Time
	}
}

// rowsOf puts the changes in the order of time. Those without one, such as deletions, come last.
func rowsOf(changed []*entry, same []plan.Ref) []report.Object {
	changed = foldIntoReleases(changed)
	slices.SortStableFunc(changed, func(a, b *entry) int {
		if a.Time.IsZero() || b.Time.IsZero() {
			return b.Time.Compare(a.Time)
		}
		return a.Time.Compare(b.Time)
	})
	rows := make([]report.Object, 0, len(changed)+len(same))
	for _, e := range changed {
		slices.SortStableFunc(e.Changes, func(a, b report.Change) int { return cmp.Compare(rank(a), rank(b)) })
		rows = append(rows, e.Object)
	}
	for _, ref := range same {
		rows = append(rows, report.Object{Reconciler: sinceName, ObjectID: idOf(ref), State: report.ObjectInSync})
	}
	return rows
}

// rank puts what is certain before what is not.
func rank(change report.Change) int {
	if change.Unknown {
		return 1
	}
	return 0
}
