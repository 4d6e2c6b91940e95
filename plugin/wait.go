package plugin

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// waitFlags are --wait and --rollback.
type waitFlags struct {
	limit    time.Duration
	rollback bool
}

func (w *waitFlags) declare(flags *pflag.FlagSet) {
	flags.DurationVar(&w.limit, "wait", 0, "Wait until what was written, and each selected workload, is healthy, for "+reconcilers.DefaultWait.String()+" or for `DURATION`; write it as --wait=2m")
	flags.Lookup("wait").NoOptDefVal = reconcilers.DefaultWait.String()
	flags.BoolVar(&w.rollback, "rollback", false, "Wait, and undo a repair that leaves its cluster unhealthy")
}

func (w *waitFlags) validate(cmd *cobra.Command, journal *journalFlags) error {
	if cmd.Flags().Changed("wait") {
		if w.limit <= 0 {
			return usageErrorf("--wait must be above zero")
		}
		for _, argument := range cmd.Flags().Args() {
			if limit, err := time.ParseDuration(argument); err == nil && limit > 0 && w.limit == reconcilers.DefaultWait {
				return usageErrorf("%s would be taken for a cluster; write --wait=%[1]s", argument)
			}
		}
	}
	if w.rollback && journal.isOff() {
		return usageErrorf("--rollback needs the journal, so that a run which is killed while it waits can still be undone")
	}
	return nil
}
