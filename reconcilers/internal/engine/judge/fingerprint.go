package judge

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

func fingerprint(value any) uint64 {
	// Decoded JSON always encodes.
	encoded, _ := json.Marshal(value)
	return maphash.Bytes(fingerprintSeed, encoded)
}

// Goal changes when what is wanted of the object does.
func (d Decision) Goal() uint64 { return fingerprint(d.Want) }

// Symptom is the same whenever the same writers have put the same values into the same fields.
func (d Decision) Symptom() uint64 {
	var symptom []any
	for _, change := range d.Changes {
		symptom = append(symptom, change.Path.String(), change.Live)
		if author := d.Author(change); author != nil {
			symptom = append(symptom, author.Name)
		}
	}
	return fingerprint(symptom)
}

// Revision changes when the drift does, and not when only the object's status
// does. Wanted secrets count as their masks, since some, such as the expiry of
// a new token, differ from one moment to the next.
func (d Decision) Revision() uint64 {
	revision := []any{d.State, d.Symptom()}
	if d.Live != nil {
		revision = append(revision, d.Live.GetUID())
	}
	for _, flaw := range d.Flaws {
		revision = append(revision, flaw.Flaw)
	}
	switch {
	case d.State == report.ObjectUnwanted:
		revision = append(revision, compare.WithoutServerFields(d.Live.Object, false))
	case d.State == report.ObjectMissing && d.Intent == plan.Own:
		revision = append(revision, mask.New(d.Object, d.Want).Body(d.Want))
	case len(d.Changes) > 0:
		secrets := d.Mask(d.Live.Object, d.Outcome())
		for _, change := range d.Changes {
			_, desired := secrets.Pair(change.Path, change.Live, change.Desired)
			revision = append(revision, desired)
			if author := d.Author(change); author != nil {
				revision = append(revision, author.Time)
			}
		}
	}
	return fingerprint(revision)
}
