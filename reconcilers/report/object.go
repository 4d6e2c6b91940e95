package report

import (
	"strings"
	"time"
)

// Server is one of the API servers that a cluster's objects live on.
type Server string

// The servers. ServerManagement is KKP's master, Hive's hub or Cluster API's
// management cluster; ServerSeed hosts a KKP control plane.
const (
	ServerManagement Server = "management"
	ServerSeed       Server = "seed"
	ServerUser       Server = "user"
)

// ObjectState is how an object compares with what is wanted.
type ObjectState string

// The states of an object.
const (
	ObjectInSync   ObjectState = "InSync"
	ObjectMissing  ObjectState = "Missing"
	ObjectModified ObjectState = "Modified"
	ObjectUnwanted ObjectState = "Unwanted"
	ObjectError    ObjectState = "Error"
	// ObjectEdited has fields that only a person owns, and no desired state to repair it from.
	ObjectEdited ObjectState = "Edited"
)

// Drifted reports whether the object is not as it should be.
func (s ObjectState) Drifted() bool {
	return s == ObjectMissing || s == ObjectModified || s == ObjectUnwanted || s == ObjectEdited || s == ObjectAdded || s == ObjectDeleted
}

// Action is what a repair does to an object.
type Action string

// The actions. ActionRecreate deletes the object and creates it again.
const (
	ActionCreate   Action = "Create"
	ActionUpdate   Action = "Update"
	ActionDelete   Action = "Delete"
	ActionRecreate Action = "Recreate"
)

// What stands for a secret value. The last two show that it differs.
const (
	Masked       = "***"
	MaskedBefore = "*** (before)"
	MaskedAfter  = "*** (after)"
)

