package plugin

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/endpoints"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type watchMode int

const (
	watchReports watchMode = iota
	watchRepairs
	watchRepairsOnScreen
)

// watchFlags are --watch and what goes with it.
type watchFlags struct {
	enabled        bool
	metricsAddress string
	healthAddress  string
	sharding       reconcilers.Sharding
	served         *endpoints.Endpoints
}

func newWatchFlags(cmd *cobra.Command, usage string) *watchFlags {
	w := &watchFlags{}
	addFlags(cmd, sectionWatch, func(flags *pflag.FlagSet) {
		flags.BoolVarP(&w.enabled, "watch", "w", false, usage)
		flags.StringVar(&w.metricsAddress, "metrics-address", "", "Serve Prometheus metrics at /metrics on `HOST:PORT`")
		flags.StringVar(&w.healthAddress, "health-address", "", "Serve /healthz and /readyz on `HOST:PORT`; ready means that a first pass has finished")
	})
	addFlags(cmd, sectionReplicas, func(flags *pflag.FlagSet) {
		flags.IntVar(&w.sharding.Shards, "shards", 0, "Share the clusters with other replicas through `N` Leases; all must run the same command")
		flags.StringVar(&w.sharding.Namespace, "lease-namespace", "", "`NAMESPACE` of the Leases; that of the context or pod if not given")
		flags.StringVar(&w.sharding.Name, "lease-name", reconcilers.DefaultLeaseName, "Name the Leases `NAME`-0, NAME-1 and so on")
		flags.DurationVar(&w.sharding.LeaseDuration, "lease-duration", reconcilers.DefaultLeaseDuration, "Take over from a replica that has been silent for `DURATION`")
		flags.StringVar(&w.sharding.Identity, "identity", "", "This replica's `NAME` in the Leases, which must be unique; made up if not given")
	})
	return w
}

// validate also refuses the command's flags that make no sense under --watch.
func (w *watchFlags) validate(cmd *cobra.Command, out *output, onePassFlags ...string) error {
	if name, ok := given(cmd, "metrics-address", "health-address", "shards"); ok && !w.enabled {
		return usageErrorf("--%s needs --watch", name)
	}
	if name, ok := given(cmd, "lease-namespace", "lease-name", "lease-duration", "identity"); ok && w.sharding.Shards == 0 {
		return usageErrorf("--%s needs --watch and --shards", name)
	}
	if w.sharding.Shards < 0 || w.sharding.LeaseDuration < 0 {
		return usageErrorf("--shards and --lease-duration must not be negative")
	}
	if name, ok := given(cmd, append(onePassFlags, "report")...); ok && w.enabled {
		return usageErrorf("--%s cannot be used with --watch", name)
	}
	if w.enabled && !out.forPeople() && out.format != formatJSON {
		return usageErrorf("-o %s cannot be used with --watch: want wide or json", out.format)
	}
	return nil
}

// serve comes before discovery, which may take longer than a liveness probe waits.
func (w *watchFlags) serve(ctx context.Context, c console) (stop func(), err error) {
	if w.served, err = endpoints.Serve(ctx, w.metricsAddress, w.healthAddress); err != nil {
		return nil, err
	}
	if len(w.served.URLs) > 0 {
		c.notef("Serving %s", strings.Join(w.served.URLs, ", "))
	}
	return w.served.Close, nil
}

// run watches until ctx ends.
func (w *watchFlags) run(ctx context.Context, s *session, out *output, mode watchMode) error {
	options := reconcilers.WatchOptions{Repair: mode != watchReports, Metrics: w.served.Metrics, Ready: w.served.SetReady}
	if w.sharding.Shards > 0 {
		options.Sharding = &w.sharding
	}
	if mode == watchRepairsOnScreen {
		return runInspector(ctx, s, out.console, options, false)
	}
	return printEvents(ctx, s, out, options)
}

func printEvents(ctx context.Context, s *session, out *output, options reconcilers.WatchOptions) error {
	if options.Repair {
		out.console.notef("Watching and repairing %s.", s.where())
	} else {
		out.console.notef("Watching %s.", s.where())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	printer := printers.Events{JSON: out.format == formatJSON, Wide: out.format == formatWide, Color: out.console.color()}
	var printErr error
	err := s.Watch(ctx, options, func(update report.Update) {
		// Repairs must not go on with nobody told of them.
		if err := printer.Print(out.console.Out, update); err != nil {
			printErr = err
			stop()
		}
	})
	return errors.Join(err, printErr)
}
