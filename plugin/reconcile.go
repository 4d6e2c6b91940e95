package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	cliprinters "k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunClient = "client"
	dryRunServer = "server"
)

func dryRunChoices() []string { return []string{dryRunNone, dryRunClient, dryRunServer} }

type reconcileCommand struct {
	console console
	fleet   *fleetFlags
	output  *output
	watch   *watchFlags
	journal *journalFlags
	wait    waitFlags

	yes    bool
	dryRun string
	batch  int
	noTUI  bool
}

func newReconcileCommand(kube *connection, c console) *cobra.Command {
	r := &reconcileCommand{console: c}
	cmd := &cobra.Command{
		Use:   "reconcile [CLUSTER...]",
		Short: "Repair what has drifted",
		Long: `Repair what has drifted. Objects that are in sync are not written. The plan shows
the fields that a repair would remove (-), add (+) or change (~).

Unless it is given exactly one cluster, or manifests for one context, it shows
its plan and asks; with no terminal it needs --yes. With --from it always does
so. On a terminal it also asks for one cluster, if that has a critical warning.
It deletes nothing without --prune or --recreate. Each write is recorded in a
journal, from which undo takes a repair back.

The exit code is 0 if nothing failed and no drift is left, 1 if drift is left,
and 2 if anything failed or, under --wait, did not become healthy. A dry run
exits with 0 if it would repair all drift.`,
		Example: `
			# Show the plan for every cluster, ask, and repair
			kubectl usercluster reconcile

			# Put a Helm release back as Helm left it
			kubectl usercluster reconcile --from helm/storefront

			# Apply manifests to the current context, and delete those you dropped
			kubectl usercluster reconcile -f manifests/ -n default --applyset my-app --prune

			# Have the servers try each repair without keeping it
			kubectl usercluster reconcile --dry-run=server

			# Repair five clusters at a time, and stop at the first failure
			kubectl usercluster reconcile --batch 5 --yes

			# Repair one cluster at a time, and undo the first that does not become healthy
			kubectl usercluster reconcile --batch 1 --wait=2m --rollback --yes

			# Keep repairing, and serve metrics
			kubectl usercluster reconcile --watch --yes --no-tui --metrics-address 127.0.0.1:9090`,
		RunE: r.run,
	}
	r.addRepairFlags(cmd)
	r.fleet = newFleetFlags(cmd, kube, c)
	r.fleet.addDriftFlags(cmd)
	r.watch = newWatchFlags(cmd, "Keep running, and repair drift as it appears")
	addFlags(cmd, sectionWatch, func(flags *pflag.FlagSet) {
		flags.BoolVar(&r.noTUI, "no-tui", false, "Print a line for each event (JSON with -o json) on a terminal too, in place of the inspector")
	})
	return cmd
}

// addRepairFlags declares the flags that undo has too.
func (r *reconcileCommand) addRepairFlags(cmd *cobra.Command) {
	r.output = newReportOutput(cmd, r.console)
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.BoolVarP(&r.yes, "yes", "y", false, "Repair without asking")
		flags.StringVar(&r.dryRun, "dry-run", dryRunNone, "Change nothing. `MODE` is client, to show the plan, or server, to have each write tried too; write it as --dry-run=server")
		flags.Lookup("dry-run").NoOptDefVal = dryRunClient
		flags.IntVar(&r.batch, "batch", 0, "Repair `N` clusters at a time, and stop after a batch with a failure")
		r.wait.declare(flags)
	})
	completeFlagWith(cmd, "dry-run", dryRunChoices()...)
	r.journal = newJournalFlags(cmd)
}

func (r *reconcileCommand) validateRepair(cmd *cobra.Command) error {
	if err := checkChoice("dry-run", dryRunChoices(), r.dryRun); err != nil {
		return err
	}
	if r.batch < 0 {
		return usageErrorf("--batch must not be negative")
	}
	if err := r.wait.validate(cmd, r.journal); err != nil {
		return err
	}
	return r.output.parse()
}

func (r *reconcileCommand) validate(cmd *cobra.Command) (err error) {
	if r.watch.enabled && r.dryRun != dryRunNone {
		return usageErrorf("--dry-run cannot be used with --watch; 'diff --watch' changes nothing")
	}
	if err := r.validateRepair(cmd); err != nil {
		return err
	}
	if r.fleet.options.Journal, err = r.journal.open(cmd); err != nil {
		return err
	}
	return r.watch.validate(cmd, r.output, "batch", "wait", "rollback")
}

func (r *reconcileCommand) run(cmd *cobra.Command, names []string) error {
	if err := r.validate(cmd); err != nil {
		return err
	}
	if !r.watch.enabled {
		r.output.request(&r.fleet.options)
	}
	ctx := cmd.Context()
	stopServing, err := r.watch.serve(ctx, r.console)
	if err != nil {
		return err
	}
	defer stopServing()
	s, err := r.fleet.open(ctx, names)
	if err != nil {
		return err
	}
	defer s.Close()

	// Nobody has reviewed what a cluster's records want, so --from always asks.
	files, records := s.uses()
	ask := !r.yes && (records || !r.givenOneCluster(s, names))
	switch {
	case r.dryRun != dryRunNone:
		return r.rehearse(ctx, s)
	case r.watch.enabled:
		return r.keepRepairing(ctx, s, ask)
	case ask:
		return r.askAndRepair(ctx, s, "Repair %s?")
	case !r.yes && !files && r.console.canAsk():
		return r.askIfCritical(ctx, s)
	default:
		return r.repair(ctx, s, nil)
	}
}

