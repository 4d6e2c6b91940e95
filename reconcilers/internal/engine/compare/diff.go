package compare

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

// A Difference is one value that two objects disagree on. Its values are not masked.
type Difference struct {
	Path fieldpath.Path
	// Live and Desired are nil where the value is absent.
	Live, Desired any
	// Order is set if they are the keys of a list's items, which changed places.
	Order bool
}

// Diff lists where two objects differ, as finely as it can. It does not look
// inside the values that opaque covers.
func Diff(node *schema.Node, opaque fieldpath.Set, live, desired Body) []Difference {
	var d differ
	d.values(node, opaque, nil, live, desired)
	return d.found
}

type differ struct{ found []Difference }

func (d *differ) values(node *schema.Node, opaque fieldpath.Set, path fieldpath.Path, live, desired any) {
	if schema.Equal(node, live, desired) {
		return
	}
	before := len(d.found)
	if !opaque.Matched() {
		d.parts(node, opaque, path, live, desired)
	}
	if len(d.found) == before {
		d.found = append(d.found, Difference{Path: path, Live: live, Desired: desired})
	}
}

// parts descends if both sides are of one shape.
func (d *differ) parts(node *schema.Node, opaque fieldpath.Set, path fieldpath.Path, live, desired any) {
	liveMap, liveIsMap := asMap(live)
	desiredMap, desiredIsMap := asMap(desired)
	liveList, liveIsList := live.([]any)
	desiredList, desiredIsList := desired.([]any)
	// A map or keyed list that comes or goes is shown by its entries, since it
	// is only their holder.
	_, isText := live.(string)
	_, becomesText := desired.(string)
	oneSided := (live == nil || desired == nil) && !isText && !becomesText
	switch {
	case liveIsMap && desiredIsMap, oneSided && (liveIsMap || desiredIsMap) && isHolder(node, path):
		names := slices.AppendSeq(slices.Collect(maps.Keys(liveMap)), maps.Keys(desiredMap))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			step := fieldpath.Step{Field: name, InText: isText || becomesText}
			d.values(node.Field(name), opaque.Step(step), path.With(step), liveMap[name], desiredMap[name])
		}
	case mergesByItem(node) && (liveIsList || desiredIsList):
		d.items(node, opaque, path, liveList, desiredList)
	case liveIsList && desiredIsList:
		d.sequence(node, opaque, path, liveList, desiredList)
	}
}

func isHolder(node *schema.Node, path fieldpath.Path) bool {
	last := path[len(path)-1]
	return !last.IsItem && (!node.IsStruct() || last.Field == "metadata")
}

// asMap also opens a string that holds a JSON object, such as a wrapped command line.
func asMap(value any) (Body, bool) {
	if text, ok := value.(string); ok && strings.HasPrefix(text, "{") {
		var embedded Body
		err := json.Unmarshal([]byte(text), &embedded)
		return embedded, err == nil
	}
	fields, ok := value.(Body)
	return fields, ok
}

func (d *differ) item(list *schema.Node, opaque fieldpath.Set, path fieldpath.Path, index int, live, desired any) {
	step := fieldpath.Item(index, live, list.Keys())
	if live == nil {
		step.Item = desired
	}
	d.values(list.Item(), opaque.Step(step), path.With(step), live, desired)
}

func (d *differ) items(list *schema.Node, opaque fieldpath.Set, path fieldpath.Path, live, desired []any) {
	partners := pair(list, desired, live)
	for j, partner := range inverse(partners, len(live)) {
		if partner < 0 {
			d.item(list, opaque, path, j, live[j], nil)
		}
	}
	var order []int
	for i, j := range partners {
		if j < 0 {
			d.item(list, opaque, path, i, nil, desired[i])
			continue
		}
		d.item(list, opaque, path, j, live[j], desired[i])
		order = append(order, j)
	}
	if !slices.IsSorted(order) {
		keys := func(indexes []int) []any {
			spelt := make([]any, len(indexes))
			for i, j := range indexes {
				if spelt[i] = live[j]; !list.IsSet() {
					spelt[i] = strings.Trim(fieldpath.Item(j, live[j], list.Keys()).String(), "[]")
				}
			}
			return spelt
		}
		d.found = append(d.found, Difference{Path: path, Live: keys(slices.Sorted(slices.Values(order))), Desired: keys(order), Order: true})
	}
}

// sequence aligns two lists on the items that they share, so that one
// inserted argument does not make all later ones look changed.
func (d *differ) sequence(list *schema.Node, opaque fieldpath.Set, path fieldpath.Path, live, desired []any) {
	i, j := 0, 0
	for _, shared := range append(commonItems(list.Item(), live, desired), [2]int{len(live), len(desired)}) {
		for ; i < shared[0] && j < shared[1]; i, j = i+1, j+1 {
			d.item(list, opaque, path, i, live[i], desired[j])
		}
		for ; i < shared[0]; i++ {
			d.item(list, opaque, path, i, live[i], nil)
		}
		for ; j < shared[1]; j++ {
			d.item(list, opaque, path, j, nil, desired[j])
		}
		i, j = i+1, j+1
	}
}

// commonItems returns the index pairs of the items that two lists share, in order.
func commonItems(item *schema.Node, a, b []any) (common [][2]int) {
	head, tail := 0, 0
	for ; head < min(len(a), len(b)) && schema.Equal(item, a[head], b[head]); head++ {
		common = append(common, [2]int{head, head})
	}
	for head+tail < min(len(a), len(b)) && schema.Equal(item, a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	for _, shared := range longestCommon(item, a[head:len(a)-tail], b[head:len(b)-tail]) {
		common = append(common, [2]int{head + shared[0], head + shared[1]})
	}
	for ; tail > 0; tail-- {
		common = append(common, [2]int{len(a) - tail, len(b) - tail})
	}
	return common
}

// maxAlignment bounds the table of longestCommon. Longer stretches pair by position.
const maxAlignment = 1 << 18

// longestCommon returns the index pairs of a longest common subsequence.
func longestCommon(item *schema.Node, a, b []any) [][2]int {
	if len(a)*len(b) > maxAlignment {
		return nil
	}
	// longest[i][j] is the length of the one of a[i:] and b[j:].
	longest := make([][]int, len(a)+1)
	longest[len(a)] = make([]int, len(b)+1)
	for i := range slices.Backward(a) {
		longest[i] = make([]int, len(b)+1)
		for j := range slices.Backward(b) {
			longest[i][j] = max(longest[i+1][j], longest[i][j+1])
			if schema.Equal(item, a[i], b[j]) {
				longest[i][j] = longest[i+1][j+1] + 1
			}
		}
	}
	var common [][2]int
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case schema.Equal(item, a[i], b[j]):
			common = append(common, [2]int{i, j})
			i, j = i+1, j+1
		case longest[i+1][j] >= longest[i][j+1]:
			i++
		default:
			j++
		}
	}
	return common
}
