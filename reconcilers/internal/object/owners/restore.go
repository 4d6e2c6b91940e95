package owners

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// restore gives our fields to the managers that had them in the former
// managedFields. A field that nobody had there is nobody's again.
func (r *rewriting) restore() {
	var former []*Manager
	if json.Unmarshal(r.Former, &former) != nil {
		return
	}
	taken := plan.Body{}
	for _, entry := range r.entries {
		if entry.Name == r.Ours {
			unite(taken, entry.Fields)
			entry.Fields, r.changed = nil, true
		}
	}
	for _, was := range former {
		if was.Fields = common(was.Fields, taken); len(was.Fields) == 0 || was.Name == r.Ours {
			continue
		}
		// The server keeps one Apply entry for each manager, and one Update entry for each of its versions.
		i := slices.IndexFunc(r.entries, func(entry *Manager) bool {
			return entry.AsDeployer() == was.AsDeployer() && entry.Subresource == was.Subresource && (was.Applies() || entry.APIVersion == was.APIVersion)
		})
		if i >= 0 {
			unite(r.entries[i].Fields, was.Fields)
		} else {
			r.entries = append(r.entries, was)
		}
	}
}

// common returns the part of a tree of fields that another has too. It includes
// the maps that hold such a part, which an update records as fields and an apply does not.
func common(fields, other plan.Body) plan.Body {
	shared := plan.Body{}
	for element, value := range fields {
		parts, others := plan.MapAt(value), plan.MapAt(other[element])
		if others == nil && element != "." {
			continue
		}
		if below := common(parts, others); len(parts) == 0 || len(below) > 0 {
			shared[element] = below
		}
	}
	return shared
}
