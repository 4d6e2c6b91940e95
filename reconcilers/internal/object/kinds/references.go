package kinds

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"

// references holds the small types by which objects of any kind point at others.
var references = family{
	types: schema.Hints{
		Atomic: map[string]bool{
			"LabelSelector":             true,
			"LocalObjectReference":      true,
			"ObjectReference":           true,
			"OwnerReference":            true,
			"TypedLocalObjectReference": true,
		},
	},
}
