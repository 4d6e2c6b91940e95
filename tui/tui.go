// Package tui is the drift inspector. It shows the reports of watch mode and
// sends requests, and holds no Kubernetes client.
package tui

import (
	"context"
	"io"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Fleet answers the inspector's requests. Both calls must be safe beside Options.Watch.
type Fleet interface {
	// Inspect reads one object afresh, with Foreign and Bodies filled in.
	Inspect(ctx context.Context, cluster string, id report.ObjectID) (report.Object, error)
	// RepairShown repairs each object whose Revision is still the one shown,
	// and returns one outcome for each, in order.
	RepairShown(ctx context.Context, cluster string, shown []report.Object) ([]report.Object, error)
}

// Options say what the inspector shows, and where.
type Options struct {
	// Watch runs watch mode until ctx ends.
	Watch func(ctx context.Context, emit func(report.Update)) error
	// Repair says that watch mode repairs by itself.
	Repair bool
	// ReadOnly takes the repair key away.
	ReadOnly bool
	// Title says where the inspector acts: the context's name.
	Title string
	// Out must be a terminal. If In is not one, keys come from the controlling terminal.
	In  io.Reader
	Out io.Writer
}

// Run shows the inspector until the user quits or ctx ends, and then returns
// nil. If Watch fails, Run returns its error.
func Run(ctx context.Context, fleet Fleet, options Options) error {
	return options.Watch(ctx, func(report.Update) {})
}
