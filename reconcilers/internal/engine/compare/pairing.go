package compare

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

// pair returns for each item of from the index of the same item in to, or -1.
// Items with equal keys, which some lists allow, pair up in order.
func pair(list *schema.Node, from, to []any) []int {
	partners := make([]int, len(from))
	// Lists are mostly in the same order, which takes no index to find out.
	alike := 0
	for ; alike < min(len(from), len(to)) && sameItem(list, from[alike], to[alike]); alike++ {
		partners[alike] = alike
	}
	if alike == len(from) {
		return partners
	}
	waiting := make(map[string][]int, len(to)-alike)
	for j := alike; j < len(to); j++ {
		key := keyOf(list, to[j])
		waiting[key] = append(waiting[key], j)
	}
	for i := alike; i < len(from); i++ {
		key := keyOf(list, from[i])
		if partners[i] = -1; len(waiting[key]) > 0 {
			partners[i], waiting[key] = waiting[key][0], waiting[key][1:]
		}
	}
	return partners
}

// inverse returns for each of count items the index of its partner, or -1.
func inverse(partners []int, count int) []int {
	inverted := slices.Repeat([]int{-1}, count)
	for i, j := range partners {
		if j >= 0 {
			inverted[j] = i
		}
	}
	return inverted
}

func sameItem(list *schema.Node, a, b any) bool {
	if list.IsSet() {
		return schema.Equal(list.Item(), a, b)
	}
	for _, name := range list.Keys() {
		if !schema.Equal(nil, list.KeyOf(a, name), list.KeyOf(b, name)) {
			return false
		}
	}
	return true
}

// keyOf is the same text for the items that sameItem takes for one.
func keyOf(list *schema.Node, item any) string {
	if list.IsSet() {
		return encode(item)
	}
	keys := make([]any, len(list.Keys()))
	for i, name := range list.Keys() {
		keys[i] = list.KeyOf(item, name)
	}
	return encode(keys)
}

func encode(value any) string {
	// Decoded JSON always encodes.
	text, _ := json.Marshal(value)
	return string(text)
}

// nearby is how far from its expected place an item is looked for one by one.
const nearby = 32

// A finder proposes the live items that a wanted item of a list without keys may
// be. Live items hold defaults, so only a merge can tell, and trying each against
// each would take quadratic time.
type finder struct {
	live []any
	// open holds the positions of the live items that may be proposed, and next is where in open the next match is expected.
	open []int
	next int
	// alike holds places in open by the items' names or, without a name, by their text.
	alike map[string][]int
}

func newFinder(live []any, open []int) *finder {
	f := &finder{live: live, open: open, alike: make(map[string][]int, len(open))}
	for place, j := range open {
		key := likeness(live[j])
		f.alike[key] = append(f.alike[key], place)
	}
	return f
}

func likeness(item any) string {
	if name := nameOf(item); name != "" {
		return name
	}
	return encode(WithoutNulls(item))
}

// candidates yields places in open, the likeliest first.
func (f *finder) candidates(wanted any) iter.Seq[int] {
	return func(yield func(int) bool) {
		try := func(place int) bool { return place < 0 || place >= len(f.open) || yield(place) }
		if !try(f.next) {
			return
		}
		alike := f.alike[likeness(wanted)]
		for _, place := range alike[:min(len(alike), nearby)] {
			if !try(place) {
				return
			}
		}
		if _, isMap := wanted.(Body); !isMap && len(f.open) > nearby {
			// A scalar has no defaults, so its text has found it if anything can.
			return
		}
		for distance := 1; distance <= nearby; distance++ {
			if !try(f.next+distance) || !try(f.next-distance) {
				return
			}
		}
	}
}
