package helm

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// marks are those that the release claims. Only who may change an object can set them,
// which makes them the one proof that a record is about it. Where the record cannot be read,
// they are the ones that Helm gives unless a controller drives it.
func (r *release) marks() deployers.Release {
	if r.record == nil {
		return deployers.Release{Namespace: r.stored.Namespace, Name: r.name}
	}
	return deployers.Release{Namespace: r.record.Namespace, Name: r.record.Name}
}

// writers are the field managers of the record's content.
func (r *release) writers() []*owners.Manager {
	return owners.Read(r.stored.Kind, r.managedFields).Within(objects.PathOf("data"))
}
