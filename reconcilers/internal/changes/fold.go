package changes

import (
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// foldIntoReleases moves what Helm did to a release's objects into the release's own entry.
// What anybody else did to them stays where it is.
func foldIntoReleases(entries []*entry) []*entry {
	releases := map[deployers.Release]*entry{}
	for _, e := range entries {
		if isRelease(e.latest().Object) {
			releases[e.latest().markedRelease()] = e
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		release := releases[e.latest().markedRelease()]
		return release != nil && release != e && release.absorb(e)
	})
}

// absorb reports whether nothing is left of the member's entry.
func (e *entry) absorb(member *entry) bool {
	whole := report.Change{Object: member.ObjectID}
	switch {
	case member.State == report.ObjectAdded && e.latest().isWrittenBy(member.Manager):
		whole.Note = "added"
	case member.State == report.ObjectDeleted && (e.now == nil || e.now.body["status"] == helm.Uninstalled || !e.now.lists(member.then.Ref())):
		whole.Note = "deleted"
	case member.State != report.ObjectModified:
		return false
	case member.Message != "" && e.latest().isWrittenBy(member.now.creator()):
		whole.Note, member.Message = "deleted and created again", ""
	}
	if whole.Note != "" {
		e.Changes = append(e.Changes, whole)
	}
	// Nobody is on record for a removal. It is taken for Helm's if nobody else has changed the object.
	byOthers := func(c report.Change) bool { return c.Manager != "" && !e.latest().isWrittenBy(c.Manager) }
	takesRemovals := !slices.ContainsFunc(member.Changes, byOthers) && e.hasRewritten(member)
	changes := member.Changes
	if member.Changes = nil; member.Message == "" {
		member.Manager, member.Time = "", time.Time{}
	}
	for _, change := range changes {
		if byOthers(change) || change.Manager == "" && !takesRemovals {
			member.take(change)
		} else {
			if change.Object = member.ObjectID; change.Path == wholeObject {
				change.Path = ""
			}
			e.Changes = append(e.Changes, change)
		}
	}
	if member.Changes != nil || member.Message != "" {
		return false
	}
	if e.Bodies != nil && member.Bodies != nil {
		e.Bodies.Live += "---\n" + member.Bodies.Live
		e.Bodies.Desired += "---\n" + member.Bodies.Desired
	}
	return true
}

// hasRewritten reports whether the release's entry in a member's managedFields has changed.
func (e *entry) hasRewritten(member *entry) bool {
	entryIn := func(f *form) []*owners.Manager {
		if f == nil {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(f.owners.All()), func(m *owners.Manager) bool { return !e.latest().isWrittenBy(m.Name) })
	}
	return !reflect.DeepEqual(entryIn(member.then), entryIn(member.now))
}
