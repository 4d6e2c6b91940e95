package plugin

import (
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type renderCommand struct {
	console console
	fleet   *fleetFlags
	output  *output
	on      string
}

func serverChoices() []string {
	return []string{string(report.ServerUser), string(report.ServerSeed), string(report.ServerManagement)}
}

func newRenderCommand(kube *connection, c console) *cobra.Command {
	r := &renderCommand{console: c}
	cmd := &cobra.Command{
		Use:   "render [CLUSTER...]",
		Short: "Print the desired objects",
		Long: `Print the desired objects, as a YAML stream or a JSON List.

A cluster's objects can live on several API servers; --on picks one. Secret
values are masked unless --show-secrets is given.`,
		Example: `
			# Print what a Helm release deployed, or what a kustomization builds
			kubectl usercluster render --from helm/storefront
			kubectl usercluster render -k overlays/prod

			# Print what is desired inside the clusters that the context manages
			kubectl usercluster render --on user

			# Print the ClusterRoles as a JSON List
			kubectl usercluster render --object ClusterRole -o json`,
		RunE: r.run,
	}
	r.output = newOutput(cmd, c, formatYAML, formatJSON, formatName)
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringVar(&r.on, "on", "", "Print only the objects of this `SERVER`: "+oneOf(serverChoices()))
	})
	completeFlagWith(cmd, "on", serverChoices()...)
	r.fleet = newFleetFlags(cmd, kube, c)
	r.fleet.addObjectFlags(cmd)
	return cmd
}

func (r *renderCommand) run(cmd *cobra.Command, names []string) error {
	if cmd.Flags().Changed("on") {
		if err := checkChoice("on", serverChoices(), r.on); err != nil {
			return err
		}
	}
	if err := r.output.parse(); err != nil {
		return err
	}
	ctx := cmd.Context()
	s, err := r.fleet.open(ctx, names)
	if err != nil {
		return err
	}
	defer s.Close()

	progress := r.console.progress("Rendering")
	objects, outcome := s.Render(ctx)
	progress.Stop()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.unmatched(outcome); err != nil && len(objects) == 0 {
		return err
	}
	if r.on != "" {
		objects = slices.DeleteFunc(objects, func(o reconcilers.Rendered) bool { return string(o.Server) != r.on })
	}
	if err := r.print(objects); err != nil {
		return err
	}
	if len(objects) == 0 {
		r.console.notef("No objects to render for %s.", s.where())
	}
	if err := printers.Problems(r.console.ErrOut, outcome); err != nil {
		return err
	}
	return diffOutcome(outcome, nil)
}

func (r *renderCommand) print(objects []reconcilers.Rendered) error {
	switch r.output.format {
	case formatDefault, formatYAML:
		return printers.ObjectsYAML(r.console.Out, objects)
	case formatName:
		return printers.ObjectNames(r.console.Out, objects)
	default:
		return r.output.document(func(w io.Writer) error { return printers.ObjectsJSON(w, objects) })
	}
}
