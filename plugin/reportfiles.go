package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/atomicfile"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// formatText is the default output, by a name that --report can use.
const formatText = "text"

// reportFiles is the --report flag. Each value is FORMAT=FILE.
type reportFiles []string

func reportFormats() []string {
	return []string{formatText, formatWide, formatJSON, formatYAML, formatName, formatDiff, formatJUnit, formatMarkdown, formatHTML}
}

func (f *reportFiles) declare(cmd *cobra.Command) {
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringArrayVar((*[]string)(f), "report", nil, "Also write the report as `FORMAT=FILE`, where FORMAT is "+oneOf(reportFormats())+"; may be repeated")
	})
}

func (f reportFiles) check() error {
	var paths []string
	for _, value := range f {
		format, path, _ := strings.Cut(value, "=")
		if path == "" {
			return usageErrorf("invalid value %q for --report: want FORMAT=FILE, such as json=drift.json", value)
		}
		if err := checkChoice("report", reportFormats(), format); err != nil {
			return err
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || path == "-" {
			return usageErrorf("--report %s: that is no regular file; -o writes to standard output", value)
		}
		if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
			return fmt.Errorf("--report %s: there is no directory %s", value, filepath.Dir(path))
		}
		if slices.Contains(paths, filepath.Clean(path)) {
			return usageErrorf("--report names %s twice", path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return nil
}

// refuseReportOverInput keeps a report from replacing a snapshot, or another file that the command reads.
func refuseReportOverInput(cmd *cobra.Command, inputs []string) error {
	// Not every command has these flags.
	reports, _ := cmd.Flags().GetStringArray("report")
	since, _ := cmd.Flags().GetString("since")
	for _, value := range reports {
		_, path, _ := strings.Cut(value, "=")
		target, err := os.Stat(path)
		isTarget := func(input string) bool {
			info, err := os.Stat(input)
			return err == nil && os.SameFile(info, target)
		}
		if err == nil && slices.ContainsFunc(slices.Concat(inputs, cmd.Flags().Args(), []string{since}), isTarget) {
			return usageErrorf("--report %s would replace a file that the command reads", value)
		}
	}
	return nil
}

func (f reportFiles) has(format string) bool {
	return slices.ContainsFunc(f, func(value string) bool { return strings.HasPrefix(value, format+"=") })
}

func (f reportFiles) write(ctx context.Context, r *report.Report, text printers.Text, perm os.FileMode) error {
	return f.writeEach(perm, func(format string, w io.Writer) error {
		text.Color, text.Wide = false, format == formatWide
		switch format {
		case formatText, formatWide:
			return text.Print(w, r)
		case formatDiff:
			return printers.Unified(w, r, false)
		default:
			to := output{format: format}
			to.console.Out = w
			return to.reportData(ctx, r, text)
		}
	})
}

// writeEach replaces each file whole, so that the next run never takes half a report for its baseline.
func (f reportFiles) writeEach(perm os.FileMode, write func(format string, w io.Writer) error) error {
	var errs []error
	for _, value := range f {
		format, path, _ := strings.Cut(value, "=")
		var content bytes.Buffer
		err := write(format, &content)
		if err == nil {
			err = atomicfile.Write(path, content.Bytes(), perm)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--report %s: %w", value, err))
		}
	}
	return errors.Join(errs...)
}
