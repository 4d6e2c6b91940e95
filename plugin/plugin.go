// Package plugin is the command line of kubectl usercluster.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
)

const (
	binaryName  = "kubectl-usercluster"
	displayName = "kubectl usercluster"
)

// Run runs the command that args name, and returns its exit code. SIGINT,
// SIGTERM and SIGHUP end the command in good order.
func Run(args []string, streams genericiooptions.IOStreams) int {
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
	defer stop()
	// One Ctrl-C can arrive twice, from the terminal and from a parent. A later
	// one is meant to kill.
	context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })

	root := newRootCommand(streams)
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)

	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	case errors.As(err, new(usageError)):
		err = fmt.Errorf("%w\nSee '%s --help' for usage", err, cmd.CommandPath())
	}
	fmt.Fprintln(streams.ErrOut, "error:", printers.EscapeText(err.Error()))
	return int(exitFailure)
}

func newRootCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   binaryName,
		Short: "Find and repair drift in a fleet of clusters",
		Long: `Find and repair drift in a fleet of clusters.

It compares clusters with their own Helm releases and what kubectl applied, with
your manifests, or with what KKP, Hive and Cluster API want. It shows which
fields have drifted and who changed them, and repairs them. For a fleet, give
it the kubeconfig of the cluster that manages the others.`,
		Example: `
			# See what has changed in the current cluster since it was deployed; this only reads
			kubectl usercluster diff --from all

			# Try it on a local fleet that has drift in it
			kubectl usercluster sandbox

			# Check every cluster that the current context manages
			kubectl usercluster diff

			# Check your own manifests against the current context
			kubectl usercluster diff -f manifests/`,
		Annotations:                map[string]string{cobra.CommandDisplayNameAnnotation: displayName},
		Version:                    currentVersion(),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		CompletionOptions:          cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	root.SetHelpFunc(printHelp)
	root.SetHelpCommand(newHelpCommand())
	// Declared here so that -v stays kubectl's verbosity.
	root.Flags().Bool("version", false, "Print the version")

	c := console{streams}
	kube := newConnection(root.PersistentFlags(), c)
	root.AddCommand(
		newClustersCommand(kube, c),
		newDiffCommand(kube, c),
		newReconcileCommand(kube, c),
		newKeepCommand(kube, c),
		newAcceptCommand(kube, c),
		newHistoryCommand(kube, c),
		newUndoCommand(kube, c),
		newInspectCommand(kube, c),
		newSnapshotCommand(kube, c),
		newCompareCommand(kube, c),
		newRenderCommand(kube, c),
		newSandboxCommand(c),
		newCompletionCommand(c),
		newOptionsCommand(),
		newVersionCommand(c),
	)
	completeFlag(root, "context", kube.completeContexts)
	return root
}
