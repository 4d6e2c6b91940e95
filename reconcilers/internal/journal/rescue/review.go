package rescue

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// inUse is how long another process may still be working with a file that it saved.
const inUse = 10 * time.Minute

// MayServe reports whether the object may be created from the file on a server. A restored copy of a
// cluster has its UID, so the address or the certificate authority must be the same too.
func (f *File) MayServe(server plan.Identity) bool {
	return server.Matches(f.Identity) && server.SharesAddressOrAuthority(f.Identity)
}

// WasSavedAt reports whether a server is the file's own beyond doubt, which the removal of an unused file needs.
// A copy may also keep the authority of its original, or be reached through the same local port.
func (f *File) WasSavedAt(server plan.Identity) bool {
	return server.Matches(f.Identity) && server.Address == f.Identity.Address
}

// Review compares a file that a run left behind with the live object, which is
// nil if it is absent. It says whether the file can go, or else what the user should know.
func (f *File) Review(live *plan.Live) (obsolete bool, warning string) {
	switch {
	case live == nil || live.GetDeletionTimestamp() != nil:
		return false, fmt.Sprintf("%s was deleted to be re-created, and is not back. A reconcile that wants it finishes from %s, "+
			"as does kubectl create -f; remove that file if the object is no longer wanted", f.Ref, f.Path)
	case live.GetUID() == f.Previous.GetUID():
		// The deletion never arrived, unless it is yet to be sent.
		return time.Since(f.Time) > inUse, ""
	}
	if lost := f.lackedBy(live); len(lost) > 0 {
		return false, fmt.Sprintf("%s was created again without its former %s, which only %s still has; remove that file once you have taken what you need",
			f.Ref, strings.Join(lost, ", "), f.Path)
	}
	return true, ""
}

// lackedBy lists the kept fields that a new object does not have as they were.
func (f *File) lackedBy(live *plan.Live) []plan.Path {
	var differing []string
	for _, d := range compare.Diff(kinds.Schema(f.Kind.APIVersion, f.Kind.Name), nil, live.Object, f.Replacement) {
		if d.Desired != nil {
			differing = append(differing, d.Path.String())
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Kept), func(kept plan.Path) bool {
		return !slices.ContainsFunc(differing, func(path string) bool { return leadsInto(path, kept) || leadsInto(kept, path) })
	})
}

func leadsInto(outer, inner plan.Path) bool {
	rest, found := strings.CutPrefix(inner, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
