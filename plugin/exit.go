package plugin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An exitCode ends a command that has already said all there is to say. Any
// other error is printed and gives exitFailure, so none can pass for drift.
type exitCode int //nolint:errname // It is an outcome first.

//nolint:errname // So are these.
const (
	exitDrift   exitCode = 1
	exitFailure exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// A usageError is followed by a pointer to the command's help.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageErrorf("%s takes no arguments, but got %q", cmd.Name(), args[0])
	}
	return nil
}

// The conditions of --fail-on.
const (
	failOnDrift    = "drift"
	failOnNew      = "new"
	failOnWarning  = "warning"
	failOnCritical = "critical"
	failOnSkipped  = "skipped"
	failOnNone     = "none"
)

// diffOutcome is the exit code of a check.
func diffOutcome(r *report.Report, failOn []string) error {
	switch {
	case r.Summary.Errors > 0:
		return exitFailure
	case r.Summary.Drifted > 0 && slices.Contains(failOn, failOnDrift),
		r.Baseline != nil && r.Baseline.New > 0 && slices.Contains(failOn, failOnNew),
		r.Summary.Skipped > 0 && slices.Contains(failOn, failOnSkipped),
		hasWarning(r, failingLevels(failOn)...):
		return exitDrift
	}
	return nil
}

// failingLevels lists the levels of the warnings that fail a check.
func failingLevels(failOn []string) []report.Level {
	switch {
	case slices.Contains(failOn, failOnWarning):
		return []report.Level{report.LevelWarning, report.LevelError}
	case slices.Contains(failOn, failOnCritical):
		return []report.Level{report.LevelError}
	default:
		return nil
	}
}

func hasWarning(r *report.Report, levels ...report.Level) bool {
	matters := func(w report.Warning) bool { return slices.Contains(levels, cmp.Or(w.Level, report.LevelWarning)) }
	return slices.ContainsFunc(r.Warnings, matters) ||
		slices.ContainsFunc(r.Clusters, func(c report.Cluster) bool { return slices.ContainsFunc(c.Warnings, matters) })
}

// repairOutcome is the exit code of a repair.
func repairOutcome(r *report.Report) error { return diffOutcome(r, []string{failOnDrift}) }

// dryRunOutcome is the exit code that the repair would have.
func dryRunOutcome(r *report.Report) error {
	if slices.ContainsFunc(r.Clusters, hasInvalidWrite) {
		return exitFailure
	}
	if r.Summary.Errors == 0 && printers.PlanOf(r).Left == 0 {
		return nil
	}
	return repairOutcome(r)
}

func hasInvalidWrite(c report.Cluster) bool {
	return slices.ContainsFunc(c.Objects, func(o report.Object) bool { return o.Reason == report.ReasonInvalid })
}
