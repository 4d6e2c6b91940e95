package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A preview splits what a check of the manifests found on one cluster into their change and older drift.
type preview struct {
	Rules
	filters             []filter.Objects
	showSecrets, bodies bool
	base                *baseSet

	edits   map[key]*edit
	deleted []*edit
	secrets *secrets
}

// An edit is one object in the base and after the change.
type edit struct {
	ref plan.Ref
	// before and after are nil where the manifests lack the object.
	before, after plan.Body
	// source is where the base has it.
	source *report.Source
	// live is read only for an object that the change touches, and for Secrets.
	live *plan.Live
	err  error
}

func (e *edit) isTouched() bool {
	return e.before == nil || e.after == nil || !schema.Equal(schemaOf(e.ref.Kind), e.before, e.after)
}

// read places both sets of manifests on the cluster. namespace is for the objects that name none.
func (p *preview) read(ctx context.Context, view plan.View, catalog *manifests.Catalog, selection manifests.Selection, namespace string) error {
	head, err := catalog.Place(ctx, view, selection)
	if err != nil {
		// A faulty object would look deleted.
		return fmt.Errorf("the change is not previewed: %w", err)
	}
	base, err := p.base.place(ctx, view, namespace)
	// The change may be the very one that corrects a faulty object, which then counts as new.
	if err != nil && !errors.Is(err, manifests.ErrFaulty) {
		return err
	}
	p.pair(ctx, view, base, head)
	return nil
}

// pair also reads the live objects that the rows need.
func (p *preview) pair(ctx context.Context, view plan.View, base, head []objects.Placed) {
	p.edits, p.secrets = map[key]*edit{}, newSecrets()
	var all []*edit
	for i, placed := range slices.Concat(head, base) {
		k := keyOfRef(placed.Ref)
		if p.edits[k] == nil {
			p.edits[k] = &edit{ref: placed.Ref}
			all = append(all, p.edits[k])
		}
		normalized := compare.WithoutNulls(compare.Normalize(&plan.Object{Ref: placed.Ref}, placed.Body, nil))
		if e, body := p.edits[k], bodyOf(placed.Ref.Kind, plan.MapAt(normalized)); i < len(head) {
			e.after = body
		} else if e.before = body; p.base.release == "" {
			e.source = &report.Source{File: p.base.respell(placed.File), Line: placed.Line}
		}
	}
	parallel.Each(len(all), maxLists, func(i int) {
		e := all[i]
		if e.ref.Kind.Resource != "" && (e.isTouched() || e.ref.Kind == plan.Secret) {
			e.live, e.err = view.Get(ctx, e.ref.Kind, e.ref.Namespace, e.ref.Name)
		}
		if e.ref.Kind == plan.Secret {
			p.secrets.add(e.before, e.after, e.liveBody())
		}
	})
	p.deleted = slices.DeleteFunc(all, func(e *edit) bool {
		isGone := e.live == nil && (e.err == nil || errors.Is(e.err, plan.ErrNoAPI))
		return e.after != nil || isGone || !filter.Selects(p.filters, e.ref) || p.leavesOut(e.ref)
	})
}

func (e *edit) liveBody() plan.Body {
	if e.live == nil {
		return nil
	}
	return e.live.Object
}

// split rewrites the outcome of a check.
func (p *preview) split(cluster *report.Cluster) {
	var rows []report.Object
	for _, row := range cluster.Objects {
		e := p.edits[keyOfRef(plan.Kind{APIVersion: row.APIVersion, Name: row.Kind}.On(row.Server, row.Namespace, row.Name))]
		if e != nil && e.after == nil {
			// An ApplySet has found it unwanted, and it gets its row below.
			continue
		}
		if e != nil && row.State.Drifted() {
			p.maskWithBase(e, row.Changes)
		}
		if row.State == report.ObjectError || e != nil && e.isTouched() && p.describe(&row, e) || !row.State.Drifted() {
			rows = append(rows, row)
		} else {
			cluster.OlderDrift = append(cluster.OlderDrift, row)
		}
	}
	for _, e := range p.deleted {
		row := report.Object{Reconciler: manifests.Name, ObjectID: idOf(e.ref), Source: e.source, State: report.ObjectDeleted, Action: report.ActionDelete}
		if e.err != nil {
			row.State, row.Action, row.Message = report.ObjectError, "", e.err.Error()
		} else if mark := deployers.KeepMark(e.live.Object); mark != "" {
			row.Action, row.Message = "", "it leaves the manifests, but "+mark+" keeps it from being pruned"
		}
		row.Bodies = p.bodiesOf(e, e.before, nil)
		rows = append(rows, row)
	}
	cluster.Objects = rows
}

func (p *preview) maskOf(e *edit, more ...plan.Body) *mask.Mask {
	if p.showSecrets {
		return nil
	}
	return mask.New(&plan.Object{Ref: e.ref}, append(more, e.before, e.after, e.liveBody())...).With(p.secrets.values())
}

// maskWithBase hides copies of the Secrets that only the base has, of which the check knew nothing.
func (p *preview) maskWithBase(e *edit, changes []report.Change) {
	secrets := p.maskOf(e)
	for i, c := range changes {
		changes[i].Live, changes[i].Desired = secrets.Pair(nil, c.Live, c.Desired)
	}
}

