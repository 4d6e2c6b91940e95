package mask

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// An index finds any of many needles in a text. A filter on the needles' first
// bytes rules out nearly every position, and a binary search settles the rest,
// so a search costs about the same for ten needles as for a million.
type index struct {
	// needles are sorted, and at least minCopy long.
	needles []string
	filter  []uint64
}

// maxNeedle bounds what one position of a text can cost. A longer value is looked for in pieces.
const maxNeedle = 512

func newIndex(values []string) index {
	var x index
	for _, value := range values {
		for start := 0; start < len(value) && len(value) >= minCopy; start += maxNeedle {
			// The last piece overlaps the one before, since a short one could be in any text.
			end := min(start+maxNeedle, len(value))
			x.needles = append(x.needles, value[max(end-maxNeedle, 0):end])
		}
	}
	slices.Sort(x.needles)
	x.needles = slices.Compact(x.needles)
	x.filter = make([]uint64, 1<<bits.Len(uint(len(x.needles))))
	for _, needle := range x.needles {
		word, bit := x.slot(needle)
		*word |= bit
	}
	return x
}

// slot is the filter's bit for the first minCopy bytes of a text.
func (x index) slot(text string) (word *uint64, bit uint64) {
	var start uint64
	for i := range minCopy {
		start = start<<8 | uint64(text[i])
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	hash := start * goldenRatio >> 32
	return &x.filter[hash>>6&uint64(len(x.filter)-1)], 1 << (hash & 63)
}

// matches yields the start and the end of the longest needle at each position that has one.
func (x index) matches(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := 0; len(x.needles) > 0 && i+minCopy <= len(text); i++ {
			if word, bit := x.slot(text[i:]); *word&bit == 0 {
				continue
			}
			if length := x.longestPrefix(text[i:]); length > 0 && !yield(i, i+length) {
				return
			}
		}
	}
}

func (x index) longestPrefix(text string) int {
	for len(text) >= minCopy {
		after, found := slices.BinarySearch(x.needles, text)
		if found {
			return len(text)
		}
		if after == 0 {
			break
		}
		// A needle that begins the text also begins every needle that sorts between the two.
		text = commonPrefix(text, x.needles[after-1])
	}
	return 0
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func (x index) isIn(text string) bool {
	for range x.matches(text) {
		return true
	}
	return false
}

// replace puts one mark in place of each run of needles, which may overlap.
func replace(text, mark string, indexes ...index) string {
	covered := make([]bool, len(text))
	for _, x := range indexes {
		done := 0
		for start, end := range x.matches(text) {
			for done = max(done, start); done < end; done++ {
				covered[done] = true
			}
		}
	}
	var replaced strings.Builder
	for i := range len(text) {
		if !covered[i] {
			replaced.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			replaced.WriteString(mark)
		}
	}
	return replaced.String()
}
