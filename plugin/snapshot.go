package plugin

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
)

func newSnapshotCommand(kube *connection, c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot [CLUSTER...] --to FILE",
		Short: "Save a cluster's objects, without secret values",
		Long: `Save a cluster's objects, for diff --since and for compare.

The file holds no secret value and no digest of one, and only you may read it.
What controllers churn is left out: Pods, Events, Leases and every status.
Without names, --all or -l, it saves the context itself.

The exit code is 2 if anything could not be read. The rest is still saved, and
what is lacking counts as unchecked, and never as deleted.`,
		Example: `
			# Save the current cluster, and see tomorrow what has changed
			kubectl usercluster snapshot --to prod.json.gz
			kubectl usercluster diff --since prod.json.gz

			# Save one namespace of every context
			kubectl usercluster snapshot --all-contexts -n shop --to shop.json.gz`,
	}
	var path string
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringVar(&path, "to", "", "Write the snapshot to `FILE`, which is replaced whole or not at all")
	})
	fleet := newFleetFlags(cmd, kube, c)
	fleet.addWholeClusterFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if path == "" {
			return usageErrorf("snapshot needs --to FILE")
		}
		s, err := fleet.open(cmd.Context(), names)
		if err != nil {
			return err
		}
		defer s.Close()
		progress := c.progress("Reading")
		saved, r, err := s.Snapshot(cmd.Context(), path, progress.Update)
		progress.Stop()
		if r != nil {
			err = errors.Join(err, printers.Problems(c.ErrOut, r))
		}
		if err != nil {
			return err
		}
		where := s.where()
		if saved.Clusters < len(r.Clusters) {
			where = fmt.Sprint(saved.Clusters, " of ", where)
		}
		fmt.Fprintf(c.Out, "Saved %s of %s in %s.\n", printers.Count(saved.Objects, "object"), where, printers.Escape(path))
		return diffOutcome(r, nil)
	}
	return cmd
}

// addWholeClusterFlags declares the flags of the commands that read every kind, and need no source.
func (f *fleetFlags) addWholeClusterFlags(cmd *cobra.Command) {
	o := &f.options
	o.WholeClusters = true
	cmd.Flags().Lookup("all").Usage = "Take every cluster found, in place of the context itself"
	addFlags(cmd, sectionClusters, func(flags *pflag.FlagSet) {
		flags.BoolVar(&o.IncludePaused, "include-paused", false, "Do not skip paused clusters")
	})
	addFlags(cmd, sectionObjects, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&o.Objects, "object", nil, "Take only objects that match `KIND[/NAME]`, where a Helm release is a Release; may be repeated")
		flags.StringVar(&o.Config, "config", "", "Read the names of contexts and, for a comparison, ignore rules from `FILE`; the default is $"+configVariable)
	})
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json")
}
