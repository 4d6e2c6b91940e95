package plugin

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type diffCommand struct {
	console console
	fleet   *fleetFlags
	output  *output
	watch   *watchFlags
	failOn  []string
	known   baselineFlag
	against againstFlags
}

func failOnChoices() []string {
	return []string{failOnDrift, failOnNew, failOnWarning, failOnCritical, failOnSkipped, failOnNone}
}

func newDiffCommand(kube *connection, c console) *cobra.Command {
	d := &diffCommand{console: c}
	cmd := &cobra.Command{
		Use:   "diff [CLUSTER...]",
		Short: "Show what has drifted, and who changed it",
		Long: `Show what has drifted, and who changed it. Nothing is changed.

Without a source, it checks the clusters that the context manages. If there are
none, it checks the context itself, as --from all --hand-made does. A CLUSTER is
an ID, or a display name that is unique.

Under each object are the fields that the cluster has gained (+), has lost (-)
or has changed (~), with the live value, who wrote it, and the desired value.
Secret values are masked. -o diff shows what a repair would do instead, as
kubectl diff does, and honours KUBECTL_EXTERNAL_DIFF.

The exit code is 0 if all is in sync, 1 if there is drift, and 2 if anything
could not be checked.`,
		Example: `
			# Check the current context, or every cluster that it manages
			kubectl usercluster diff

			# Check one Helm release, or your own manifests
			kubectl usercluster diff --from helm/storefront
			kubectl usercluster diff -R -f manifests/

			# Check every production context: what was deployed, edited, and made by hand
			kubectl usercluster diff --contexts 'prod-*' --from all --hand-made

			# See what has changed since a snapshot, or in the last two hours
			kubectl usercluster diff --since prod.json.gz
			kubectl usercluster diff --since 2h

			# Preview a pull request, apart from older drift
			kubectl usercluster diff -k overlays/prod --base origin/main

			# Every night, fail only on what last night's report did not have
			kubectl usercluster diff --baseline drift.json --fail-on new --report json=drift.json

			# Write a page to hand to somebody else
			kubectl usercluster diff -o html > drift.html

			# Print drift as it happens
			kubectl usercluster diff --watch`,
		RunE: d.run,
	}
	d.output = newReportOutput(cmd, c)
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&d.failOn, "fail-on", []string{failOnDrift}, "Exit with 1 on these `CONDITIONS`: "+oneOf(failOnChoices()))
	})
	completeFlagWith(cmd, "fail-on", failOnChoices()...)
	d.known.declare(cmd)
	d.fleet = newFleetFlags(cmd, kube, c)
	d.fleet.addDriftFlags(cmd)
	d.fleet.options.OrAll = true
	d.against.declare(cmd)
	d.watch = newWatchFlags(cmd, "Keep running, and print a line for each event (JSON with -o json)")
	return cmd
}

func (d *diffCommand) run(cmd *cobra.Command, names []string) error {
	if err := checkChoice("fail-on", failOnChoices(), d.failOn...); err != nil {
		return err
	}
	if err := d.output.parse(); err != nil {
		return err
	}
	if err := d.watch.validate(cmd, d.output, "fail-on", "baseline"); err != nil {
		return err
	}
	if err := d.against.parse(cmd, d.fleet); err != nil {
		return err
	}
	if err := d.known.load(cmd, d.failOn); err != nil {
		return err
	}
	if !d.watch.enabled {
		d.output.request(&d.fleet.options)
		d.fleet.options.ReadAhead = d.against.since == nil && d.against.base == ""
	}
	ctx := cmd.Context()
	stopServing, err := d.watch.serve(ctx, d.console)
	if err != nil {
		return err
	}
	defer stopServing()
	s, err := d.fleet.open(ctx, names)
	if err != nil {
		return err
	}
	defer s.Close()
	if d.watch.enabled {
		return d.watch.run(ctx, s, d.output, watchReports)
	}

	r, err := d.against.check(ctx, s, d.console)
	if err != nil {
		return err
	}
	d.known.mark(r, s)
	text := d.output.text(s)
	text.FailingLevels, text.FailsOnSkips = failingLevels(d.failOn), slices.Contains(d.failOn, failOnSkipped)
	if err := d.output.report(ctx, r, text); err != nil {
		return err
	}
	if d.output.forPeople() && canDraw(d.console.Out) && r.Base == "" && printers.PlanOf(r).Clusters > 0 {
		d.console.notef("In place of diff, use reconcile to repair this, or inspect to look closer.")
	}
	return diffOutcome(r, d.failOn)
}

// check gives no report if it is interrupted, since that would be all errors.
func check(ctx context.Context, s *session, c console) (*report.Report, error) {
	progress := c.progress("Checking")
	defer progress.Stop()
	r := s.Check(ctx, progress.Update)
	return r, cmp.Or(ctx.Err(), s.unmatched(r))
}
