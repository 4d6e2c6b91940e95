package plugin

import (
	"io"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/repairid"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// lastRepair stands for the ID of the last repair.
const lastRepair = "last"

// A repairPicker holds the arguments and flags that pick from the journal.
type repairPicker struct {
	connection *connection
	journal    *journalFlags
	objects    []string
}

func (p *repairPicker) declare(cmd *cobra.Command) {
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&p.objects, "object", nil, "Take only objects that match `KIND[/NAME]`; may be repeated")
	})
	cmd.ValidArgsFunction = p.complete
}

// parse reads [ID] [CLUSTER...]. The ID is empty if there is none, or if it is lastRepair.
func (p *repairPicker) parse(cmd *cobra.Command, args []string) (id string, query reconcilers.Query, err error) {
	// An unset shell variable must not widen what a command acts on.
	if slices.Contains(args, "") {
		return "", query, usageErrorf("the ID or a cluster's name is empty")
	}
	if cmd.Flags().Changed("object") && len(p.objects) == 0 {
		return "", query, usageErrorf("--object is empty")
	}
	if len(args) > 0 && repairid.Matches(args[0]) {
		id, args = args[0], args[1:]
	} else if len(args) > 0 && args[0] == lastRepair {
		args = args[1:]
	}
	if i := slices.IndexFunc(args, repairid.Matches); i >= 0 {
		return "", query, usageErrorf("%s takes one ID, before any cluster, but got %s", cmd.Name(), args[i])
	}
	query = reconcilers.Query{Clusters: args, Objects: p.objects, Namespace: *p.connection.Namespace}
	if context := *p.connection.Context; context != "" {
		query.Contexts = []string{context}
	}
	return id, query, nil
}

func (p *repairPicker) complete(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var completions []cobra.Completion
	if journal, err := p.journal.openToRead(cmd); err == nil && len(args) == 0 {
		// What cannot be listed is not offered.
		repairs, _ := journal.List(reconcilers.Query{})
		for _, repair := range slices.Backward(repairs) {
			completions = append(completions, cobra.CompletionWithDesc(repair.ID, printers.RepairGist(repair, time.Now())))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

type historyCommand struct {
	console     console
	picker      repairPicker
	output      *output
	noHeaders   bool
	showSecrets bool
}

func newHistoryCommand(kube *connection, c console) *cobra.Command {
	h := &historyCommand{console: c, picker: repairPicker{connection: kube, journal: &journalFlags{}}}
	cmd := &cobra.Command{
		Use:   "history [ID | last] [CLUSTER...]",
		Short: "List past repairs, or show one",
		Long: `List the repairs in the journal, the last one at the end, or show what one of
them changed. No cluster is contacted.

Clusters, --context, --namespace and --object narrow both. A format that cannot
list, such as -o diff, shows the last repair.`,
		Example: `
			# List past repairs
			kubectl usercluster history

			# Show the last one as a unified diff
			kubectl usercluster history last -o diff

			# List those that wrote to one Deployment of one cluster
			kubectl usercluster history shop --object deployment/coredns`,
		RunE: h.run,
	}
	h.output = newReportOutput(cmd, c)
	h.picker.declare(cmd)
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.BoolVar(&h.noHeaders, "no-headers", false, "Leave out the table's headers")
		flags.BoolVar(&h.showSecrets, "show-secrets", false, "Show the secret values that --journal-secrets has stored")
		flags.StringVar(&h.picker.journal.dir, "journal", "", "Read the journal in `DIR`")
	})
	_ = cmd.MarkFlagDirname("journal")
	return cmd
}

func (h *historyCommand) run(cmd *cobra.Command, args []string) error {
	if err := h.output.parse(); err != nil {
		return err
	}
	id, query, err := h.picker.parse(cmd, args)
	if err != nil {
		return err
	}
	// No server is contacted, so kubectl's --cluster can only be meant to narrow.
	if cluster := *h.picker.connection.ClusterName; cluster != "" {
		query.Clusters = append(query.Clusters, cluster)
	}
	journal, err := h.picker.journal.openToRead(cmd)
	if err != nil {
		return err
	}
	if list := h.listPrinter(); list != nil && id == "" && slices.Index(args, lastRepair) != 0 {
		repairs, err := journal.List(query)
		if err != nil {
			return err
		}
		h.noteGaps(repairs)
		return list(repairs)
	}

	past, err := journal.Find(id, query)
	if err != nil {
		return err
	}
	r, err := past.Report(h.showSecrets)
	if err != nil {
		return err
	}
	if h.output.forPeople() {
		h.console.notef("Repair %s: %s\n", r.RepairID, printers.RepairGist(past.Summary(), time.Now()))
	}
	text := printers.Text{Color: h.console.color(), Wide: h.output.format == formatWide, Contexts: past.Contexts(), Now: time.Now()}
	return h.output.report(cmd.Context(), r, text)
}

func (h *historyCommand) noteGaps(repairs []report.Repair) {
	if len(repairs) == 0 {
		h.console.notef("No repairs found.")
	}
	for _, repair := range repairs {
		if repair.Problem != "" {
			h.console.notef("Warning: repair %s: %s", repair.ID, repair.Problem)
		}
	}
}

// listPrinter is nil for a format that only a report has.
func (h *historyCommand) listPrinter() func([]report.Repair) error {
	out := h.console.Out
	switch format := h.output.format; {
	case h.output.forPeople():
		return func(repairs []report.Repair) error {
			return printers.RepairTable(out, repairs, format == formatWide, !h.noHeaders, time.Now())
		}
	case format == formatName:
		return func(repairs []report.Repair) error { return printers.RepairIDs(out, repairs) }
	case format == formatYAML:
		return func(repairs []report.Repair) error { return printers.YAML(out, printers.NewRepairList(repairs)) }
	case format == formatJSON || h.output.template != nil:
		return func(repairs []report.Repair) error {
			return h.output.document(func(w io.Writer) error { return printers.JSON(w, printers.NewRepairList(repairs)) })
		}
	default:
		return nil
	}
}
