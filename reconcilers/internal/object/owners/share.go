package owners

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Share counts the desired values outside metadata that a manager owns, and those that anybody does.
func (r *Record) Share(manager *Manager, want plan.Body) (owned, total int) {
	want = maps.Clone(want)
	delete(want, "metadata")
	all := plan.Body{}
	for _, entry := range r.All() {
		desired, _ := split(entry.Fields, place{want: want})
		if entry == manager {
			owned = count(desired)
		}
		// The tree shares its leaves with the entry, and unite writes into those.
		unite(all, runtime.DeepCopyJSON(desired))
	}
	return owned, count(all)
}
