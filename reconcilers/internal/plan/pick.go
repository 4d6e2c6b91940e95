package plan

import (
	"slices"
	"strings"
)

// A Pick says which of a source's records the user asked for. The zero value
// picks all.
type Pick struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Names are each NAME or NAMESPACE/NAME. They are in addition to all other
	// records if Others is set.
	Names  []string
	Others bool
	// Implied is set if the user asked for all of a cluster, and did not name the source.
	Implied bool
}

// Takes reports whether a record is picked. Its namespace is empty if it has none.
func (p Pick) Takes(namespace, name string) bool {
	return (p.Namespace == "" || p.Namespace == namespace) && (len(p.Names) == 0 || p.Others || p.Named(namespace, name))
}

// Named reports whether the user gave the record's name.
func (p Pick) Named(namespace, name string) bool {
	return slices.ContainsFunc(p.Names, func(given string) bool { return IsNameOf(given, namespace+"/"+name) })
}

// IsNameOf reports whether a name that a user gave means the record that a
// report calls "namespace/name", or "name" if it has no namespace.
func IsNameOf(given, record string) bool {
	return given == record || strings.HasSuffix(record, "/"+given)
}
