package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui"
)

func newInspectCommand(kube *connection, c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [CLUSTER...]",
		Short: "Explore drift live, on a full screen",
		Long: `Explore drift live, on a full screen: from the fleet to the objects, their
fields and who changed them. Press ? for the keys, or : and the name of a view
to go there, as in :objects.

Nothing is written until you ask for it. F lists the fields of an object, to
repair, keep or accept them one by one.`,
		Example: `
			# Inspect the current context, or every cluster that it manages
			kubectl usercluster inspect

			# Inspect your own manifests, with no way to change anything
			kubectl usercluster inspect -f manifests/ --read-only`,
	}
	var readOnly bool
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.BoolVar(&readOnly, "read-only", false, "Take away the keys that repair, undo, keep and accept")
	})
	fleet := newFleetFlags(cmd, kube, c)
	fleet.addDriftFlags(cmd)
	fleet.options.OrAll = true
	var against againstFlags
	against.declareSince(cmd, "Start the Timeline with what has changed since a snapshot `FILE`, or within a duration such as 2h or 1d")
	journal := newJournalFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		if fleet.options.Journal, err = journal.open(cmd); err != nil {
			return err
		}
		if err := against.parseSince(cmd); err != nil {
			return err
		}
		if !canDraw(c.Out) {
			return errors.New("inspect needs a terminal; use '" + displayName + " diff' for a report, or 'diff --watch' for a line per event")
		}
		s, err := fleet.open(cmd.Context(), names)
		if err != nil {
			return err
		}
		defer s.Close()
		if s.past, err = against.events(cmd.Context(), s, c); err != nil {
			return err
		}
		return runInspector(cmd.Context(), s, c, reconcilers.WatchOptions{}, readOnly)
	}
	return cmd
}

func runInspector(ctx context.Context, s *session, c console, options reconcilers.WatchOptions, readOnly bool) error {
	for _, kubeContext := range s.contexts {
		if hasCredentialPlugin(kubeContext) {
			authenticate(ctx, kubeContext.Config)
		}
	}
	silenceLogs()
	s.warnings.muted.Store(true)
	defer s.warnings.unmute()
	_, records := s.uses()
	return tui.Run(ctx, s.Fleet, tui.Options{
		Watch: func(ctx context.Context, emit func(report.Update)) error {
			return s.Watch(ctx, options, after(s.past, emit))
		},
		Repair:   options.Repair,
		Answers:  answersOf(s),
		ReadOnly: readOnly,
		Sources:  records,
		HandMade: s.options.HandMade,
		Title:    strings.Join(s.contextNames(), ", "),
		In:       c.In,
		Out:      c.Out,
	})
}

// answersOf offers accept only where there is a config file to add to.
func answersOf(s *session) tui.Answers {
	pick := func(t tui.Target) reconcilers.Pick { return reconcilers.PickOf(t.Cluster, t.Object, t.Fields) }
	answers := tui.Answers{
		Export: s.Export,
		Inspect: func(ctx context.Context, t tui.Target) (report.Object, error) {
			return s.InspectFields(ctx, t.Cluster, t.Object, t.Fields)
		},
		PlanKeep: func(ctx context.Context, t tui.Target) (report.Edit, error) { return s.PlanKeep(ctx, pick(t)) },
	}
	if s.options.Config != "" {
		answers.Accept = func(ctx context.Context, t tui.Target, duration, reason string) ([]string, error) {
			terms := reconcilers.Terms{Reason: reason, Config: s.options.Config}
			if err := (*longDuration)(&terms.For).Set(duration); err != nil {
				return nil, fmt.Errorf("%q is no time: %w", duration, err)
			}
			return s.Accept(ctx, pick(t), terms)
		}
	}
	return answers
}

// authenticate runs a credential plugin while it can still use the terminal.
// client-go keeps the credential; a failure shows again, on the screen.
func authenticate(ctx context.Context, config *rest.Config) {
	if client, err := discovery.NewDiscoveryClientForConfig(config); err == nil {
		ctx, cancel := context.WithTimeout(ctx, reconcilers.DefaultConnectTimeout)
		defer cancel()
		client.RESTClient().Get().AbsPath("/version").Do(ctx)
	}
}
