package plugin

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An undoCommand is a reconcile whose source is the journal.
type undoCommand struct {
	reconcileCommand
	picker repairPicker
}

func newUndoCommand(kube *connection, c console) *cobra.Command {
	u := &undoCommand{reconcileCommand: reconcileCommand{console: c, fleet: &fleetFlags{connection: kube, console: c}}}
	cmd := &cobra.Command{
		Use:   "undo [ID] [CLUSTER...]",
		Short: "Take a repair back",
		Long: `Take a repair back: the one with an ID from history, or else the last. It shows
its plan and asks; with no terminal it needs --yes.

It restores the fields that the repair changed, puts back what it pruned and,
with --prune, deletes what it created. An object whose repaired fields have
changed since is left, and named. So is a deleted object with secret values,
unless the repair ran with --journal-secrets. It acts through the contexts that
the repair went through; with an ID, --context names another way.

An undo is recorded as a repair, so a second undo takes back the first.

The exit code is 0 if all is as it was, 1 if something is left, and 2 if
anything failed.`,
		Example: `
			# Take back the last repair
			kubectl usercluster undo

			# Show what taking back an earlier one would do
			kubectl usercluster undo 20261229-031502-7f3a --dry-run

			# Take back only what was last done to one Deployment of one cluster
			kubectl usercluster undo shop --object deployment/coredns`,
		RunE: u.run,
	}
	u.addRepairFlags(cmd)
	u.output.ofUndo = true
	u.picker = repairPicker{connection: kube, journal: u.journal}
	u.picker.declare(cmd)
	o := &u.fleet.options
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.BoolVar(&o.Prune, "prune", false, "Delete the objects that the repair created")
		flags.BoolVar(&o.Recreate, "recreate", false, "Delete an object and create it again to restore an immutable field")
		flags.BoolVar(&o.IncludePaused, "include-paused", false, "Do not skip paused clusters")
		flags.BoolVar(&o.ShowSecrets, "show-secrets", false, "Show secret values in place of ***")
	})
	u.fleet.addLimitFlags(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return u.fleet.validate(cmd, nil) }
	return cmd
}

func (u *undoCommand) run(cmd *cobra.Command, args []string) error {
	if err := u.validateRepair(cmd); err != nil {
		return err
	}
	past, err := u.find(cmd, args)
	if err != nil {
		return err
	}
	if err := u.reach(past.Contexts()); err != nil {
		return err
	}
	u.fleet.options.Undo = past
	u.output.request(&u.fleet.options)
	repair := past.Summary()
	u.console.notef("Taking back repair %s: %s", repair.ID, printers.RepairGist(repair, time.Now()))

	ctx := cmd.Context()
	s, err := u.fleet.open(ctx, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	switch {
	case u.dryRun != dryRunNone:
		return u.rehearse(ctx, s)
	case u.yes:
		return u.repair(ctx, s, nil)
	default:
		return u.askAndRepair(ctx, s, "Undo the repair of %s?")
	}
}

func (u *undoCommand) find(cmd *cobra.Command, args []string) (*reconcilers.PastRepair, error) {
	id, query, err := u.picker.parse(cmd, args)
	if err != nil {
		return nil, err
	}
	journal, err := u.journal.openToRead(cmd)
	if err != nil {
		return nil, err
	}
	u.fleet.options.Journal = journal
	if id != "" && query.Contexts != nil {
		// Where the repair went through one context, --context names another way to the same cluster.
		anyContext := query
		anyContext.Contexts, anyContext.AnyAddress = nil, true
		if past, err := journal.Find(id, anyContext); err != nil || len(past.Contexts()) == 1 {
			return past, err
		}
	}
	past, err := journal.Find(id, query)
	if err != nil {
		return nil, fmt.Errorf("%w\n'%s history' lists the repairs and their IDs", err, displayName)
	}
	return past, nil
}

// reach chooses the contexts that the repair went through, unless the command line names another.
func (u *undoCommand) reach(contexts []string) error {
	k := u.fleet.connection
	if len(contexts) > 1 {
		u.fleet.contexts = contexts
		return nil
	}
	if slices.ContainsFunc([]string{*k.Context, *k.ClusterName, *k.APIServer}, func(flag string) bool { return flag != "" }) {
		return nil
	}
	kubeconfig, err := k.ToRawKubeConfigLoader().RawConfig()
	// A context that is gone may have been renamed. The current one is refused if it leads to another cluster.
	if err == nil && contexts[0] != kubeconfig.CurrentContext && kubeconfig.Contexts[contexts[0]] != nil {
		u.fleet.contexts = contexts
	}
	return err
}

// reversiblePart names what an undo would take back of a repair.
func reversiblePart(repair *report.Report) string {
	for i := range repair.Clusters {
		if slices.ContainsFunc(repair.Clusters[i].Objects, func(o report.Object) bool { return o.Irreversible != "" }) {
			return "the rest"
		}
	}
	return "this"
}
