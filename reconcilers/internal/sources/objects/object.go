// Package objects turns YAML and JSON into Kubernetes objects, and those into
// the stages of a plan. It serves every source of manifests, whether they are
// in files or in a record that a deployer keeps in the cluster.
package objects

import (
	"fmt"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An Object is one manifest.
type Object struct {
	APIVersion, Kind string
	// Namespace is as written, so it may be empty or needless.
	Namespace, Name string
	// Body has no namespace, no status, and nothing else that a server set.
	Body plan.Body

	// File and Line are where the object begins, as far as that is known.
	File string
	Line int

	// document is nil if the object was never text.
	document *document.Document
	// path leads from the document to the object, if that is an item of a List.
	path fieldpath.Path
}

// Type is the object's kind, as far as it is known without a server.
func (o *Object) Type() plan.Kind { return plan.Kind{APIVersion: o.APIVersion, Name: o.Kind} }

// Is reports whether the object has exactly this kind and version.
func (o *Object) Is(kind plan.Kind) bool {
	return o.Kind == kind.Name && o.APIVersion == kind.APIVersion
}

// HasTimeToLive reports whether the object asks to be removed some time after it has run.
func (o *Object) HasTimeToLive() (ok bool) {
	if expiry := kinds.Of(o.Type()).Expiry; expiry != nil {
		_, ok = expiry.TimeToLive(o.Body)
	}
	return ok
}

// Problem describes a fault at one of the object's fields.
func (o *Object) Problem(path fieldpath.Path, format string, args ...any) Problem {
	cause := fmt.Sprintf(format, args...)
	if o.Kind != "" {
		cause = strings.TrimSpace(o.Kind+" "+o.Name) + ": " + cause
	}
	return Problem{File: o.File, Line: o.Line, Cause: cause, Object: o, document: o.document, path: slices.Concat(o.path, path)}
}

// An Identity tells objects apart. All versions of a kind are views of the same objects.
type Identity struct {
	Kind            runtimeschema.GroupKind
	Namespace, Name string
}

// Identify leaves the version out of a reference.
func Identify(ref plan.Ref) Identity {
	return Identity{runtimeschema.GroupKind{Group: ref.Kind.Group(), Kind: ref.Kind.Name}, ref.Namespace, ref.Name}
}

// Field returns the value at a path of map keys; nil if there is none.
func Field(value any, path ...string) any {
	for _, name := range path {
		fields, _ := value.(plan.Body)
		value = fields[name]
	}
	return value
}

// Text returns the string at a path of map keys; empty if there is none.
func Text(value any, path ...string) string {
	found, _ := Field(value, path...).(string)
	return found
}

// PathOf returns the path that leads through these map keys.
func PathOf(fields ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(fields))
	for i, name := range fields {
		path[i] = fieldpath.Field(name)
	}
	return path
}
