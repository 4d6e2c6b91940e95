package plan

// A Policy says by which rules the engine treats an object. A reconciler picks
// one of those below, and the engine asks for its traits.
//
// The zero value is for what a built-in reconciler generates: whatever others add
// stays, except in the parts that the object lists as Whole.
type Policy struct {
	// This field keeps code from comparing policies, which would miss each new one.
	_ [0][]byte

	authored, guest, countsAdditions, fromFiles bool
	derived, exact, optional                    bool
	irreplaceable, unignorable                  bool
}

// The policies.
var (
	// Optional is for a generated object whose API may not be served.
	Optional = Policy{optional: true}
	// Irreplaceable is for a generated object that is never deleted to be repaired.
	Irreplaceable = Policy{irreplaceable: true}
	// Manifest is for what a user wrote in a file.
	Manifest = Policy{authored: true, countsAdditions: true, fromFiles: true}
	// Record is for what another deployer recorded in the cluster, such as a Helm release.
	Record = Policy{authored: true, guest: true, countsAdditions: true}
	// Overlay is Record, for a deployer that keeps whatever others add.
	Overlay = Policy{authored: true, guest: true}
	// Patched is Overlay, for a deployer that has only a patch. That is no basis for creating the object afresh.
	Patched = Policy{authored: true, guest: true, derived: true, irreplaceable: true}
	// Inventory is for a record of our own.
	Inventory = Policy{irreplaceable: true, unignorable: true}
	// Exact is for an object as an undo restores it.
	Exact = Policy{exact: true}
)

// IsAuthored reports whether a person wrote the desired object. It then means
// exactly what it says.
func (p Policy) IsAuthored() bool { return p.authored }

// IsGuest reports whether the object is another deployer's, on which a repair leaves no mark.
func (p Policy) IsGuest() bool { return p.guest }

// IsFromFiles reports whether the object comes from the user's own files. We then
// record which fields it had, and a field that the server does not know is an error.
func (p Policy) IsFromFiles() bool { return p.fromFiles }

// IsDerived reports whether the desired object is the live one with a patch, so that most of it is somebody else's.
func (p Policy) IsDerived() bool { return p.derived }

// IsExact reports whether any field that the desired object lacks is removed, whoever wrote it.
func (p Policy) IsExact() bool { return p.exact }

// IsOptional reports whether the object is passed over while its API is not
// served or, under the intent Amend, while it does not exist.
func (p Policy) IsOptional() bool { return p.optional }

// CountsAdditions reports whether what a person added to the live object is drift.
func (p Policy) CountsAdditions() bool { return p.countsAdditions }

// AllowsRecreation reports whether --recreate may replace the object.
func (p Policy) AllowsRecreation() bool { return !p.irreplaceable }

// AllowsIgnoring reports whether the user's ignore rules apply to the object.
func (p Policy) AllowsIgnoring() bool { return !p.unignorable }
