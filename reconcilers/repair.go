package reconcilers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/rollback"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// DefaultWait is how long a repair waits for health, unless it is told.
const DefaultWait = 5 * time.Minute

// RepairOptions shape one repair.
type RepairOptions struct {
	// DryRun sends every write as a server dry run. Objects keep their drifted
	// state, or fail.
	DryRun bool
	// Batch, if positive, repairs that many clusters at a time and stops after
	// the first batch with a failure. The rest are reported as skipped.
	Batch int
	// Shown is the result of Check that a person has confirmed. Only the
	// clusters for which it has an action are touched, and there is no deletion,
	// re-creation or effect that it does not show.
	Shown    *report.Report
	Progress Progress

	// Wait, if positive, is how long the objects that were written, and the selected
	// workloads, may take to become healthy. One that does not is an error of its cluster.
	Wait time.Duration
	// Rollback takes back the repair of a cluster with such an object, if the repair wrote it or its
	// ConfigMap or Secret. It needs Options.Journal, and waits for DefaultWait unless Wait is set.
	// Nothing is pruned before the rest is healthy.
	Rollback bool
	// Waiting, if set, is told what is being waited for. It is never called concurrently.
	Waiting func(message string)
}

// Repair puts drift right. A repaired object is in sync, and has Repaired, its
// Action and its Changes set.
func (f *Fleet) Repair(ctx context.Context, options RepairOptions) *report.Report {
	if err := f.checkRollback(options); err != nil {
		return report.New(nil, []report.Note{{Message: err.Error()}}, nil)
	}
	r := f.newRepairRun(options)
	defer r.close()
	pending := r.pending(options.Shown, r.options.Wait > 0)
	r.total = len(pending)
	size := max(len(pending), 1)
	if options.Batch > 0 {
		size = options.Batch
	}

	var failed string
	for batch := range slices.Chunk(pending, size) {
		if failed != "" {
			for _, i := range batch {
				r.skip(i, "not repaired, since cluster "+failed+" failed before it")
			}
			continue
		}
		r.eachSharing(ctx, batch, func(pool *kube.Pool) *read.Session { return read.NewSession(pool, nil) }, r.repairMember)
		if r.options.Wait > 0 {
			r.awaitHealth(ctx, batch)
		}
		if k := slices.IndexFunc(batch, func(i int) bool { return r.clusters[i].Summary().Errors > 0 }); k >= 0 {
			failed = r.clusters[batch[k]].Name
		}
	}
	outcome := r.report()
	outcome.RepairID = r.recording.ID()
	return outcome
}

// checkRollback refuses a repair that could not be taken back if this process died while it waits.
func (f *Fleet) checkRollback(options RepairOptions) error {
	if !options.Rollback || options.DryRun {
		return nil
	}
	if f.options.Journal == nil {
		return errors.New("nothing was changed: --rollback needs the journal")
	}
	if err := repairs.CheckWritable(f.options.Journal); err != nil {
		return fmt.Errorf("nothing was changed: --rollback needs the journal, which cannot be written: %w", err)
	}
	return nil
}

// A repairRun is a sweep that writes. It must be closed.
type repairRun struct {
	*sweep
	options   RepairOptions
	recording *repairs.Recording
	// rollbacks returns the record that all rollbacks of the run share.
	rollbacks func() *repairs.Recording
	// written holds the writes to each member until they have been waited for.
	written []*repairs.Hook
	// pruning holds the deletions that wait for each member's health.
	pruning []*rollback.Pruning
}

func (f *Fleet) newRepairRun(options RepairOptions) *repairRun {
	if options.Rollback {
		options.Wait = cmp.Or(options.Wait, DefaultWait)
	}
	if options.DryRun {
		options.Wait = 0
	}
	r := &repairRun{sweep: f.newSweep(options.Progress), options: options, recording: f.record(repairs.FromReconcile, "")}
	if past := f.options.Undo; past != nil {
		r.recording = f.record(repairs.FromUndo, past.Summary().ID)
	}
	r.recording.Required = options.Rollback
	r.rollbacks = sync.OnceValue(func() *repairs.Recording { return f.record(repairs.FromRollback, r.recording.ID()) })
	r.written, r.pruning = make([]*repairs.Hook, len(r.clusters)), make([]*rollback.Pruning, len(r.clusters))
	return r
}

func (r *repairRun) close() {
	r.recording.Close()
	r.rollbacks().Close()
}

func (r *repairRun) repairMember(ctx context.Context, i int, shared *read.Session) report.Cluster {
	member := &r.survey.Members[i]
	request := engine.Request{Mode: engine.Repair, Details: r.details(), Hooks: r.recording.Hooks(member), Shared: shared}
	if r.options.DryRun {
		request.Mode = engine.DryRun
	}
	if r.options.Shown != nil {
		request.Veto = engine.UnlessShown(r.clusters[i].Objects)
	}
	if r.options.Wait > 0 {
		r.written[i] = r.recording.RememberingHook(member)
		request.Hooks = []engine.Hook{r.written[i]}
	}
	if r.options.Shown != nil && !hasAction(&r.clusters[i]) {
		return r.clusters[i]
	}
	e := r.engineFor(member)
	if r.options.Rollback && !r.options.DryRun {
		r.pruning[i] = rollback.PutOffPruning(e, &request)
	}
	return e.Run(ctx, member.Destination, request).Cluster
}

// waitsPerSlot is how many more clusters are waited for at once than are
// repaired at once. A wait holds a connection, and does little else.
const waitsPerSlot = 16

// awaitHealth waits for the clusters of a batch, and rolls back those that need it.
func (r *repairRun) awaitHealth(ctx context.Context, batch []int) {
	guard := rollback.Guard{Engine: r.inputs.Engine, Limit: r.options.Wait, Tell: r.tell}
	if r.options.Rollback {
		guard.Rollbacks = r.rollbacks
	}
	parallel.Each(len(batch), r.Fleet.options.Concurrency*waitsPerSlot, func(k int) {
		i := batch[k]
		guard.Await(ctx, &r.survey.Members[i], r.written[i], &r.clusters[i])
		guard.Prune(ctx, &r.survey.Members[i], r.pruning[i], r.recording, &r.clusters[i])
		r.written[i], r.pruning[i] = nil, nil
	})
}

func (r *repairRun) tell(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.options.Waiting != nil {
		r.options.Waiting(message)
	}
}

// pending lists the members to repair or to wait for. Until they are, each has its outcome as shown.
func (s *sweep) pending(shown *report.Report, waits bool) []int {
	byName := map[string]*report.Cluster{}
	if shown != nil {
		for i := range shown.Clusters {
			byName[shown.Clusters[i].Name] = &shown.Clusters[i]
		}
	}
	var pending []int
	for i, member := range s.survey.Members {
		switch cluster := byName[member.Info.Name]; {
		case shown == nil:
			pending = append(pending, i)
		case cluster == nil:
			s.skip(i, "it was not in the plan that was confirmed")
		default:
			s.clusters[i] = *cluster
			if waits || hasAction(cluster) {
				pending = append(pending, i)
			}
		}
	}
	return pending
}

func hasAction(cluster *report.Cluster) bool {
	return slices.ContainsFunc(cluster.Objects, func(o report.Object) bool { return o.Action != "" })
}

// skip reports a member as skipped.
func (s *sweep) skip(i int, reason string) {
	s.clusters[i] = report.Cluster{
		ClusterInfo: s.survey.Members[i].Info,
		Skipped:     []report.Note{{Message: reason}},
		Warnings:    []report.Warning{},
		Objects:     []report.Object{},
	}
	engine.Conclude(&s.clusters[i], false)
}
