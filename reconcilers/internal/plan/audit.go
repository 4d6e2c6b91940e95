package plan

import "context"

// An UnknownError is the error with which a WantFunc says that it cannot know the desired
// state of an object. That is no failure: the engine audits the object instead.
// One that is absent is Missing, and one with fields that only a person owns is
// Edited. Neither is repaired. The paths in Object.Initial are left out.
type UnknownError struct {
	// Why completes "it is only audited, since ...".
	Why string
}

func (u *UnknownError) Error() string { return "it is only audited, since " + u.Why }

// Audited is the WantFunc of an object that is audited whatever is live.
func Audited(why string) WantFunc { return Failed(&UnknownError{Why: why}) }

// WholeObject is the path of drift that only the deployer knows of, and in no more detail.
const WholeObject Path = "."

// A History tells what other revisions of a record say of an object.
type History struct {
	// MayBeLive are the other forms that the object may rightly have, as after a failed upgrade.
	MayBeLive []Body
	// Earlier reads the forms that earlier revisions had. That is slow, so the engine
	// calls it only where the deployer owns a field that is not wanted. It may be nil.
	Earlier func(ctx context.Context, view View, object Ref) ([]Body, error)
}

// A Scan is what a plan has learnt by listing the metadata of every kind.
type Scan struct {
	// Audited counts the objects that no other source has, the plan's own included.
	Audited int
	// UnreadKinds could not be listed.
	UnreadKinds []string
}
