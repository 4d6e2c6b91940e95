package compare

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

// Coarsen replaces the differences within each value that opaque covers by one for
// the whole value. The keys of a JSON text that holds a secret may be secret too.
func Coarsen(differences []Difference, node *schema.Node, opaque fieldpath.Set, live, desired Body) []Difference {
	var whole map[string]Difference
	coarse, seen := make([]Difference, 0, len(differences)), map[string]bool{}
	for _, difference := range differences {
		outer := Outermost(opaque, difference.Path)
		if len(outer) == len(difference.Path) {
			coarse = append(coarse, difference)
			continue
		}
		if whole == nil {
			whole = map[string]Difference{}
			for _, found := range Diff(node, opaque, live, desired) {
				whole[found.Path.String()] = found
			}
		}
		if key := outer.String(); !seen[key] {
			seen[key] = true
			coarse = append(coarse, Difference{Path: outer, Live: whole[key].Live, Desired: whole[key].Desired})
		}
	}
	return coarse
}

// Outermost cuts a path where it enters a value that opaque covers.
func Outermost(opaque fieldpath.Set, path fieldpath.Path) fieldpath.Path {
	for i, step := range path {
		if opaque = opaque.Step(step); opaque.Matched() {
			return path[:i+1]
		}
	}
	return path
}
