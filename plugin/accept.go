package plugin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

type acceptCommand struct {
	console console
	pick    *pickFlags
	terms   reconcilers.Terms
}

func newAcceptCommand(kube *connection, c console) *cobra.Command {
	a := &acceptCommand{console: c}
	cmd := &cobra.Command{
		Use:   "accept KIND/NAME... --for DURATION --reason TEXT --config FILE",
		Short: "Let drifted values stay for some time",
		Long: `Let drifted values stay for some time, by adding entries to the config file.

An accepted value is shown and counted, but is not repaired and is no failure.
Another value, or the date, makes it drift again. The entries are for the
clusters that have the drift now. A secret value is not written to the file.

An object may also be given as KIND/NAMESPACE/NAME. The file is created if it
does not exist. Accepting a field again renews its entry.`,
		Example: `
			# Leave a workload scaled up for a week
			kubectl usercluster accept deployment/web --field .spec.replicas --for 7d --reason INC-4411 --config fleet.yaml

			# Accept all that has drifted in an object of a Helm release, on one context
			kubectl usercluster accept configmap/web --from helm --context prod --for 12h --reason debugging --config fleet.yaml`,
		RunE: a.run,
	}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.Var((*longDuration)(&a.terms.For), "for", "Accept for `DURATION`, such as 12h or 7d; days last to the end of the last one, in UTC")
		flags.StringVar(&a.terms.Reason, "reason", "", "Why, as `TEXT` that reports show")
	})
	a.pick = newPickFlags(cmd, kube, c)
	a.pick.fleet.options.OrAll = true
	return cmd
}

func (a *acceptCommand) run(cmd *cobra.Command, objects []string) error {
	options := &a.pick.fleet.options
	switch a.terms.Config = options.Config; {
	case a.terms.For < time.Second:
		return usageErrorf("accept needs --for, such as --for 7d")
	case strings.TrimSpace(a.terms.Reason) == "":
		return usageErrorf("accept needs --reason")
	case a.terms.Config == "":
		return usageErrorf("accept needs --config, the file to add to")
	}
	_, err := os.Stat(a.terms.Config)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		options.Config = ""
	}
	s, pick, err := a.pick.open(cmd.Context(), objects)
	if err != nil {
		return err
	}
	defer s.Close()
	lines, err := s.Accept(cmd.Context(), pick, a.terms)
	if err != nil {
		return err
	}
	if isNew {
		a.console.notef("Created %s. Give it to diff and reconcile with --config, or they will not know of it.", a.terms.Config)
	}
	_, err = fmt.Fprintln(a.console.Out, printers.EscapeText(strings.Join(lines, ".\n")+"."))
	return err
}
