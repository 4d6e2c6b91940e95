package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// pickFlags name the drift that keep or accept is to answer.
type pickFlags struct {
	fleet    *fleetFlags
	fields   []string
	clusters []string
}

func newPickFlags(cmd *cobra.Command, kube *connection, c console) *pickFlags {
	p := &pickFlags{}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&p.fields, "field", nil, "Take only the field `PATH`, as diff prints it; may be repeated")
	})
	addFlags(cmd, sectionClusters, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&p.clusters, "clusters", nil, "Take the clusters with these `NAMES`, as diff takes its arguments")
	})
	p.fleet = newFleetFlags(cmd, kube, c)
	p.fleet.addDriftFlags(cmd)
	p.fleet.options.OrAll = true
	completeFlag(cmd, "clusters", p.fleet.completeClusters)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.PreRunE = func(cmd *cobra.Command, objects []string) error {
		switch {
		case len(objects) == 0:
			return usageErrorf("%s needs an object, as KIND/NAME", cmd.Name())
		case cmd.Flags().Changed("object"):
			return usageErrorf("%s takes its objects as arguments, and not with --object", cmd.Name())
		case cmd.Flags().Changed("clusters") && len(p.clusters) == 0:
			return usageErrorf("--clusters is empty")
		case slices.Contains(p.fields, ""):
			return usageErrorf("--field is empty")
		}
		for _, object := range objects {
			if !strings.Contains(object, "/") {
				return usageErrorf("%q is not KIND/NAME, such as deployment/web; a cluster goes after --clusters", object)
			}
		}
		return p.fleet.validate(cmd, p.clusters)
	}
	return p
}

func (p *pickFlags) open(ctx context.Context, objects []string) (*session, reconcilers.Pick, error) {
	pick := reconcilers.Pick{Objects: objects, Fields: p.fields}
	p.fleet.options.Objects = pick.Filters()
	s, err := p.fleet.open(ctx, p.clusters)
	return s, pick, err
}

type keepCommand struct {
	console console
	pick    *pickFlags
	yes     bool
}

func newKeepCommand(kube *connection, c console) *cobra.Command {
	k := &keepCommand{console: c}
	cmd := &cobra.Command{
		Use:   "keep KIND/NAME...",
		Short: "Change your files to say what is live",
		Long: `Change your files to say what is live. The cluster and Git are not touched.

With -f it edits the lines of the drifted fields, and with -k a patch in that
overlay. It first checks the clusters against the edited files, shows the edit,
and asks. A secret value is never written. For a Helm release it prints a guess
at the values to set, and for a hand-made object a manifest.

An object may also be given as KIND/NAMESPACE/NAME. The exit code is 1 if some
of the drift was left, and 2 if none could be kept.`,
		Example: `
			# Write a hotfix back into the manifests
			kubectl usercluster keep deployment/web -f manifests/

			# Keep one field, in an overlay
			kubectl usercluster keep deployment/web --field .spec.replicas -k overlays/prod

			# See which value of a Helm release would keep an edit
			kubectl usercluster keep deployment/web --from helm

			# Turn an object that was made by hand into a manifest
			kubectl usercluster keep configmap/flags > flags.yaml`,
		RunE: k.run,
	}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.BoolVarP(&k.yes, "yes", "y", false, "Edit the files without asking")
	})
	k.pick = newPickFlags(cmd, kube, c)
	return cmd
}

func (k *keepCommand) run(cmd *cobra.Command, objects []string) error {
	ctx := cmd.Context()
	k.pick.fleet.options.HandMade = true
	s, pick, err := k.pick.open(ctx, objects)
	if err != nil {
		return err
	}
	defer s.Close()
	edit, err := s.PlanKeep(ctx, pick)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(k.console.Out, printers.EscapeText(strings.Join(edit.Advice, "---\n"))); err != nil {
		return err
	}
	if len(edit.Files)+len(edit.Advice) == 0 && len(edit.Left) > 0 {
		return errors.New("nothing can be kept:\n" + strings.Join(edit.Left, "\n"))
	}
	for _, left := range edit.Left {
		k.console.notef("Not kept: %s", left)
	}
	if len(edit.Files) > 0 {
		err = k.write(ctx, edit)
	} else if len(edit.Advice) == 0 {
		k.console.notef("There is no drift to keep in %s.", strings.Join(objects, ", "))
	}
	if err == nil && len(edit.Left) > 0 {
		return exitDrift
	}
	return err
}

func (k *keepCommand) write(ctx context.Context, edit report.Edit) error {
	// A question needs the edit beside it, and advice on standard output must stay YAML.
	out := k.console.Out
	if !k.yes && k.console.canAsk() || len(edit.Advice) > 0 {
		out = k.console.ErrOut
	}
	if _, err := io.WriteString(out, printers.EscapeText(edit.Diff)); err != nil {
		return err
	}
	if !k.yes {
		if !k.console.canAsk() {
			return errors.New("no file was changed: there is no terminal to confirm on. Give --yes")
		}
		yes, err := k.console.confirm(ctx, fmt.Sprintf("Edit %s?", printers.Count(len(edit.Files), "file")))
		if err != nil {
			return err
		} else if !yes {
			k.console.notef("No file was changed.")
			return exitDrift
		}
	}
	if err := edit.Write(); err != nil {
		return err
	}
	k.console.notef("Kept %s in %s.", printers.Count(len(edit.Kept), "field"), strings.Join(edit.Files, ", "))
	return nil
}
