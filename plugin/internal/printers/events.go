package printers

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Events prints what happens in watch mode, one line for each event.
type Events struct {
	JSON  bool
	Color bool
	// Wide gives every changed field, with its values.
	Wide bool
}

// Print writes the events of an update at once.
func (e Events) Print(w io.Writer, update report.Update) error {
	if len(update.Events) == 0 {
		return nil
	}
	out, encoder := bufio.NewWriter(w), newEncoder("")
	for _, event := range update.Events {
		if !e.JSON {
			if update.Cluster != nil && event.Cluster == update.Cluster.Name {
				event.Cluster = titleOf(update.Cluster.ClusterInfo)
			}
			fmt.Fprintln(out, e.line(event))
			continue
		}
		text, err := encoder.encode(event, "")
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n", text)
	}
	return out.Flush()
}

func (e Events) line(event report.Event) string {
	var parts []string
	if event.Cluster != "" {
		parts = append(parts, event.Cluster)
	}
	if event.Object != nil {
		parts = append(parts, e.object(event.Object))
	}
	color, word := eventStyle(event.Type), string(event.Type)
	if event.Warning != nil {
		n := notice{Warning: *event.Warning}
		if parts = append(parts, n.text("")); event.Type == report.EventWarning {
			color, word = n.label()
		}
	}
	if event.Message != "" {
		parts = append(parts, event.Message)
	}
	colors := palette(e.Color)
	return colors.paint(faint, event.Time.Format(time.RFC3339)) + "  " +
		colors.label(color, word) + Escape(strings.Join(parts, ": "))
}

func (e Events) object(o *report.Object) string {
	const maxFields = 3
	_, word := verdict(o, false)
	text := o.String() + objectTags(o)
	if o.State.Drifted() || o.Repaired {
		text += " " + strings.ToLower(word)
	}
	var fields, authors []string
	for _, change := range o.Changes {
		fields = append(fields, e.field(o, change))
		if change.Manager != "" && !slices.Contains(authors, authorOf(change)) {
			authors = append(authors, authorOf(change))
		}
	}
	if len(fields) > 0 && e.Wide {
		text += ": " + strings.Join(fields, ", ")
	} else if len(fields) > 0 {
		text += ": " + list(fields, maxFields)
	}
	if len(authors) > 0 {
		text += " (" + strings.Replace(strings.Join(authors, ", "), "by ", "changed by ", 1) + ")"
	}
	return strings.Join(slices.Concat([]string{text}, remarks(o), acceptedLines(o)), "; ")
}

func (e Events) field(o *report.Object, c report.Change) string {
	if !e.Wide || c.Note != "" {
		return c.Field()
	}
	live, desired, _ := inlineValues(c)
	live, between, desired := sides(fielddiff.Of(o), c, fielddiff.Line{Text: live, Other: desired}.Clipped(), fielddiff.Line{Text: desired, Other: live}.Clipped())
	if o.Audited != "" {
		desired = "desired unknown"
	}
	return c.Field() + " " + live + between + desired
}

func eventStyle(t report.EventType) style {
	switch t {
	case report.EventRepaired, report.EventResolved:
		return green
	case report.EventDrifted, report.EventWarning, report.EventDeleted:
		return yellow
	case report.EventError, report.EventContested:
		return boldRed
	default:
		return faint
	}
}
