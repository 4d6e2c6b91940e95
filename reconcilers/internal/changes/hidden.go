package changes

import (
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
)

// A snapshot has neither a secret value nor a digest of it. Whether one has changed is
// worked out from what the server records: versions, and who wrote which field when.

type verdict int

const (
	unchanged verdict = iota
	// unknown is for a value whose writer has written to the object again, but perhaps to another field.
	unknown
	changed
)

// clockSkew is how far the server's clock may be behind ours.
const clockSkew = time.Minute

// A history is one object at two times.
type history struct {
	then, now *form
	// taken is when the first was read.
	taken time.Time
	// explained is set if the two differ in a field that is not masked, which accounts for a new version.
	explained bool
}

// judge tells for each path, at which both forms have a masked value, whether that has changed.
func (h history) judge(paths []fieldpath.Path) []verdict {
	verdicts := make([]verdict, len(paths))
	if h.then.UID != h.now.UID {
		return slices.Repeat([]verdict{unknown}, len(paths))
	}
	if h.then.ResourceVersion == h.now.ResourceVersion {
		return verdicts
	}
	unaccounted := !h.explained && h.hasSameWriters()
	var suspects []int
	for i, path := range paths {
		if verdicts[i] = h.judgeOne(path, unaccounted); verdicts[i] != unchanged {
			suspects = append(suspects, i)
		}
	}
	if len(suspects) == 1 && !h.explained {
		verdicts[suspects[0]] = changed
	}
	return verdicts
}

func (h history) judgeOne(path fieldpath.Path, unaccounted bool) verdict {
	if h.now.Generation != 0 && h.now.Generation == h.then.Generation && path[0].Field != "metadata" {
		return unchanged
	}
	before, after := h.then.owners.Writers(path), h.now.owners.Writers(path)
	if len(before) == 0 && len(after) == 0 && (unaccounted || len(h.now.owners.All()) == 0) {
		return unknown
	}
	result := unchanged
	for _, writer := range after {
		i := slices.IndexFunc(before, func(m *owners.Manager) bool { return m.Name == writer.Name })
		// Times are in whole seconds, so a second write within the second of the first leaves no trace.
		mayHaveRepeated := unaccounted && writer.Time.After(h.taken.Add(-clockSkew))
		switch {
		case i < 0 && !writer.Applies() && len(h.now.owners.Of(path)) > 0:
			// An update takes over only the fields whose values it changes.
			return changed
		case i < 0 || !before[i].Time.Equal(writer.Time) || mayHaveRepeated:
			result = unknown
		}
	}
	return result
}

// hasSameWriters reports whether managedFields show no write that would account for the new version.
func (h history) hasSameWriters() bool {
	entries := func(f *form) []*owners.Manager {
		// A status does not raise the generation.
		return slices.DeleteFunc(slices.Clone(f.owners.All()), func(m *owners.Manager) bool {
			return m.Subresource == "status" && h.now.Generation != h.then.Generation
		})
	}
	return reflect.DeepEqual(entries(h.then), entries(h.now))
}