// givenOneCluster reports whether the command line itself says where to act.
// A selector that happens to match one cluster does not.
func (r *reconcileCommand) givenOneCluster(s *session, names []string) bool {
	if f := r.fleet; f.options.Selector != "" || f.options.All || f.allContexts || slices.ContainsFunc(f.contexts, glob.Is) || len(s.Clusters()) != 1 {
		return false
	}
	files, _ := s.uses()
	return len(names) > 0 || files
}

func (r *reconcileCommand) rehearse(ctx context.Context, s *session) (err error) {
	var outcome *report.Report
	label := "dry run"
	if r.dryRun == dryRunServer {
		label = "server dry run"
		outcome, err = r.send(ctx, s, "Trying repairs", reconcilers.RepairOptions{DryRun: true})
	} else {
		outcome, err = check(ctx, s, r.console)
	}
	if err != nil {
		return err
	}
	text := r.output.text(s)
	text.Plan, text.DryRun = true, label
	if err := errors.Join(ctx.Err(), r.output.report(ctx, outcome, text)); err != nil {
		return err
	}
	return dryRunOutcome(outcome)
}

// askAndRepair puts the number of clusters into the question.
func (r *reconcileCommand) askAndRepair(ctx context.Context, s *session, question string) error {
	shown, err := check(ctx, s, r.console)
	if err != nil {
		return err
	}
	plan := printers.PlanOf(shown)
	if waits := r.wait.limit > 0 || r.wait.rollback; plan.Clusters == 0 && waits {
		// There is nothing to write, but a workload may still be down.
		return r.repair(ctx, s, shown)
	} else if plan.Clusters == 0 {
		return r.finish(ctx, s, shown)
	}
	if err := r.confirm(ctx, s, shown, fmt.Sprintf(question, printers.Count(plan.Clusters, "cluster"))); err != nil {
		return err
	}
	return r.repair(ctx, s, shown)
}

// askIfCritical lets a person read, before the repair, that a certificate about
// to be delivered is broken. A script that names one cluster is never asked.
func (r *reconcileCommand) askIfCritical(ctx context.Context, s *session) error {
	shown, err := check(ctx, s, r.console)
	if err != nil {
		return err
	}
	if printers.PlanOf(shown).Clusters == 0 || !hasWarning(shown, report.LevelError) {
		return r.repair(ctx, s, nil)
	}
	if err := r.confirm(ctx, s, shown, "Repair in spite of these warnings?"); err != nil {
		return err
	}
	return r.repair(ctx, s, shown)
}

// confirm shows a plan beside the question, and returns nil only for a yes.
func (r *reconcileCommand) confirm(ctx context.Context, s *session, shown *report.Report, question string) error {
	text := r.output.text(s)
	text.Plan, text.Color = true, cliprinters.AllowsColorOutput(r.console.ErrOut)
	if err := text.Print(r.console.ErrOut, shown); err != nil {
		return err
	}
	if !r.console.canAsk() || slices.Contains(r.fleet.manifests.Files, "-") {
		advice := "Give --yes, or name one cluster"
		if _, records := s.uses(); records || s.options.Undo != nil {
			advice = "Give --yes"
		}
		return errors.New("nothing was changed: there is no terminal to confirm on. " + advice)
	}
	yes, err := r.console.confirm(ctx, question)
	if err == nil && !yes {
		r.console.notef("Nothing was changed.")
		return exitDrift
	}
	return err
}

func (r *reconcileCommand) repair(ctx context.Context, s *session, shown *report.Report) error {
	outcome, err := r.send(ctx, s, "Repairing", reconcilers.RepairOptions{Shown: shown})
	if err != nil {
		return err
	}
	return r.finish(ctx, s, outcome)
}

func (r *reconcileCommand) send(ctx context.Context, s *session, activity string, options reconcilers.RepairOptions) (*report.Report, error) {
	defer outliveReaders()()
	progress := r.console.progress(activity)
	defer progress.Stop()
	options.Batch, options.Progress = r.batch, progress.Update
	options.Wait, options.Rollback, options.Waiting = r.wait.limit, r.wait.rollback, progress.Note
	outcome := s.Repair(ctx, options)
	return outcome, s.unmatched(outcome)
}

// finish prints the report of an interrupted repair too: it says what was written.
func (r *reconcileCommand) finish(ctx context.Context, s *session, outcome *report.Report) error {
	if err := errors.Join(r.output.report(ctx, outcome, r.output.text(s)), ctx.Err()); err != nil {
		return err
	}
	if outcome.RepairID != "" && r.output.forPeople() && canDraw(r.console.Out) && !r.wait.rollback {
		r.console.notef("To take %s back: %s undo %s", reversiblePart(outcome), displayName, outcome.RepairID)
	}
	if s.options.Undo != nil {
		// A paused cluster that was passed over is not as it was.
		return diffOutcome(outcome, []string{failOnDrift, failOnSkipped})
	}
	return repairOutcome(outcome)
}

func (r *reconcileCommand) keepRepairing(ctx context.Context, s *session, ask bool) error {
	defer outliveReaders()()
	if ask {
		shown, err := check(ctx, s, r.console)
		if err != nil {
			return err
		}
		if err := r.confirm(ctx, s, shown, fmt.Sprintf("Keep repairing %s, without asking again?", s.where())); err != nil {
			return err
		}
	}
	if r.noTUI || r.output.format != formatDefault || !canDraw(r.console.Out) || !r.console.canAsk() {
		return r.watch.run(ctx, s, r.output, watchRepairs)
	}
	return r.watch.run(ctx, s, r.output, watchRepairsOnScreen)
}
