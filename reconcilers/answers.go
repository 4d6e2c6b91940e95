package reconcilers

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/writeback"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type (
	// A Pick names drift by its objects and, optionally, their fields and one cluster.
	Pick = writeback.Pick
	// Terms say for how long drift is accepted, why, and in which config file.
	Terms = writeback.Terms
)

// PickOf names some fields of one object, or with none all that have drifted.
func PickOf(cluster string, id report.ObjectID, fields []string) Pick {
	return writeback.PickOf(cluster, id, fields)
}

// PlanKeep works out the edit that keeps some drift, and proves it by checking the clusters against the edited files.
func (f *Fleet) PlanKeep(ctx context.Context, pick Pick) (report.Edit, error) {
	return f.files().PlanKeep(ctx, pick)
}

// Accept adds the live values of some drifted fields to a config file, and returns a line about each entry.
func (f *Fleet) Accept(ctx context.Context, pick Pick, terms Terms) ([]string, error) {
	return f.files().Accept(ctx, pick, terms)
}

// Export returns any live object as a clean manifest, with its secrets masked.
func (f *Fleet) Export(ctx context.Context, cluster string, id report.ObjectID) (string, error) {
	return f.files().Export(ctx, cluster, id)
}

// ShortNames returns the name by which each kubeconfig context goes under a config file.
func ShortNames(configFile string, contexts []string) (map[string]string, error) {
	return inputs.ShortNames(configFile, contexts)
}

func (f *Fleet) files() writeback.Fleet {
	return writeback.Fleet{Inputs: f.inputs.Load(), Survey: f.roster.Current()}
}
