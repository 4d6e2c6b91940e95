package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type compareCommand struct {
	console    console
	fleet      *fleetFlags
	output     *output
	failOn     []string
	namespaces []string
}

func newCompareCommand(kube *connection, c console) *cobra.Command {
	m := &compareCommand{console: c}
	cmd := &cobra.Command{
		Use:   "compare [CONTEXT | CLUSTER | FILE]...",
		Short: "Show where clusters, or snapshots of them, differ",
		Long: `Show where clusters, or snapshots of them, differ. Nothing is changed.

Clusters that agree share a column, and the odd one out comes first. What each
cluster has of its own is left out: addresses, UIDs, node ports, times,
certificates, Nodes and every status. Helm releases are compared by chart and
values, and objects with generated names are paired. Secret values are masked.
Snapshots alone need no server.

The exit code is 0 if nothing differs, 1 if something does, and 2 if anything
could not be read, or if only the secret values that a snapshot lacks could tell.`,
		Example: `
			# Why does it work in staging?
			kubectl usercluster compare staging prod -n shop

			# Find the odd one out among many contexts
			kubectl usercluster compare --contexts 'prod-*' --object release

			# Compare two namespaces of one cluster
			kubectl usercluster compare prod prod -n shop --map-namespace shop-canary=shop

			# Compare two snapshots, as a page
			kubectl usercluster compare monday.json.gz tuesday.json.gz -o html > changes.html`,
		RunE: m.run,
	}
	m.output = newReportOutput(cmd, c)
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&m.failOn, "fail-on", []string{failOnDrift}, "Exit with 1 on these `CONDITIONS`: drift for a difference, warning for one that is unknown too, or none")
	})
	m.fleet = newFleetFlags(cmd, kube, c)
	m.fleet.addWholeClusterFlags(cmd)
	addFlags(cmd, sectionObjects, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&m.namespaces, "map-namespace", nil, "Pair two namespaces, as `FROM=TO`; may be repeated")
		flags.StringArrayVar(&m.fleet.options.Ignore, "ignore", nil, "Leave out the field `KIND[/NAME]:PATH`; may be repeated")
	})
	completeFlagWith(cmd, "fail-on", failOnDrift, failOnWarning, failOnNone)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		contexts, _ := kube.completeContexts(cmd, args, typed)
		return contexts, cobra.ShellCompDirectiveDefault
	}
	// Names may stand beside --all here, since they may be files or contexts.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return m.fleet.validate(cmd, nil) }
	return cmd
}

func (m *compareCommand) run(cmd *cobra.Command, args []string) error {
	namespaces, err := parseNamespacePairs(m.namespaces)
	if err = errors.Join(err, checkChoice("fail-on", []string{failOnDrift, failOnWarning, failOnNone}, m.failOn...), m.output.parse()); err != nil {
		return err
	}
	ctx := cmd.Context()
	sides, err := m.open(ctx, args)
	defer func() {
		for _, side := range sides {
			if side.Fleet != nil {
				side.Fleet.Close()
			}
		}
	}()
	if err != nil {
		return err
	}
	options := m.fleet.options
	options.Namespace = *m.fleet.connection.Namespace
	progress := m.console.progress("Comparing")
	result, err := reconcilers.Compare(ctx, sides, options, namespaces)
	progress.Stop()
	if err != nil {
		return err
	}
	if err := m.output.comparison(ctx, result); err != nil {
		return err
	}
	outcome := diffOutcome(&report.Report{Summary: report.Summary{Errors: len(result.Errors), Drifted: result.Summary.Different}, Warnings: result.Warnings}, m.failOn)
	if outcome == nil && result.Summary.Unknown > 0 && slices.Contains(m.failOn, failOnDrift) {
		// Nothing is known to differ, but not everything could be compared.
		return exitFailure
	}
	return outcome
}

func parseNamespacePairs(pairs []string) (map[string]string, error) {
	namespaces, taken := map[string]string{}, map[string]bool{}
	for _, pair := range pairs {
		from, to, _ := strings.Cut(pair, "=")
		if validation.IsDNS1123Label(from) != nil || validation.IsDNS1123Label(to) != nil || from == to {
			return nil, usageErrorf("invalid value %q for --map-namespace: want two namespaces, as FROM=TO", pair)
		}
		if taken[from] || taken[to] {
			return nil, usageErrorf("--map-namespace %s: a namespace can be paired only once", pair)
		}
		namespaces[from], taken[from], taken[to] = to, true, true
	}
	return namespaces, nil
}

