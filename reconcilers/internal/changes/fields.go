package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A member is an object on one side.
type member struct {
	*form
	side    *side
	variant *variant
	// release is the Helm release that the object's marks name on that side; nil if there is none.
	release *member
}

// A variant is a body that some sides share.
type variant struct {
	body  plan.Body
	sides int
	// differing holds where it differs from the commonest variant.
	differing pathSet
}

// A field is a place at which some variants differ, or have a masked value.
type field struct {
	path fieldpath.Path
	// usual is the value in the commonest variant, and values has those of the variants that differ at this very place.
	usual   any
	values  map[*variant]any
	isOrder bool
}

func (f *field) valueIn(v *variant) any {
	if value, differs := f.values[v]; differs {
		return value
	}
	if !f.isOrder && v.differing.touches(f.path) {
		return valueAt(v.body, f.path)
	}
	return f.usual
}

// variantsOf groups equal bodies, the commonest first. Each is then compared only
// with that one, so the work grows with the number of clusters and not with its square.
func variantsOf(members []*member) (variants []*variant) {
	known := map[snapshot.JSON]*variant{}
	for _, m := range members {
		text := snapshot.Encode(m.body)
		if known[text] == nil {
			known[text] = &variant{body: m.body}
			variants = append(variants, known[text])
		}
		m.variant = known[text]
		m.variant.sides++
	}
	slices.SortStableFunc(variants, func(a, b *variant) int { return b.sides - a.sides })
	return variants
}

func fieldsOf(kind plan.Kind, variants []*variant, opaque fieldpath.Set) (fields []*field) {
	// Two differences in a list without keys may have one path.
	type place struct {
		path             string
		isAdded, isOrder bool
	}
	node, usual, known := schemaOf(kind), variants[0], map[place]*field{}
	var listed pathSet
	for _, v := range variants[1:] {
		for _, d := range compare.Diff(node, opaque, usual.body, v.body) {
			at := place{d.Path.String(), d.Live == nil, d.Order}
			if known[at] == nil {
				known[at] = &field{path: d.Path, usual: d.Live, values: map[*variant]any{}, isOrder: d.Order}
				fields = append(fields, known[at])
			}
			known[at].values[v] = d.Desired
			v.differing.add(d.Path)
			listed.add(d.Path)
		}
	}
	eachLeaf(node, nil, usual.body, func(path fieldpath.Path, leaf any) {
		if isHidden(leaf) && !listed.covers(path) {
			fields = append(fields, &field{path: slices.Clone(path), usual: leaf})
		}
	})
	return fields
}

// A cell is a field on one side.
type cell struct {
	*member
	value any
	// writer is nil if nobody is on record.
	writer *owners.Manager
}

func (f *field) cells(members []*member) []cell {
	cells := make([]cell, len(members))
	for i, m := range members {
		if cells[i] = (cell{member: m, value: f.valueIn(m.variant)}); cells[i].value != nil && !f.isOrder {
			cells[i].writer = m.owners.LastWriter(f.path)
		}
	}
	return cells
}

func (c cell) isByHelm() bool {
	return c.release != nil && c.writer != nil && c.release.isWrittenBy(c.writer.Name)
}

// matters rules out what a rule ignores, what an autoscaler sets, and the certificates that each cluster has of its own.
func (f *field) matters(ref plan.Ref, cells []cell) bool {
	isExcused := func(c cell) bool {
		return c.side.ignoredIn(ref).Covers(f.path) || c.side.ignoredIn(c.Ref()).Covers(f.path) || c.isAutoscaled(f.path, c.side.Roles)
	}
	isChosen := func(c cell) bool {
		if c.value != nil && f.path[len(f.path)-1].Field == "caBundle" {
			return false
		}
		// An authority that somebody put in a ConfigMap or in a release's values is a setting like any other.
		isSetting := ref.Kind == releaseKind || c.writer != nil && c.side.Roles.ByHand(c.writer)
		return !isPEM(c.value) || isSetting && !kinds.Of(ref.Kind).Confidential
	}
	return !slices.ContainsFunc(cells, isExcused) && slices.ContainsFunc(cells, isChosen)
}

// evenOutGenerated takes secret values for equal where Helm wrote them from the same chart and
// values, since the chart must then have made them up. That goes for a Pod template's annotations too.
func (f *field) evenOutGenerated(cells []cell, secrets *mask.Mask) (evened bool) {
	isAnnotation := isTemplateAnnotation(f.path)
	first := map[*variant]any{}
	for i, c := range cells {
		if !c.isByHelm() || !isScalar(c.value) || !isAnnotation && !isHidden(c.value) && !secrets.Hides(f.path, c.value) {
			continue
		}
		if first[c.release.variant] == nil {
			first[c.release.variant] = c.value
			continue
		}
		evened = true
		cells[i].value = first[c.release.variant]
	}
	return evened && len(first) == 1 && !slices.ContainsFunc(cells, func(c cell) bool { return !c.isByHelm() || c.value != cells[0].value })
}

// describe groups the cells by value and masks them. It reports whether the field differs, or may.
func (f *field) describe(cells []cell, secrets *mask.Mask) (report.ComparedField, bool) {
	described := report.ComparedField{Path: strings.ReplaceAll(secrets.Path(f.path), snapshot.Hidden, "")}
	var hidden []bool
	index := map[snapshot.JSON]int{}
	for _, c := range cells {
		text := snapshot.Encode(c.value)
		if _, known := index[text]; !known {
			masked, _ := secrets.Pair(f.path, c.value, nil)
			if isHidden(c.value) {
				masked = c.value
			}
			value := report.ComparedValue{Value: shown(masked)}
			if c.writer != nil {
				value.Manager = c.writer.Name
			}
			index[text], described.Values, hidden = len(hidden), append(described.Values, value), append(hidden, isHidden(c.value))
		}
		described.Values[index[text]].Clusters = append(described.Values[index[text]].Clusters, c.side.title)
	}
	described.Unknown = slices.Contains(hidden, true) && !differForCertain(described.Values, hidden)
	maskAlike(described.Values, hidden)
	slices.SortStableFunc(described.Values, func(a, b report.ComparedValue) int { return len(a.Clusters) - len(b.Clusters) })
	return described, described.Unknown || len(described.Values) > 1
}

// differForCertain takes distinct values, of which a snapshot has masked some.
func differForCertain(values []report.ComparedValue, hidden []bool) bool {
	known, visible := 0, map[snapshot.JSON]bool{}
	for i, v := range values {
		if v.Value == nil {
			return true
		}
		if !hidden[i] {
			known++
		}
		if v.Value != report.Masked {
			visible[snapshot.Encode(v.Value)] = true
		}
	}
	return known > 1 || len(visible) > 1
}

// maskAlike hides what other clusters have in the place of a secret, and numbers the distinct values that then look the same.
func maskAlike(values []report.ComparedValue, hidden []bool) {
	hasSecret := slices.ContainsFunc(values, func(v report.ComparedValue) bool { return v.Value == report.Masked })
	alike := map[string][]int{}
	for i := range values {
		if hasSecret && isScalar(values[i].Value) {
			values[i].Value = report.Masked
		}
		if text, _ := values[i].Value.(string); strings.Contains(text, report.Masked) && !hidden[i] {
			alike[text] = append(alike[text], i)
		}
	}
	for text, indexes := range alike {
		for number, i := range indexes {
			if len(indexes) > 1 {
				values[i].Value = strings.ReplaceAll(text, report.Masked, fmt.Sprintf("%s (%d)", report.Masked, number+1))
			}
		}
	}
}
