package writeback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A field is the smallest part of an object that can be answered by itself. That
// is all of a list without keys, of a list that was reordered, and of a text that holds JSON.
type field struct {
	path    fieldpath.Path
	changes []compare.Difference
	// unrepairable is set if a repair would leave the field as it is.
	unrepairable bool
}

func (f field) String() string { return f.path.String() }

func (f field) set() fieldpath.Set { return fieldpath.Set{f.path.Pattern()} }

// valueIn returns the field's value in a form of its object; nil if it is absent.
func (f field) valueIn(body plan.Body) any {
	if path, found := f.path.Pattern().Find(body); found {
		return path.In(body)
	}
	return nil
}

func setOf(fields []field) (set fieldpath.Set) {
	for _, f := range fields {
		set = append(set, f.set()...)
	}
	return set
}

// fieldsOf groups an object's changes.
func fieldsOf(drift engine.Drift) []field {
	d := drift.Decision
	var reordered fieldpath.Set
	for _, change := range d.Changes {
		if change.Order {
			reordered = append(reordered, change.Path.Stable().Pattern())
		}
	}
	var fields []field
	index := map[string]int{}
	add := func(change compare.Difference, unrepairable bool) {
		path := compare.Outermost(reordered, change.Path.Stable())
		i, known := index[path.String()]
		if !known {
			i, index[path.String()], fields = len(fields), len(fields), append(fields, field{path: path})
		}
		fields[i].changes, fields[i].unrepairable = append(fields[i].changes, change), fields[i].unrepairable || unrepairable
	}
	for _, change := range d.Changes {
		add(change, false)
	}
	for _, stuck := range d.Unrepairable {
		pattern, err := fieldpath.Parse(stuck.Path)
		if path, found := pattern.Find(d.LiveBody()); err == nil && found {
			for i, step := range pattern.Outline() {
				path[i].Keys = step.Keys
			}
			add(compare.Difference{Path: path, Live: path.In(d.LiveBody())}, true)
		}
	}
	return fields
}

// spell names a field without any secret that its keys may hold.
func (f *finding) spell(field field) string {
	return f.Mask(f.Decision.LiveBody(), f.Decision.Target).Path(field.path)
}

// Unmarked lists the drifted fields of a pick's one object that the pick does not name. The paths are not masked.
func (f Fleet) Unmarked(ctx context.Context, pick Pick) (paths []string, _ error) {
	s, err := f.newSearch(pick)
	if err != nil {
		return nil, err
	}
	findings, _, err := s.find(ctx)
	for _, found := range findings {
		for _, field := range fieldsOf(found.Drift) {
			if !setOf(found.picked).Covers(field.path) {
				paths = append(paths, field.String())
			}
		}
	}
	return paths, err
}

// pickFields fills in the fields of each finding that the search names.
func (s *search) pickFields(findings []*finding) error {
	var errs []error
	var drifted []string
	used := make([]bool, len(s.fields))
	for _, f := range findings {
		if f.handMade {
			continue
		}
		for _, field := range fieldsOf(f.Drift) {
			named := 0
			for _, change := range field.changes {
				if s.namesChange(change, used) {
					named++
				}
			}
			switch {
			case named == len(field.changes):
				f.picked = append(f.picked, field)
			case named > 0:
				errs = append(errs, fmt.Errorf("%s: %s has other changes too, and is answered only as a whole; name that field", f, f.spell(field)))
			case len(drifted) < maxListed:
				drifted = append(drifted, f.spell(field))
			}
		}
	}
	if i := slices.Index(used, false); i >= 0 && len(drifted) > 0 {
		errs = append(errs, fmt.Errorf("the field %s has not drifted; these have: %s", s.pick.Fields[i], strings.Join(slices.Compact(slices.Sorted(slices.Values(drifted))), ", ")))
	} else if i >= 0 {
		errs = append(errs, fmt.Errorf("the field %s has not drifted", s.pick.Fields[i]))
	}
	return errors.Join(errs...)
}

// maxListed bounds the fields that an error suggests.
const maxListed = 10

// namesChange also marks the search's fields that name the change as used.
func (s *search) namesChange(change compare.Difference, used []bool) bool {
	named := len(s.fields) == 0
	for i := range s.fields {
		// A field within a list does not stand for the order of the list.
		if one := s.fields[i : i+1]; one.Covers(change.Path) || !change.Order && one.Overlaps(change.Path) {
			named, used[i] = true, true
		}
	}
	return named
}
