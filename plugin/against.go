package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// againstFlags are --since and --base, which compare with something other than the desired state.
type againstFlags struct {
	sinceText, base string
	// since is nil unless the flag is given.
	since *report.Since
}

func (a *againstFlags) declareSince(cmd *cobra.Command, usage string) {
	addFlags(cmd, sectionObjects, func(flags *pflag.FlagSet) { flags.StringVar(&a.sinceText, "since", "", usage) })
}

func (a *againstFlags) declare(cmd *cobra.Command) {
	a.declareSince(cmd, "List what has changed since a snapshot `FILE`, or within a duration such as 2h or 1d, in place of drift")
	addFlags(cmd, sectionObjects, func(flags *pflag.FlagSet) {
		flags.StringVar(&a.base, "base", "", "Show what the manifests change against `BASE`, apart from older drift: a path, a Git revision, or helm/NAME")
	})
}

// parseSince takes a text for a duration only if no file has that name.
func (a *againstFlags) parseSince(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("since") {
		return nil
	}
	var age longDuration
	_, noFile := os.Stat(a.sinceText)
	switch isDuration := age.Set(a.sinceText) == nil; {
	case isDuration && noFile == nil:
		return usageErrorf("--since %s is both a duration and a file; write ./%[1]s for the file", a.sinceText)
	case isDuration && age <= 0:
		return usageErrorf("--since %s: a duration must be above zero", a.sinceText)
	case isDuration:
		a.since = &report.Since{Time: time.Now().Add(-time.Duration(age))}
	case errors.Is(noFile, os.ErrNotExist):
		return usageErrorf("--since %q is neither a snapshot file nor a duration such as 2h or 1d", a.sinceText)
	default:
		a.since = &report.Since{Snapshot: a.sinceText}
	}
	return nil
}

// parse refuses the flags that would have no effect, so that none passes for a check that was made.
func (a *againstFlags) parse(cmd *cobra.Command, fleet *fleetFlags) error {
	if err := a.parseSince(cmd); err != nil {
		return err
	}
	if a.since != nil {
		fleet.options.WholeClusters = true
		unfit := []string{"base", "watch", "baseline", "filename", "kustomize", "from", "only", "applyset", "hand-made", "strict", "prune", "recreate", "show-secrets"}
		if name, ok := given(cmd, unfit...); ok {
			return usageErrorf("--%s cannot be used with --since", name)
		}
	}
	// A chart may put some of its objects into other namespaces than its release's.
	fleet.namespaceIsDefault = strings.HasPrefix(a.base, "helm/") && fleet.manifests.DefaultNamespace == ""
	switch name, unfit := given(cmd, "watch", "baseline", "from", "hand-made"); {
	case !cmd.Flags().Changed("base"):
		return nil
	case a.base == "":
		return usageErrorf("--base is empty")
	case !fleet.usesManifests():
		return usageErrorf("--base needs -f or -k")
	case unfit:
		return usageErrorf("--%s cannot be used with --base", name)
	}
	return nil
}

// check makes the report that the flags ask for.
func (a *againstFlags) check(ctx context.Context, s *session, c console) (r *report.Report, err error) {
	if a.since == nil && a.base == "" {
		return check(ctx, s, c)
	}
	progress := c.progress("Checking")
	defer progress.Stop()
	if a.since != nil {
		r, err = s.Since(ctx, *a.since, progress.Update)
	} else {
		r, err = s.Preview(ctx, a.base, progress.Update)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if a.since != nil && len(s.options.Objects) > 0 && r.Summary.Objects+r.Summary.Errors+r.Summary.Skipped == 0 {
		return nil, fmt.Errorf("--object matches nothing in %s, now or then; what controllers churn, such as Pods, is left out", s.where())
	}
	if a.since == nil && !slices.ContainsFunc(r.Clusters, func(c report.Cluster) bool { return c.OlderDrift != nil }) {
		err = s.unmatched(r)
	}
	return r, err
}

// events lists the changes for the inspector; there are none without --since.
func (a *againstFlags) events(ctx context.Context, s *session, c console) ([]report.Event, error) {
	if a.since == nil {
		return nil, nil
	}
	r, err := a.check(ctx, s, c)
	if err != nil {
		return nil, err
	}
	if r.Summary.Objects == 0 && r.Summary.Errors > 0 {
		// This is how a snapshot of another cluster is refused.
		return nil, cmp.Or(printers.Problems(c.ErrOut, r), error(exitFailure))
	}
	return printers.PastEvents(r, time.Now()), nil
}

// after sends some events with the first update.
func after(past []report.Event, emit func(report.Update)) func(report.Update) {
	var first sync.Once
	return func(update report.Update) {
		first.Do(func() { update.Events = slices.Concat(past, update.Events) })
		emit(update)
	}
}
