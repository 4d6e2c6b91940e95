package reconcilers

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/changes"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Saved counts what a snapshot holds.
type Saved = changes.Saved

// Snapshot saves the clusters' objects, without secret values, in a private file. The report
// names what could not be read, and may come with an error. After an error the file is as it was.
func (f *Fleet) Snapshot(ctx context.Context, path string, progress Progress) (Saved, *report.Report, error) {
	return f.changes(progress).Save(ctx, path)
}

// Since reports what has changed since a snapshot or, if none is named, since a time.
func (f *Fleet) Since(ctx context.Context, since report.Since, progress Progress) (*report.Report, error) {
	return f.changes(progress).Since(ctx, since)
}

// Preview reports what the manifests change against a base: a path, a Git revision, or helm/NAME.
func (f *Fleet) Preview(ctx context.Context, base string, progress Progress) (*report.Report, error) {
	return f.changes(progress).Preview(ctx, base)
}

// A Side of a comparison is the clusters of a Fleet or, without one, those of a Snapshot file.
type Side struct {
	Fleet    *Fleet
	Snapshot string
}

// Compare puts clusters side by side. The options pick the objects, and give the rules
// for snapshots. namespaces maps a namespace to the one that it is paired with.
func Compare(ctx context.Context, sides []Side, options Options, namespaces map[string]string) (*report.Comparison, error) {
	sources := make([]changes.Source, len(sides))
	for i, side := range sides {
		if sources[i].Snapshot = side.Snapshot; side.Fleet != nil {
			sources[i].Fleet = new(side.Fleet.changes(nil))
		}
	}
	return changes.Compare(ctx, sources, options, namespaces)
}

func (f *Fleet) changes(progress Progress) changes.Fleet {
	s := f.newSweep(progress)
	return changes.Fleet{Inputs: s.inputs, Sweep: func(ctx context.Context, pass func(context.Context, engine.Destination) report.Cluster) *report.Report {
		s.each(ctx, s.all(), func(ctx context.Context, i int) report.Cluster { return pass(ctx, s.survey.Members[i].Destination) })
		return s.report()
	}}
}
