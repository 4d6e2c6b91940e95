package inputs

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
)

// Catalog holds the manifests.
func (in *Inputs) Catalog() *manifests.Catalog { return in.catalog }

// WithFiles loads the inputs again, as they would be if some files had other contents.
func (in *Inputs) WithFiles(contents map[string][]byte) (*Inputs, error) {
	return load(in.Options, in.surroundings, in.catalog.WithFiles(contents))
}

// ManifestsOf lists where a cluster's manifests come from. An overlay that it lacks is left out.
func (in *Inputs) ManifestsOf(cluster *plan.Cluster) (all []manifests.Input) {
	clusterLabels := fleet.LabelsOf(cluster)
	for _, s := range in.files {
		if input, err := s.inputFor(cluster.Name, clusterLabels); err == nil && s.Clusters.Matches(clusterLabels) {
			all = append(all, input)
		}
	}
	return all
}