// An ObjectID names an object within a cluster. It is comparable.
type ObjectID struct {
	Server      Server `json:"server"`
	APIVersion  string `json:"apiVersion"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	Subresource string `json:"subresource,omitempty"`
}

// String gives "Kind namespace/name", and the subresource if there is one.
func (id ObjectID) String() string {
	text := id.Kind + " "
	if id.Namespace != "" {
		text += id.Namespace + "/"
	}
	text += id.Name
	if id.Subresource != "" {
		text += " (" + id.Subresource + ")"
	}
	return text
}

// An Object is the outcome for one object.
type Object struct {
	Reconciler string `json:"reconciler"`
	ObjectID
	// Source is nil for what a built-in reconciler generates.
	Source *Source `json:"source,omitempty"`
	// State is ObjectInSync once the object is repaired.
	State ObjectState `json:"state"`
	// Audited is set if the object was audited and not compared, and says why its desired state is unknown.
	Audited string `json:"audited,omitempty"`
	// Unconfirmed is set when the server refused the dry run that would have
	// confirmed the drift.
	Unconfirmed bool `json:"unconfirmed"`
	// Changes are the fields that a repair would change, or did. Those of an
	// edited object are the person's, and have no desired value.
	Changes []Change `json:"changes,omitempty"`
	// Skew lists differences that the real controller wrote under a version
	// that we do not know exactly. They are not drift.
	Skew []Change `json:"skew,omitempty"`
	// Foreign lists the fields that others set and a repair keeps. It is filled
	// in only when details are asked for.
	Foreign []Change `json:"foreign,omitempty"`
	// Accepted and Ignored list the fields that differ, but that the user has accepted or left to somebody else.
	Accepted []AcceptedChange `json:"accepted,omitempty"`
	Ignored  []IgnoredChange  `json:"ignored,omitempty"`
	// Baseline is set on drift that was compared with an earlier report.
	Baseline Novelty `json:"baseline,omitempty"`

	// Overwrites lists, in a comparison with a base, the live values that differ
	// from the base and that applying the change would overwrite too.
	Overwrites []Change `json:"overwrites,omitempty"`
	// Manager and Time say who last changed the object and when, in a comparison with the past.
	Manager string    `json:"manager,omitempty"`
	Time    time.Time `json:"time,omitzero"`

	// Action is what a repair would do, or did. It is empty if the object is
	// in sync, or if a repair would leave it alone: Message then says why.
	Action   Action `json:"action,omitempty"`
	Repaired bool   `json:"repaired,omitempty"`
	// Effect is what the action does besides the write, such as a restart.
	Effect string `json:"effect,omitempty"`
	// Reason is a code for why the drift, or a part of it, stays.
	Reason Reason `json:"reason,omitempty"`
	// Irreversible says what an undo cannot bring back after the action, such as a claim's data.
	Irreversible string `json:"irreversible,omitempty"`
	// Message is the error, or why the drift is unconfirmed or stays.
	Message string `json:"message,omitempty"`
	// Outlook says what Flux or Argo CD will do about a missing object. For any other, its changes say that.
	Outlook Outlook `json:"outlook,omitempty"`
	// ContestedBy names the manager that keeps undoing our repairs.
	ContestedBy string `json:"contestedBy,omitempty"`

	// Unhealthy says why the object did not become healthy, after a repair that waited for that.
	Unhealthy string `json:"unhealthy,omitempty"`
	// RolledBack is set if the repair was taken back, so that the object has drifted again.
	RolledBack bool `json:"rolledBack,omitempty"`

	// Bodies is filled in only when they are asked for.
	Bodies *Bodies `json:"-"`
	// Unmarked holds the paths of the drifted fields that the user has left out of a repair. They are not masked.
	Unmarked []string `json:"-"`
	// Revision identifies the drift as it was shown, within this process.
	Revision uint64 `json:"-"`
}

// Bodies holds an object as YAML, masked and without managedFields. A side on
// which the object is absent is empty.
type Bodies struct {
	Live string
	// Desired is the whole object as a repair would leave it.
	Desired string
}

// A Change is one field that differs.
type Change struct {
	// Path is like .spec.template.spec.containers[name=app].image.
	Path string `json:"path"`
	// Within is the start of Path, if that is a field whose text is JSON and the rest leads into it.
	Within string `json:"within,omitempty"`
	// Live and Desired are JSON values; nil where the field is absent.
	Live    any `json:"live,omitempty"`
	Desired any `json:"desired,omitempty"`
	// Before is the value in the past, or in the base, that the report compares with.
	Before any `json:"before,omitempty"`
	// Unknown is set if the field may have changed, but nothing tells for certain. Note says why.
	Unknown bool `json:"unknown,omitempty"`
	// Object is set in a Helm release's entry, for a change to one of the objects that it deployed.
	Object ObjectID `json:"object,omitzero"`
	// Manager and Time say who last wrote the live value. Nobody is on record
	// for a removal.
	Manager string    `json:"manager,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	// Subresource is set if the manager wrote through one, as `kubectl scale` does through "scale".
	Subresource string `json:"subresource,omitempty"`
	// Outlook says what Flux or Argo CD will do about the change, if one of them deploys the object.
	Outlook Outlook `json:"outlook,omitempty"`
	// Held is set if a repair that changes other fields leaves this one as it is. The object's Reason says why.
	Held bool `json:"held,omitempty"`
	// Note says why the change cannot be repaired. It has no values then.
	Note string `json:"note,omitempty"`
}

// Field is Path as people read it: it shows where the path enters a text that is JSON.
func (c Change) Field() string {
	if object := c.Object; object != (ObjectID{}) {
		c.Object = ObjectID{}
		return strings.TrimSpace(object.String() + " " + c.Field())
	}
	if inner, found := strings.CutPrefix(c.Path, c.Within); found && c.Within != "" {
		return c.Within + ", in its JSON " + inner
	}
	return c.Path
}

// Writer names who wrote the live value: the manager and its subresource, as in "kubectl scale".
func (c Change) Writer() string { return strings.TrimSpace(c.Manager + " " + c.Subresource) }
