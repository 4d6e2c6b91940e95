package plugin

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	cliprinters "k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The values of -o, besides kubectl's templates.
const (
	formatDefault  = ""
	formatWide     = "wide"
	formatJSON     = "json"
	formatYAML     = "yaml"
	formatName     = "name"
	formatDiff     = "diff"
	formatJUnit    = "junit"
	formatMarkdown = "markdown"
	formatHTML     = "html"
)

// output is the -o flag.
type output struct {
	console console
	format  string
	formats []string
	// template is set by parse if the format is jsonpath or go-template.
	template cliprinters.ResourcePrinter
	// ofUndo is set if the reports tell how far a repair is taken back.
	ofUndo bool
	files  reportFiles
	// hasSecrets is set if the reports show secret values.
	hasSecrets bool
}

func newOutput(cmd *cobra.Command, c console, formats ...string) *output {
	o := &output{console: c, formats: append(formats, "jsonpath=...", "go-template=...")}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringVarP(&o.format, "output", "o", formatDefault, "Output `FORMAT`: "+oneOf(o.formats))
	})
	completeFlagWith(cmd, "output", formats...)
	return o
}

func newReportOutput(cmd *cobra.Command, c console) *output {
	o := newOutput(cmd, c, formatWide, formatJSON, formatYAML, formatName, formatDiff, formatJUnit, formatMarkdown, formatHTML)
	o.files.declare(cmd)
	return o
}

// parse comes before any work, so that a typo cannot cost the report of a repair.
func (o *output) parse() error {
	if err := o.files.check(); err != nil {
		return err
	}
	if o.format == formatDefault || slices.Contains(o.formats, o.format) && !strings.Contains(o.format, "=") {
		return nil
	}
	printer, err := genericclioptions.NewKubeTemplatePrintFlags().ToPrinter(o.format)
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		return checkChoice("output", o.formats, o.format)
	} else if err != nil {
		return usageError{err}
	}
	o.template = printer
	return nil
}

func (o *output) forPeople() bool { return o.format == formatDefault || o.format == formatWide }

// request asks for the details that the format shows.
func (o *output) request(options *reconcilers.Options) {
	has := func(format string) bool { return o.format == format || o.files.has(format) }
	options.Foreign, options.Bodies = has(formatWide), has(formatDiff) || has(formatHTML)
	o.hasSecrets = options.ShowSecrets
}

// document writes the JSON of something, or runs the template on it.
func (o *output) document(writeJSON func(io.Writer) error) error {
	if o.template != nil {
		return printers.Template(o.console.Out, o.template, writeJSON)
	}
	return writeJSON(o.console.Out)
}

func (o *output) text(s *session) printers.Text {
	return printers.Text{Color: o.console.color(), Wide: o.format == formatWide, Undo: o.ofUndo, Contexts: s.contextNames(), Now: time.Now()}
}

// report writes the files first, since a closed pipe may end the process.
func (o *output) report(ctx context.Context, r *report.Report, text printers.Text) error {
	perm := os.FileMode(0o644)
	if o.hasSecrets {
		perm = 0o600
	}
	return errors.Join(o.files.write(ctx, r, text, perm), o.print(ctx, r, text))
}

// print prints a report. Formats for programs leave what went wrong on
// standard error too, where a person will see it.
func (o *output) print(ctx context.Context, r *report.Report, text printers.Text) error {
	if o.forPeople() {
		return text.Print(o.console.Out, r)
	}
	if err := o.reportData(ctx, r, text); err != nil {
		return err
	}
	if (o.format == formatJSON || o.format == formatYAML) && r.Summary.Errors == 0 {
		return nil
	}
	return printers.Problems(o.console.ErrOut, r)
}

func (o *output) reportData(ctx context.Context, r *report.Report, text printers.Text) error {
	out := o.console.Out
	switch o.format {
	case formatYAML:
		return printers.ReportYAML(out, r)
	case formatJUnit:
		return text.JUnit(out, r)
	case formatMarkdown:
		return text.Markdown(out, r)
	case formatHTML:
		return text.HTML(out, r)
	case formatName:
		return printers.ReportNames(out, r)
	case formatDiff:
		if command := strings.TrimSpace(os.Getenv("KUBECTL_EXTERNAL_DIFF")); command != "" {
			return printers.ExternalDiff(ctx, command, r, out, o.console.ErrOut)
		}
		return printers.Unified(out, r, o.console.color())
	default:
		return o.document(func(w io.Writer) error { return printers.ReportJSON(w, r) })
	}
}
