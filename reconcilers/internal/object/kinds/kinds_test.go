package kinds

import "testing"

// The facts of a later family would replace those of an earlier one, its secret fields among them.
func TestAKindIsInOneFamily(t *testing.T) {
	seen := map[groupKind]bool{}
	for _, f := range families {
		for kind := range f.kinds {
			if seen[kind] {
				t.Errorf("%v is in two families", kind)
			}
			seen[kind] = true
		}
	}
}
