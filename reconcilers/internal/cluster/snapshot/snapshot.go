// Package snapshot holds the objects of clusters as they were at one time, and
// the file in which they are saved.
//
// The file is gzipped JSON with one value to a line: a header, then each cluster
// followed by its objects, then an end that counts the objects.
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Hidden starts each text in which a secret was masked, so that a text which
// really holds *** is not taken for one. It is Unicode's object replacement character.
const Hidden = "\ufffc"

// A Cluster is what was read of one cluster.
type Cluster struct {
	Name string `json:"name"`
	// Labels are those that the rules of a config file select by.
	Labels map[string]string `json:"labels,omitempty"`
	// Time is when the reading began.
	Time time.Time `json:"time"`
	// Identity has the Digest of the UID.
	Identity plan.Identity `json:"identity"`
	Scope    Scope         `json:"scope,omitzero"`
	// LeftOut are the kinds that were not read on purpose, each as KIND.GROUP.
	LeftOut []string `json:"leftOut,omitempty"`
	// Unread is what could not be read. Nothing is known of those objects.
	Unread []Unread `json:"unread,omitempty"`

	Objects []*Object `json:"-"`
}

// A Scope is the part of a cluster that the user asked for. The zero value is all of it.
type Scope struct {
	// Namespaces, if set, also leaves out the objects that have none.
	Namespaces []string `json:"namespaces,omitempty"`
	// Objects are each KIND or KIND/NAME, as --object takes them.
	Objects []string `json:"objects,omitempty"`
}

// Unread names objects that could not be read.
type Unread struct {
	Group string `json:"group,omitempty"`
	// Kind is empty if the kinds of the whole group are unknown.
	Kind     string `json:"kind,omitempty"`
	Resource string `json:"resource,omitempty"`
	// Namespace and Name are empty for all.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Reason    string `json:"reason"`
}

// Covers reports whether an object would be among those that were not read.
func (u Unread) Covers(ref plan.Ref) bool {
	matches := func(given, actual string) bool { return given == "" || given == actual }
	return u.Group == ref.Kind.Group() && matches(u.Kind, ref.Kind.Name) && matches(u.Namespace, ref.Namespace) && matches(u.Name, ref.Name)
}

// Knows reports whether the cluster would have listed an object that existed,
// as far as its kind and namespace tell.
func (c *Cluster) Knows(ref plan.Ref) bool {
	if len(c.Scope.Namespaces) > 0 && !slices.Contains(c.Scope.Namespaces, ref.Namespace) {
		return false
	}
	isUnread := slices.ContainsFunc(c.Unread, func(u Unread) bool { return u.Covers(ref) })
	return !isUnread && !slices.Contains(c.LeftOut, GroupKind(ref.Kind))
}

// GroupKind spells a kind as KIND.GROUP.
func GroupKind(kind plan.Kind) string {
	return schema.GroupKind{Group: kind.Group(), Kind: kind.Name}.String()
}

// An Object is one object of a cluster. It must not be changed.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Resource   string `json:"resource"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`

	// UID is the Digest of the object's UID.
	UID             string    `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	Generation      int64     `json:"generation,omitempty"`
	Created         time.Time `json:"created,omitzero"`
	GenerateName    string    `json:"generateName,omitempty"`

	// Body has none of the fields above, and no status.
	Body          JSON `json:"body"`
	ManagedFields JSON `json:"managedFields,omitzero"`
	// Members are the objects that a Helm release lists, each as "KIND.GROUP NAME".
	Members []string `json:"members,omitempty"`
}

// Ref names the object.
func (o *Object) Ref() plan.Ref {
	kind := plan.Kind{APIVersion: o.APIVersion, Name: o.Kind, Resource: o.Resource, Namespaced: o.Namespace != ""}
	return kind.On(plan.User, o.Namespace, o.Name)
}

// Digest stands for a UID, which is not stored because the journal's keys are derived from it.
func Digest(uid string) string {
	if uid == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(uid))
	return hex.EncodeToString(sum[:])
}

// JSON is an encoded value. That takes a fraction of the memory of maps, and equal
// texts are kept once, so that a fleet of similar clusters costs little more than one.
type JSON struct{ text unique.Handle[string] }

// NewJSON keeps a text, which must be valid JSON or empty.
func NewJSON(text []byte) JSON {
	if len(text) == 0 {
		return JSON{}
	}
	return JSON{unique.Make(string(text))}
}

// Encode sorts the keys of maps, so that equal values give equal JSON.
func Encode(value any) JSON {
	// Decoded JSON always encodes.
	text, _ := json.Marshal(value)
	return NewJSON(text)
}

// String returns the text; it is empty for the zero value.
func (j JSON) String() string {
	if j == (JSON{}) {
		return ""
	}
	return j.text.Value()
}

// Decode returns a new copy of the value; nil for the zero value.
func (j JSON) Decode() (value any) {
	// The text was checked when it was read.
	_ = json.Unmarshal([]byte(j.String()), &value)
	return value
}

// MarshalJSON implements json.Marshaler.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j.String()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = NewJSON(text)
	return nil
}