// describe turns a check's row into that of the change. It reports false, and
// leaves the row alone, if the cluster already is as the change would make it.
func (p *preview) describe(row *report.Object, e *edit) bool {
	switch {
	case e.err != nil && !errors.Is(e.err, plan.ErrNoAPI):
		row.State, row.Action, row.Message = report.ObjectError, "", e.err.Error()
	case e.live == nil:
		before := plan.Body{"metadata": plan.Body{}}
		if former := p.predecessorOf(e); former != nil {
			before, row.Message = former.before, strings.TrimSuffix("it replaces "+former.ref.Name+", and is shown against that; "+row.Message, "; ")
		}
		row.State, row.Changes, row.Bodies = report.ObjectAdded, p.changes(e, before, nil), p.bodiesOf(e, nil, e.after)
	case e.before == nil && row.State.Drifted():
		// The change takes over an object that exists, so what is live is all that there was before.
		for i := range row.Changes {
			row.Changes[i].Before = row.Changes[i].Live
		}
	case e.before == nil:
		return false
	default:
		changes := p.changes(e, e.before, func(d compare.Difference) bool { return e.isLive(d, row.State) })
		if changes == nil {
			return false
		}
		if !row.State.Drifted() {
			row.Action = report.ActionUpdate
		}
		row.State, row.Changes, row.Overwrites = report.ObjectModified, changes, p.overwrites(e, row.Changes)
		row.Bodies = p.bodiesOf(e, e.before, e.after)
	}
	return true
}

// predecessorOf finds the object that leaves the manifests and has the same name but for a generated suffix.
func (p *preview) predecessorOf(e *edit) *edit {
	stem := kinds.NameStem(e.ref.Name, "")
	for _, former := range p.deleted {
		if stem != "" && former.ref.Kind == e.ref.Kind && former.ref.Namespace == e.ref.Namespace && kinds.NameStem(former.ref.Name, "") == stem {
			return former
		}
	}
	return nil
}

func (p *preview) changes(e *edit, before plan.Body, skip func(compare.Difference) bool) (changes []report.Change) {
	secrets, ignored := p.maskOf(e, before), p.ignoredIn(e.ref)
	for _, d := range compare.Diff(schemaOf(e.ref.Kind), secrets.Paths(), before, e.after) {
		if ignored.Covers(d.Path) || skip != nil && skip(d) {
			continue
		}
		change := report.Change{Path: secrets.Path(d.Path), Within: secrets.Path(d.Path.Text())}
		change.Before, change.Desired = secrets.Pair(d.Path, d.Live, d.Desired)
		changes = append(changes, change)
	}
	return changes
}

// isLive reports whether the cluster already has one difference between the base and the change.
func (e *edit) isLive(d compare.Difference, checked report.ObjectState) bool {
	live := valueAt(e.live.Object, d.Path)
	byPosition := slices.ContainsFunc(d.Path, func(step fieldpath.Step) bool { return step.IsItem && len(step.Keys) == 0 })
	switch {
	case d.Desired == nil && !byPosition:
		// A check may not know that the manifests once had the field, and so finds nothing to remove.
		return live == nil
	case d.Desired == nil && schema.Equal(nil, live, d.Live):
		return false
	case !checked.Drifted():
		return true
	default:
		return !byPosition && isScalar(d.Desired) && schema.Equal(nil, live, d.Desired)
	}
}

// overwrites picks out of a check's changes those in which the live object has moved away from the base.
func (p *preview) overwrites(e *edit, checked []report.Change) []report.Change {
	return slices.DeleteFunc(checked, func(c report.Change) bool {
		holder := e.live.Object
		if c.Live == nil {
			holder = e.after
		}
		path, found := resolve(c, holder)
		if !found {
			return c.Live == nil
		}
		was, is := valueAt(e.before, path), valueAt(holder, path)
		switch {
		case c.Live == nil:
			return !schema.Equal(nil, was, is)
		case was == nil:
			// A default belongs to whoever deployed the object.
			return p.Roles.Of(&owners.Manager{Name: c.Manager}) != owners.Person || deployers.OnlyCreates(c.Manager) || c.Manager == "kubectl" && c.Subresource == ""
		default:
			return !isScalar(is) || schema.Equal(nodeAt(schemaOf(e.ref.Kind), path), was, is)
		}
	})
}

// resolve finds the field that a change spells in an object, with the keys of its items.
func resolve(c report.Change, object plan.Body) (fieldpath.Path, bool) {
	pattern, err := fieldpath.Parse(cmp.Or(c.Within, c.Path))
	if err != nil {
		return nil, false
	}
	path, found := pattern.Find(object)
	for i := range path {
		path[i].Keys = pattern.Outline()[i].Keys
	}
	return path, found
}

func nodeAt(node *schema.Node, path fieldpath.Path) *schema.Node {
	for _, step := range path {
		if step.IsItem {
			node = node.Item()
		} else {
			node = node.Field(step.Field)
		}
	}
	return node
}

func (p *preview) bodiesOf(e *edit, before, after plan.Body) *report.Bodies {
	if !p.bodies {
		return nil
	}
	yamlOf := func(masked any, body plan.Body) string {
		if body == nil {
			return ""
		}
		return asYAML(e.ref, plan.MapAt(masked))
	}
	was, is := p.maskOf(e).Pair(nil, before, after)
	return &report.Bodies{Live: yamlOf(was, before), Desired: yamlOf(is, after)}
}
