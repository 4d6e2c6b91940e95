package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// notes gathers what a report says of a cluster besides its rows, each thing once.
type notes struct {
	errors, skipped []report.Note
	warnings        []report.Warning
	unreachable     bool

	// paused is why the cluster is paused, if it is.
	paused string
	// causes has an entry for each of errors.
	causes []error
	// failedServers keeps a server's failure from being told for every object on it.
	failedServers []string
	warned        map[[2]string]bool
}

func (n *notes) addPlans(run *reconcilerRun) {
	reconciler := run.reconciler.Name()
	for _, d := range run.plans {
		about := report.Note{Reconciler: reconciler, Source: d.Source.String()}
		n.warn(reconciler, d.Warnings)
		if d.Advice != nil {
			if err := parallel.Recover(func() error { n.warn(reconciler, d.Advice()); return nil }); err != nil {
				n.fail(about, err)
			}
		}
		if failure, ofServer := errors.AsType[*kube.ServerError](d.Err); ofServer && d.About.Server != "" {
			n.failServer(d.About.Server, failure)
		} else if d.Err != nil {
			n.fail(about, d.Err)
		}
		for _, stage := range d.Stages[:len(d.stages)] {
			if stage.Skip == "" {
				continue
			}
			skip := report.Note{Reconciler: reconciler, Source: about.Source, Message: stage.Skip}
			if stage.IsEmpty {
				skip.Reason = report.ReasonNothingToCheck
			}
			n.skip(skip)
		}
	}
	if run.err != nil {
		n.fail(report.Note{Reconciler: reconciler}, run.err)
	}
}

// addResult reports whether the object gets a row. If its server failed before
// anything was sent to the object, one error stands for all objects there.
func (n *notes) addResult(r *result) (listed bool) {
	reconciler := r.desired.run.reconciler.Name()
	n.warn(reconciler, r.Warnings)
	if r.State == report.ObjectInSync && r.isPending() {
		owner := "an interrupted repair still owns some fields"
		if person := r.CoOwner(); person != nil {
			owner = person.Name + " shares some of its fields"
		}
		n.warn(reconciler, []report.Warning{{
			ID: "NotHandedBack", Message: r.String() + " is in sync, but " + owner + ", so its deployer's next run may conflict; run reconcile",
		}})
	}
	if _, ofServer := errors.AsType[*kube.ServerError](r.Err); ofServer && len(r.mutations) == 0 {
		n.failServer(r.Server, r.Err)
		return false
	}
	return r.isListed() && !r.isClearedByScan()
}

func (n *notes) failServer(server report.Server, err error) {
	n.fail(report.Note{}, fmt.Errorf("the objects on the %s cluster are not checked: %w", server, err))
}

func (n *notes) fail(about report.Note, err error) {
	if server, ok := errors.AsType[*kube.ServerError](err); ok {
		if slices.Contains(n.failedServers, server.Error()) {
			return
		}
		n.failedServers = append(n.failedServers, server.Error())
		n.unreachable = n.unreachable || server.Unreachable
	}
	about.Reason, about.Message = reasonOf(err), err.Error()
	// Several sources go by one scan, and so meet the very same error.
	for i, known := range n.errors {
		if known.Source == about.Source && known.Message == about.Message && errors.Is(err, n.causes[i]) {
			return
		}
	}
	n.errors, n.causes = append(n.errors, about), append(n.causes, err)
}

// skip tells a reason once, for all the reconcilers that it holds.
func (n *notes) skip(note report.Note) {
	if note.Reason = cmp.Or(note.Reason, report.ReasonSkipped); note.Message == n.paused {
		note.Reason = report.ReasonPaused
	}
	i := slices.IndexFunc(n.skipped, func(known report.Note) bool { return known.Message == note.Message && known.Source == note.Source })
	switch {
	case i < 0:
		n.skipped = append(n.skipped, note)
	case n.skipped[i].Reconciler != note.Reconciler:
		n.skipped[i].Reconciler = ""
	}
}

func (n *notes) warn(reconciler string, warnings []report.Warning) {
	for _, warning := range warnings {
		key := [2]string{warning.ID, warning.Message}
		if n.warned[key] {
			continue
		}
		if n.warned == nil {
			n.warned = map[[2]string]bool{}
		}
		n.warned[key] = true
		warning.Level, warning.Reconciler = cmp.Or(warning.Level, report.LevelWarning), cmp.Or(warning.Reconciler, reconciler)
		n.warnings = append(n.warnings, warning)
	}
}
