package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/kubectl/pkg/util/term"
)

//go:generate go test -run TestCommandReference . -update

// A flagSection is the flags under one heading.
type flagSection struct {
	title string
	flags *pflag.FlagSet
}

// isRare reports whether so few people need a section that --help leaves it to "help --all".
func (s flagSection) isRare() bool {
	return slices.Contains([]string{sectionSystems, sectionReplicas, sectionLimits}, s.title)
}

// flagSections returns a command's own flags, under the headings that have any.
func flagSections(cmd *cobra.Command) []flagSection {
	var sections []flagSection
	for _, title := range []string{sectionOptions, sectionObjects, sectionClusters, sectionDrift, sectionJournal, sectionWatch, sectionReplicas, sectionSystems, sectionLimits} {
		flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
		flags.SortFlags = false
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if slices.Contains(flag.Annotations[sectionAnnotation], title) {
				flags.AddFlag(flag)
			}
		})
		if flags.HasFlags() {
			sections = append(sections, flagSection{title, flags})
		}
	}
	return sections
}

// subcommands come in the order that somebody new needs them.
func subcommands(cmd *cobra.Command) []*cobra.Command {
	order := []string{
		"diff", "inspect", "reconcile", "keep", "accept", "undo", "history", "snapshot", "compare", "clusters", "render", "sandbox", "completion", "options", "version",
	}
	commands := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
	slices.SortStableFunc(commands, func(a, b *cobra.Command) int { return slices.Index(order, a.Name()) - slices.Index(order, b.Name()) })
	return commands
}

func usageLine(cmd *cobra.Command) string {
	if !cmd.HasParent() {
		return displayName + " COMMAND [options]"
	}
	name, arguments, _ := strings.Cut(cmd.Use, " ")
	if len(flagSections(cmd)) > 0 {
		name += " [options]"
	}
	return strings.TrimSpace(cmd.Parent().CommandPath() + " " + name + " " + arguments)
}

func printHelp(cmd *cobra.Command, _ []string) { cmd.Print(helpText(cmd, false)) }

func helpText(cmd *cobra.Command, withRareFlags bool) string {
	var help strings.Builder
	fmt.Fprintf(&help, "%s\n\nUsage:\n  %s\n", cmp.Or(cmd.Long, cmd.Short+"."), usageLine(cmd))
	if cmd.HasAvailableSubCommands() {
		help.WriteString("\nCommands:\n")
		for _, sub := range subcommands(cmd) {
			fmt.Fprintf(&help, "  %-12s%s\n", sub.Name(), sub.Short)
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&help, "\nExamples:\n%s\n", examples(cmd))
	}
	var omitted []string
	for _, section := range flagSections(cmd) {
		if section.isRare() && !withRareFlags {
			omitted = append(omitted, section.title)
			continue
		}
		fmt.Fprintf(&help, "\n%s:\n%s", section.title, section.flags.FlagUsagesWrapped(helpWidth()))
	}
	help.WriteString("\n")
	if omitted != nil {
		topic := strings.TrimPrefix(cmd.CommandPath(), displayName+" ")
		fmt.Fprintf(&help, "Use \"%s help %s --all\" for more flags:\n  %s.\n", displayName, topic, strings.Join(omitted, "; "))
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&help, "Use \"%s COMMAND --help\" for more about a command.\n", cmd.CommandPath())
	}
	fmt.Fprintf(&help, "Use \"%s options\" for kubectl's connection flags, such as --context.\n", displayName)
	return help.String()
}

// examples indents as kubectl's templates package does, which would cost every
// command the start-up of a Markdown parser.
func examples(cmd *cobra.Command) string {
	lines := strings.Split(strings.TrimSpace(cmd.Example), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight("  "+strings.TrimSpace(line), " ")
	}
	return strings.Join(lines, "\n")
}

func helpWidth() int {
	if width, err := term.GetWordWrapperLimit(); err == nil && width > 0 {
		return int(width)
	}
	return 100
}

func newOptionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "options",
		Short:             "Print kubectl's connection flags, which every command takes",
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(cmd *cobra.Command, _ []string) {
			cmd.Printf("These options can be passed to any command:\n\n%s", cmd.InheritedFlags().FlagUsagesWrapped(helpWidth()))
		},
	}
}

// newHelpCommand differs from cobra's in that an unknown topic is an error.
func newHelpCommand() *cobra.Command {
	var all bool
	help := &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Print a command's help",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			topic.Print(helpText(topic, all))
			return nil
		},
	}
	addFlags(help, sectionOptions, func(flags *pflag.FlagSet) {
		flags.BoolVar(&all, "all", false, "Also list the flags that few people need")
	})
	return help
}
