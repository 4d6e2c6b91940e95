package engine

import (
	"encoding/json"
	"hash/maphash"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// fingerprintSeed is random for each process, so a fingerprint is no digest to test guesses against.
var fingerprintSeed = maphash.MakeSeed()

// fingerprint walks decoded JSON itself, since to encode it would take a tenth of a check that finds much drift.
func fingerprint(value any) uint64 {
	type link struct {
		name        string
		before, own uint64
	}
	var hash uint64
	switch value := value.(type) {
	case plan.Body:
		// A sum does not depend on the order of the fields.
		for name, field := range value {
			hash += maphash.Comparable(fingerprintSeed, link{name: name, own: fingerprint(field)})
		}
		return maphash.Comparable(fingerprintSeed, link{name: "{}", before: hash})
	case []any:
		for _, item := range value {
			hash = maphash.Comparable(fingerprintSeed, link{before: hash, own: fingerprint(item)})
		}
		return maphash.Comparable(fingerprintSeed, link{name: "[]", before: hash})
	case nil, string, bool, int64, uint64, float64, report.ObjectState:
		return maphash.Comparable(fingerprintSeed, value)
	default:
		// What is left are times and our own small types, which always encode.
		encoded, _ := json.Marshal(value)
		return maphash.Bytes(fingerprintSeed, encoded)
	}
}

// goal changes when the desired object does.
func (r *result) goal() uint64 { return fingerprint(r.Want) }

// symptom is the same whenever the same writers have put the same values into the same fields.
func (r *result) symptom() uint64 {
	var symptom []any
	for _, change := range r.Changes {
		symptom = append(symptom, change.Path.String(), change.Live)
		if author := r.Author(change); author != nil {
			symptom = append(symptom, author.Name)
		}
	}
	return fingerprint(symptom)
}

// revision changes when the drift does, and not when only the object's status
// does. Desired secrets count as their masks, since some, such as the expiry of
// a new token, differ from one moment to the next.
func (r *result) revision() uint64 {
	revision := []any{r.State, r.symptom()}
	if r.Live != nil {
		revision = append(revision, r.Live.GetUID())
	}
	for _, drift := range r.Unrepairable {
		revision = append(revision, drift.Unrepairable)
	}
	for _, edit := range r.Edits {
		revision = append(revision, edit.Path.String(), edit.Live)
	}
	switch {
	case r.State == report.ObjectUnwanted:
		revision = append(revision, compare.WithoutServerFields(r.Live.Object, false))
	case r.State == report.ObjectMissing && r.Policy.IsAuthored():
		// What a person wrote stays the same, and masking it is slow.
		revision = append(revision, r.Want)
	case r.State == report.ObjectMissing && r.Intent == plan.Own:
		revision = append(revision, mask.New(r.Object, r.Want).Body(r.Want))
	case len(r.Changes) > 0:
		secrets := mask.New(r.Object, r.Live.Object, r.Outcome())
		for _, change := range r.Changes {
			_, desired := secrets.Pair(change.Path, change.Live, change.Desired)
			revision = append(revision, desired)
			if author := r.Author(change); author != nil {
				revision = append(revision, author.Time)
			}
		}
	}
	return fingerprint(revision)
}