// open takes each argument for a context or a file if there is one of that name, and else for a cluster of the fleet.
func (m *compareCommand) open(ctx context.Context, args []string) (sides []reconcilers.Side, _ error) {
	// Snapshots need no kubeconfig. What is wrong with it is said when a context is needed.
	kubeconfig, _ := m.fleet.connection.ToRawKubeConfigLoader().RawConfig()
	f := m.fleet
	selects := f.options.All || f.options.Selector != "" || f.allContexts || len(f.contexts) > 0
	if len(args) == 0 && !selects {
		return nil, usageErrorf("compare needs at least two contexts, clusters or snapshot files")
	}
	var clusters []string
	for _, arg := range args {
		info, noFile := os.Stat(arg)
		// What is wrong with the config file is said when it is loaded.
		long, _ := f.withoutShortNames([]string{arg})
		isContext := kubeconfig.Contexts[arg] != nil || !glob.Is(arg) && len(long) > 0 && long[0] != arg
		switch isFile := noFile == nil && !info.IsDir(); {
		case arg == "":
			return sides, usageErrorf("a cluster's name is empty")
		case isFile && isContext:
			return sides, usageErrorf("%s is both a context and a file; write ./%[1]s for the file, or --contexts %[1]s for the context", arg)
		case isContext:
			single := *f
			single.contexts, single.allContexts = []string{arg}, false
			single.options.All, single.options.Selector, single.options.Systems = false, "", nil
			s, err := single.open(ctx, nil)
			if err != nil {
				return sides, err
			}
			sides = append(sides, reconcilers.Side{Fleet: s.Fleet})
		case isFile || strings.HasSuffix(arg, ".gz") || strings.HasPrefix(arg, "."):
			sides = append(sides, reconcilers.Side{Snapshot: arg})
		default:
			clusters = append(clusters, arg)
		}
	}
	if clusters == nil && !selects {
		return sides, nil
	}
	s, err := f.open(ctx, clusters)
	if err != nil && clusters != nil {
		return sides, fmt.Errorf("no context and no file is named %s, so clusters were looked for: %w", strings.Join(clusters, " or "), err)
	} else if err != nil {
		return sides, err
	}
	return append(sides, reconcilers.Side{Fleet: s.Fleet}), nil
}

// comparison writes the files of --report, and then prints.
func (o *output) comparison(ctx context.Context, c *report.Comparison) error {
	text := printers.Text{Color: o.console.color(), Wide: o.format == formatWide, Now: time.Now()}
	filesErr := o.files.writeEach(0o644, func(format string, w io.Writer) error {
		to := output{format: format}
		to.console.Out = w
		if format == formatDiff {
			return printers.Unified(w, printers.AsDrift(c), false)
		}
		return to.comparisonData(ctx, c, printers.Text{Wide: format == formatWide, Now: text.Now})
	})
	err := o.comparisonData(ctx, c, text)
	if !o.forPeople() && (len(c.Errors) > 0 || !slices.Contains([]string{formatJSON, formatYAML}, o.format)) {
		err = errors.Join(err, printers.ComparisonProblems(o.console.ErrOut, c))
	}
	return errors.Join(filesErr, err)
}

func (o *output) comparisonData(ctx context.Context, c *report.Comparison, text printers.Text) error {
	out := o.console.Out
	switch o.format {
	case formatDefault, formatText, formatWide:
		return text.Comparison(out, c)
	case formatYAML:
		return printers.YAML(out, c)
	case formatMarkdown:
		return text.ComparisonMarkdown(out, c)
	case formatHTML:
		return text.ComparisonHTML(out, c)
	case formatName:
		return printers.ComparisonNames(out, c)
	case formatDiff, formatJUnit:
		return o.reportData(ctx, printers.AsDrift(c), text)
	default:
		return o.document(func(w io.Writer) error { return printers.JSON(w, c) })
	}
}
