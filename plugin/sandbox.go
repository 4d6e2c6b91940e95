package plugin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox"
)

const sandboxWelcome = `
The sandbox is ready, and some of its clusters have drifted. Try:

  kubectl usercluster diff        # what has drifted, and who changed it
  kubectl usercluster inspect     # the same, live on a full screen
  kubectl usercluster reconcile   # repair it
  kubectl usercluster undo        # take the repair back

  kubectl usercluster diff --from all --hand-made   # the drift of Helm, Flux, Argo CD and sets, and what nobody deployed

The current context is the management cluster; "kubectl config get-contexts"
lists the others. Exit this shell to remove the sandbox.
`

type sandboxCommand struct {
	console console
	options sandbox.Options
}

func backendChoices() []string {
	return []string{string(envtest.BackendEnvtest), string(envtest.BackendKind)}
}

func newSandboxCommand(c console) *cobra.Command {
	s := &sandboxCommand{console: c}
	cmd := &cobra.Command{
		Use:   "sandbox [-- COMMAND...]",
		Short: "Try the plugin on a local fleet that has drift in it",
		Long: `Try the plugin on a local fleet that has drift in it.

Starts real API servers, installs sample clusters of KKP, Hive and Cluster API
and an application each of Helm, Flux and Argo CD, breaks a few things, and runs
COMMAND or a shell with KUBECONFIG set. Your own kubeconfig and journal are not
touched. The servers' binaries are fetched on first use.

When COMMAND ends the fleet is removed, and the exit code is COMMAND's.`,
		Example: `
			# Open a shell in the sandbox
			kubectl usercluster sandbox

			# Go straight to the inspector
			kubectl usercluster sandbox -- kubectl usercluster inspect

			# Start fewer servers, on an older Kubernetes
			kubectl usercluster sandbox --systems hive --kubernetes-version 1.30`,
		RunE: s.run,
	}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&s.options.Systems, "systems", sandbox.Systems(), "Install only these `SYSTEMS`; each user cluster is one more API server")
		flags.StringVar((*string)(&s.options.Backend), "backend", "", "Run the clusters on `BACKEND`: envtest (local processes, the default) or kind (containers)")
		flags.StringVar(&s.options.KubernetesVersion, "kubernetes-version", "", "Run Kubernetes `VERSION`, such as 1.34 or 1.34.3")
	})
	// The flags after COMMAND are its own.
	cmd.Flags().SetInterspersed(false)
	completeFlagWith(cmd, "systems", sandbox.Systems()...)
	completeFlagWith(cmd, "backend", backendChoices()...)
	return cmd
}

func (s *sandboxCommand) validate() error {
	if len(s.options.Systems) == 0 {
		return usageErrorf("--systems is empty: want any of %s", strings.Join(sandbox.Systems(), ", "))
	}
	if s.options.Backend != "" {
		if err := checkChoice("backend", backendChoices(), string(s.options.Backend)); err != nil {
			return err
		}
	}
	return checkChoice("systems", sandbox.Systems(), s.options.Systems...)
}

func (s *sandboxCommand) run(cmd *cobra.Command, command []string) error {
	if err := s.validate(); err != nil {
		return err
	}
	s.options.Progress = s.console.ErrOut
	box, err := sandbox.Start(cmd.Context(), s.options)
	if err != nil {
		return err
	}
	if len(command) == 0 {
		command = []string{sandbox.Shell()}
		s.console.notef("%s", sandboxWelcome)
	}
	code, err := box.Run(cmd.Context(), command, s.console.IOStreams)
	if stopErr := box.Stop(); stopErr != nil {
		err = errors.Join(err, fmt.Errorf("removing the sandbox: %w", stopErr))
	}
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}
