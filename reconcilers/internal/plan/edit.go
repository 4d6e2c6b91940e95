package plan

import "time"

// An Edit is one piece of drift, described so that a source can tell what its deployer will do about it.
type Edit struct {
	Type EditType
	// InList is set if the field lies within a list, or is an item of one.
	InList bool
	// Manager and Time are those of the field's last writer, if one is on record.
	Manager string
	Time    time.Time
	// Subresource is set if the write went through one.
	Subresource string
}

// An EditType says how an edit relates to the desired state.
type EditType int

const (
	// EditUnclear is a field of an audited object, which may have been changed or added.
	EditUnclear EditType = iota
	// EditChanged is a desired field that was changed or removed, or a deleted object.
	EditChanged
	// EditAdded is a field that the desired state does not mention.
	EditAdded
	// EditAddedToAtomicList is an addition to a desired list that the server replaces whole, such as args.
	EditAddedToAtomicList
	// EditAddedToAtomicMap is the same for a map, such as a Service's selector.
	EditAddedToAtomicMap
)
