package plan

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Catalog is what a server stores.
type Catalog struct {
	// Kinds holds each kind once, in the most preferred version that has it.
	Kinds []Kind
	// Gaps say which API versions did not describe their kinds. Each is a *DiscoveryError.
	Gaps []error
}

// A DiscoveryError says that an API version did not describe its kinds.
type DiscoveryError struct {
	APIVersion string
	Err        error
}

func (e *DiscoveryError) Error() string { return "the API " + e.APIVersion + ": " + e.Err.Error() }
func (e *DiscoveryError) Unwrap() error { return e.Err }

// StoresNothing reports whether the API is one of those that serve metrics. They are often down, and hold no objects.
func (e *DiscoveryError) StoresNothing() bool {
	return strings.HasSuffix(Kind{APIVersion: e.APIVersion}.Group(), "metrics.k8s.io")
}

// A Visitor takes the objects of a scan, one at a time.
type Visitor struct {
	Visit func(*Live)
	// Start is called before the first object, and again if the scan has to start over.
	Start func()
	// Trigger, if set, picks the changes that outdate the scan. Otherwise any does.
	Trigger *Trigger
}

// A Trigger picks among the changes to objects. Watches tell triggers apart by
// their addresses, so the same one must serve every pass.
type Trigger struct {
	Fires func(kind Kind, changed *metav1.ObjectMeta, deleted bool) bool
}

// ScanInterval is how often a watch scans all kinds again even though no trigger has fired.
// A controller may have adopted an object or made another meanwhile.
const ScanInterval = 10 * time.Minute

// A ScanKey is a key for Recall whose value comes from one scan with a trigger, and from no
// other read. Watch mode keeps such a value until something of that kind changes.
type ScanKey struct {
	Kind    Kind
	Trigger *Trigger
}

// Recall is Reader.Recall for a value of a known type.
func Recall[T any](read Reader, key any, load func() T) T {
	value, _ := read.Recall(key, func() any { return load() }).(T)
	return value
}
