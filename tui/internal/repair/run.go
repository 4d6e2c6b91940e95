package repair

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
)

// parallelClusters is how many clusters are repaired at a time.
const parallelClusters = 8

// A run carries out a confirmed plan.
type run struct {
	env      *screen.Env
	outcome  *outcome
	finished func() tea.Cmd

	queue                []batch
	total, done, running int
}

// An outcome gathers the results of one or more runs.
type outcome struct {
	repaired, alreadyInSync int
	// changed differ from what was shown, and were not written.
	changed []state.Item
	// left failed, or stay drifted.
	left []state.Item
}

func (r *run) advance() tea.Cmd {
	var started []tea.Cmd
	for r.running < parallelClusters && len(r.queue) > 0 {
		next := r.queue[0]
		r.queue = r.queue[1:]
		r.running++
		started = append(started, screen.Go(func() []report.Object { return send(r.env, next) }, func(results []report.Object) tea.Cmd {
			r.running--
			r.done++
			r.outcome.add(next, results)
			return r.advance()
		}))
	}
	if r.running == 0 {
		return r.finished()
	}
	return tea.Batch(started...)
}

// stop starts no more clusters. Those under way are left to finish.
func (r *run) stop() {
	for _, skipped := range r.queue {
		for _, object := range skipped.objects {
			object.Message = "the repair was stopped before this cluster"
			r.outcome.left = append(r.outcome.left, state.NewItem(skipped.cluster, &object))
		}
	}
	r.total -= len(r.queue)
	r.queue = nil
}

// send returns one result for each object, whatever happens.
func send(env *screen.Env, b batch) []report.Object {
	started := env.Now()
	results, err := env.Fleet.RepairShown(env.Context, b.cluster, b.objects)
	if err == nil && len(results) != len(b.objects) {
		err = fmt.Errorf("got %d outcomes for %d objects", len(results), len(b.objects))
	}
	if err != nil {
		results = make([]report.Object, len(b.objects))
		for i, object := range b.objects {
			results[i] = report.Object{Reconciler: object.Reconciler, ObjectID: object.ObjectID, State: report.ObjectError, Message: err.Error()}
		}
	}
	env.Store.Record(b.cluster, results, started, env.Now())
	return results
}

func (o *outcome) add(b batch, results []report.Object) {
	for i := range results {
		switch item := state.NewItem(b.cluster, &results[i]); {
		case item.State == report.ObjectInSync && item.Repaired:
			o.repaired++
		case item.State == report.ObjectInSync, item.State == report.ObjectAccepted:
			o.alreadyInSync++
		case repairable(item) && (item.Revision != b.objects[i].Revision || item.Action != b.objects[i].Action):
			o.changed = append(o.changed, item)
		default:
			o.left = append(o.left, item)
		}
	}
}
