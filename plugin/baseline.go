package plugin

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/baseline"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// baselineFlag is --baseline.
type baselineFlag struct {
	path string
	// earlier is nil unless the flag is given.
	earlier baseline.Baseline
}

func (b *baselineFlag) declare(cmd *cobra.Command) {
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringVar(&b.path, "baseline", "", "Mark drift as new or known, and list what is resolved, by the earlier JSON report in `FILE`")
	})
	_ = cmd.MarkFlagFilename("baseline", "json")
}

func (b *baselineFlag) load(cmd *cobra.Command, failOn []string) error {
	if !cmd.Flags().Changed("baseline") {
		if slices.Contains(failOn, failOnNew) {
			return usageErrorf("--fail-on %s needs --baseline", failOnNew)
		}
		return nil
	}
	file, err := os.Open(b.path)
	if err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	defer file.Close()
	if b.earlier, err = baseline.Read(file); err != nil {
		return fmt.Errorf("--baseline %s: %w", b.path, err)
	}
	return nil
}

func (b *baselineFlag) mark(r *report.Report, s *session) {
	if b.earlier != nil {
		b.earlier.Mark(r, len(s.options.Objects) > 0 || s.options.Namespace != "")
	}
}
