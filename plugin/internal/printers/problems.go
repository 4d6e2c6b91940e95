package printers

import (
	"bufio"
	"fmt"
	"io"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Problems writes the warnings, skips and errors of a report as lines for
// standard error, to go with a format that is meant for a program.
func Problems(w io.Writer, r *report.Report) error {
	out := bufio.NewWriter(w)
	for _, warning := range noticesOf(r) {
		_, word := warning.label()
		fmt.Fprintf(out, "%s: %s\n", word, Escape(warning.text(list(warning.places, maxNames))))
		for _, subject := range warning.subjects {
			fmt.Fprintln(out, detailIndent+Escape(subject))
		}
	}
	type problem struct{ label, text string }
	var problems tally[problem, problem, string]
	for i := range r.Clusters {
		cluster := &r.Clusters[i]
		add := func(label, text string) {
			problems.add(problem{label, text}, problem{label, text}, titleOf(cluster.ClusterInfo))
		}
		for _, note := range cluster.Skipped {
			add("Skipped", noteText(note))
		}
		for _, note := range cluster.Errors {
			add("error", noteText(note))
		}
		for j := range cluster.Objects {
			object := &cluster.Objects[j]
			for _, text := range acceptedLines(object) {
				add("Note", object.String()+": "+text)
			}
			if object.State == report.ObjectError {
				add("error", object.String()+": "+object.Message)
			} else if object.State.Drifted() && object.Message != "" {
				add("Warning", object.String()+": "+object.Message)
			}
		}
	}
	for _, p := range problems.entries {
		fmt.Fprintf(out, "%s: %s\n", p.value.label, Escape(list(p.places, maxNames)+": "+p.value.text))
	}
	for _, text := range resolvedLines(r) {
		fmt.Fprintf(out, "Resolved: %s\n", Escape(text))
	}
	for _, note := range r.Errors {
		fmt.Fprintf(out, "error: %s\n", Escape(note.Message))
	}
	return out.Flush()
}
