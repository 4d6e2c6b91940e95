package reconcilers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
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

	// Wait, if positive, is how long the objects that were written may take to
	// become healthy. One that does not is an error of its cluster.
	Wait time.Duration
	// Rollback takes back the repair of a cluster with such an object. It needs
	// Options.Journal, and waits for DefaultWait unless Wait is set.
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
	due := r.due(options.Shown)
	r.total = len(due)
	size := max(len(due), 1)
	if options.Batch > 0 {
		size = options.Batch
	}

	var failed string
	for batch := range slices.Chunk(due, size) {
		if failed != "" {
			for _, i := range batch {
				r.pass(i, "not repaired, since cluster "+failed+" failed before it")
			}
			continue
		}
		r.visit(ctx, batch, r.repairMember)
		if r.options.Wait > 0 {
			r.awaitHealth(ctx, batch)
		}
		if k := slices.IndexFunc(batch, func(i int) bool { return r.clusters[i].Summary().Errors > 0 }); k >= 0 {
			failed = r.clusters[batch[k]].Name
		}
	}
	outcome := r.report()
	outcome.RepairID = r.recording.id()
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
	if err := f.options.Journal.store.CheckWritable(); err != nil {
		return fmt.Errorf("nothing was changed: --rollback needs the journal, which cannot be written: %w", err)
	}
	return nil
}

// A repairRun is a sweep that writes. It must be closed.
type repairRun struct {
	*sweep
	options   RepairOptions
	recording *recording
	// rollbacks returns the record that all rollbacks of the run share.
	rollbacks func() *recording
	// witnesses holds the writes to each member until they have been waited for.
	witnesses []*witness
}

func (f *Fleet) newRepairRun(options RepairOptions) *repairRun {
	if options.Rollback {
		options.Wait = cmp.Or(options.Wait, DefaultWait)
	}
	if options.DryRun {
		options.Wait = 0
	}
	r := &repairRun{sweep: f.newSweep(options.Progress), options: options, recording: f.record(originReconcile, "")}
	if past := f.options.Undo; past != nil {
		r.recording = f.record(originUndo, past.record.ID)
	}
	r.recording.required = options.Rollback
	r.rollbacks = sync.OnceValue(func() *recording { return f.record(originRollback, r.recording.id()) })
	r.witnesses = make([]*witness, len(r.clusters))
	return r
}

func (r *repairRun) close() {
	r.recording.close()
	r.rollbacks().close()
}

func (r *repairRun) repairMember(ctx context.Context, i int) report.Cluster {
	member := &r.survey.Members[i]
	request := engine.Request{Mode: engine.Repair, Details: r.details()}
	if r.options.DryRun {
		request.Mode = engine.DryRun
	}
	if r.options.Shown != nil {
		request.Veto = unlessShown(r.clusters[i].Objects)
	}
	if waits := r.options.Wait > 0; waits || r.recording.recorder != nil {
		r.witnesses[i] = r.recording.witness(member.Destination, waits)
		request.Hooks = []engine.Hook{r.witnesses[i]}
	}
	return r.engineFor(member).Run(ctx, member.Destination, request).Cluster
}

// due lists the members to repair. Until they are, each has its outcome as shown.
func (s *sweep) due(shown *report.Report) []int {
	byName := map[string]*report.Cluster{}
	if shown != nil {
		for i := range shown.Clusters {
			byName[shown.Clusters[i].Name] = &shown.Clusters[i]
		}
	}
	var due []int
	for i, member := range s.survey.Members {
		switch cluster := byName[member.Info.Name]; {
		case shown == nil:
			due = append(due, i)
		case cluster == nil:
			s.pass(i, "it was not in the plan that was confirmed")
		default:
			s.clusters[i] = *cluster
			if slices.ContainsFunc(cluster.Objects, func(o report.Object) bool { return o.Action != "" }) {
				due = append(due, i)
			}
		}
	}
	return due
}

// pass reports a member as skipped.
func (s *sweep) pass(i int, reason string) {
	s.clusters[i] = report.Cluster{
		ClusterInfo: s.survey.Members[i].Info,
		Skipped:     []report.Note{{Message: reason}},
		Warnings:    []report.Warning{},
		Objects:     []report.Object{},
	}
	engine.Conclude(&s.clusters[i], false)
}

// unlessShown vetoes what a person would have wanted to be asked about.
func unlessShown(shown []report.Object) func(engine.Proposal) judge.Reason {
	type consent struct {
		id     report.ObjectID
		action report.Action
		effect string
	}
	given := map[consent]bool{}
	for i := range shown {
		given[consent{shown[i].ObjectID, shown[i].Action, shown[i].Effect}] = true
	}
	return func(write engine.Proposal) judge.Reason {
		harmless := write.Effect == "" && (write.Action == report.ActionCreate || write.Action == report.ActionUpdate)
		if harmless || given[consent{write.ID, write.Action, write.Effect}] {
			return judge.Reason{}
		}
		return judge.Reason{Code: report.ReasonNotShown, Detail: "this was not in the plan that was confirmed; run again to see it"}
	}
}
