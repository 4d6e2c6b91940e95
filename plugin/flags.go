package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sectionAnnotation holds the heading under which help lists a flag.
const sectionAnnotation = "usercluster.dev/section"

// The headings, in the order that help shows them.
const (
	sectionOptions  = "Options"
	sectionObjects  = "Choosing objects"
	sectionClusters = "Choosing clusters"
	sectionDrift    = "What counts as drift"
	sectionJournal  = "The journal"
	sectionWatch    = "Watch mode"
	sectionReplicas = "Watch mode with replicas"
	sectionSystems  = "KKP, Hive, Cluster API, Flux and Argo CD"
	sectionLimits   = "Limits"
)

// addFlags declares flags under a heading.
func addFlags(cmd *cobra.Command, section string, declare func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet(section, pflag.ContinueOnError)
	flags.SortFlags, cmd.Flags().SortFlags = false, false
	declare(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		_ = flags.SetAnnotation(flag.Name, sectionAnnotation, []string{section})
		cmd.Flags().AddFlag(flag)
	})
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	// This fails only for a flag that the command lacks, which needs no completion.
	_ = cmd.RegisterFlagCompletionFunc(name, complete)
}

func completeFlagWith(cmd *cobra.Command, name string, choices ...string) {
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// completeList completes the last item of a comma-separated list.
func completeList(choices []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		head := typed[:strings.LastIndex(typed, ",")+1]
		var completions []cobra.Completion
		for _, choice := range choices {
			if !slices.Contains(strings.Split(head, ","), choice) {
				completions = append(completions, head+choice)
			}
		}
		return completions, cobra.ShellCompDirectiveNoFileComp
	}
}

// checkChoice refuses a value that is not among the choices.
func checkChoice(flag string, choices []string, values ...string) error {
	for _, value := range values {
		if !slices.Contains(choices, value) {
			return usageErrorf("invalid value %q for --%s: want %s", value, flag, oneOf(choices))
		}
	}
	return nil
}

func oneOf(choices []string) string {
	last := len(choices) - 1
	return fmt.Sprintf("%s or %s", strings.Join(choices[:last], ", "), choices[last])
}

// given returns the first of the flags that is on the command line.
func given(cmd *cobra.Command, names ...string) (string, bool) {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return names[i], true
	}
	return "", false
}

// A longDuration is a flag that takes days and weeks too.
type longDuration time.Duration

func (d *longDuration) Type() string   { return "duration" }
func (d *longDuration) String() string { return time.Duration(*d).String() }

func (d *longDuration) Set(text string) error {
	if parsed, err := time.ParseDuration(text); err == nil {
		*d = longDuration(parsed)
		return nil
	}
	parsed, err := model.ParseDuration(text)
	if err != nil {
		return errors.New("want a number with a unit, such as 30d, 2w or 12h")
	}
	*d = longDuration(parsed)
	return nil
}
