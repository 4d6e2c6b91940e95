package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An Acceptance is an ignore rule for one field that holds only while the field
// has one value, and only until a date.
type Acceptance struct {
	Ignore
	Entry *config.Accepted
}

// Acceptances are the entries of a config file.
type Acceptances []Acceptance

// ReadAcceptances refuses an entry that could match nothing, or more than one value.
func ReadAcceptances(given []config.Accepted) (Acceptances, error) {
	all, errs := make(Acceptances, len(given)), make([]error, len(given))
	for i := range given {
		all[i], errs[i] = readAcceptance(given[i])
	}
	return all, errors.Join(errs...)
}

func readAcceptance(given config.Accepted) (Acceptance, error) {
	// An entry may outlive the last manifest of its kind, and must not break the file then.
	rule, err := FromConfig(given.Field, Objects.CheckSpelling)
	if path := given.Field.Paths[0]; err == nil && !rule.paths[0].IsStable() {
		err = fmt.Errorf("%s: the path must name one field, with no * and no position; a list without keys is accepted whole", path.Position)
	}
	rule.label = "the accepted entry at " + given.Field.Position
	return Acceptance{rule, &given}, err
}

// On returns the entries for a cluster that goes by these names.
func (all Acceptances) On(names ...string) Acceptances {
	isNamed := func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return glob.Match(pattern, name) })
	}
	return slices.DeleteFunc(slices.Clone(all), func(a Acceptance) bool {
		return len(a.Entry.Clusters) > 0 && !slices.ContainsFunc(a.Entry.Clusters, isNamed)
	})
}

// At returns the entries that have not expired.
func (all Acceptances) At(now time.Time) Acceptances {
	return slices.DeleteFunc(slices.Clone(all), func(a Acceptance) bool { return a.HasExpired(now) })
}

func (a Acceptance) HasExpired(now time.Time) bool { return !now.Before(a.Entry.Until) }

// MetBy returns the entries whose values a live object has.
func (all Acceptances) MetBy(object *plan.Object, live *plan.Live) (met Acceptances) {
	for i := range all {
		if a := &all[i]; live != nil && a.AppliesTo(object) && a.isMetBy(object.Kind, live) {
			met = append(met, *a)
		}
	}
	return met
}

func (a Acceptance) isMetBy(kind plan.Kind, live *plan.Live) bool {
	if a.Entry.WrittenBy != "" {
		writer := WriterOf(kind, live, a.paths[0])
		return writer != nil && writer.Name == a.Entry.WrittenBy && writer.Time.Equal(a.Entry.WrittenAt)
	}
	found := a.paths[0].FindAll(live.Object)
	if len(found) == 0 {
		return a.Entry.Value == nil
	}
	// A list may hold two items with one key. The rule would hide both, so both must have the value.
	root := kinds.Schema(kind.APIVersion, kind.Name)
	return !slices.ContainsFunc(found, func(path fieldpath.Path) bool {
		return !schema.Equal(root.At(path), path.In(live.Object), a.Entry.Value)
	})
}

// WriterOf returns the manager whose name and time stand in for a secret value;
// nil if the field is absent or ambiguous, or if nobody is on record.
func WriterOf(kind plan.Kind, live *plan.Live, field fieldpath.Pattern) *owners.Manager {
	found := field.FindAll(live.Object)
	if len(found) != 1 {
		return nil
	}
	if writer := owners.Read(kind, live.ManagedFields).LastWriter(found[0]); writer != nil && !writer.Time.IsZero() {
		return writer
	}
	return nil
}

// Literal returns the glob that matches only one name.
func Literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}

// Rules returns the entries as ignore rules.
func (all Acceptances) Rules() Ignores {
	rules := make(Ignores, len(all))
	for i, a := range all {
		rules[i] = a.Ignore
	}
	return rules
}
