package compare

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Confirmed returns the differences that a dry run showed and that we had
// expected, and what the server would remove along with them. The others are
// admission's doing, such as a timestamp on every write.
func Confirmed(expected, shown []Difference) []Difference {
	paths := treeOf(expected)
	if !slices.ContainsFunc(shown, func(s Difference) bool { return paths.overlaps(s.Path) }) {
		return nil
	}
	return slices.DeleteFunc(shown, func(s Difference) bool { return s.Desired != nil && !paths.overlaps(s.Path) })
}

// Unconfirmed covers the expected differences that a dry run did not show.
func Unconfirmed(expected, shown []Difference) fieldpath.Set {
	var set fieldpath.Set
	paths := treeOf(shown)
	for _, e := range expected {
		if !paths.overlaps(e.Path) {
			set = append(set, e.Path.Pattern())
		}
	}
	return set
}

// A pathTree holds the paths of many differences.
type pathTree struct {
	// ends is set if a path ends here.
	ends  bool
	below map[string]*pathTree
}

func treeOf(differences []Difference) *pathTree {
	root := &pathTree{}
	for _, difference := range differences {
		tree := root
		for _, branch := range branches(difference.Path) {
			if tree.below == nil {
				tree.below = map[string]*pathTree{}
			}
			if tree.below[branch] == nil {
				tree.below[branch] = &pathTree{}
			}
			tree = tree.below[branch]
		}
		tree.ends = true
	}
	return root
}

// overlaps reports whether path leads into one of the tree's paths, or one of them into path.
func (t *pathTree) overlaps(path fieldpath.Path) bool {
	for _, branch := range branches(path) {
		if t = t.below[branch]; t == nil || t.ends {
			break
		}
	}
	return t != nil
}

// branches spells a path so that both sides of a dry run agree on it. Positions
// shift, so it ends at a list without keys. An item goes by its first key, since
// the others may be yet to be defaulted.
func branches(path fieldpath.Path) []string {
	spelt := make([]string, 0, len(path))
	for _, step := range path {
		switch {
		case !step.IsItem:
			spelt = append(spelt, "."+step.Field)
		case len(step.Keys) == 0 || plan.MapAt(step.Item)[step.Keys[0]] == nil:
			return spelt
		default:
			spelt = append(spelt, fmt.Sprint("[", plan.MapAt(step.Item)[step.Keys[0]]))
		}
	}
	return spelt
}
