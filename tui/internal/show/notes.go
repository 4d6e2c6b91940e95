package show

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// ClusterNotes draws what kept a cluster from being checked in full.
func ClusterNotes(cluster *report.Cluster, width int) []ui.Line {
	var lines []ui.Line
	said := map[report.Note]bool{{}: true}
	add := func(label ui.Line, note report.Note) {
		if gist := (report.Note{Source: note.Source, Message: note.Message}); !said[gist] {
			said[gist] = true
			origin := ui.Dim.Text(strings.TrimSpace(note.Reconciler + " " + note.Source))
			lines = append(lines, ui.Hang(label, ui.Join(ui.Dim.Text(": "), origin, ui.Plain.Text(note.Message)), width)...)
		}
	}
	for _, note := range cluster.Errors {
		add(ui.Bad.Text("✗ Error    "), note)
	}
	for _, note := range cluster.Skipped {
		add(ui.Accent.Text("‖ Skipped  "), note)
	}
	if len(lines) == 0 && len(cluster.Objects) == 0 {
		add(ui.Cat(ClusterState(cluster), ui.Space(2)), report.Note{Message: cluster.Reason})
	}
	return lines
}

// FleetNotes draws what concerns no single cluster.
func FleetNotes(status report.FleetStatus, width int) []ui.Line {
	var lines []ui.Line
	for _, note := range status.Errors {
		lines = append(lines, ui.Hang(ui.Bad.Text("✗ Error    "), ui.Plain.Text(note.Message), width)...)
	}
	return append(lines, Warnings(status.Warnings, width)...)
}

// Warnings draws warnings, each under its level.
func Warnings(warnings []report.Warning, width int) []ui.Line {
	var lines []ui.Line
	for _, warning := range warnings {
		label := ui.Warn.Text("▲ Warning  ")
		switch warning.Level {
		case report.LevelInfo:
			label = ui.Dim.Text("i Note     ")
		case report.LevelError:
			label = ui.Bad.Text("▲ Critical ")
		case report.LevelWarning:
		}
		lines = append(lines, ui.Hang(label, ui.Plain.Text(warning.Message), width)...)
	}
	return lines
}

// ObjectNotes says what a repair does to an object, or why it does nothing.
func ObjectNotes(object *report.Object, width int) []ui.Line {
	var lines []ui.Line
	add := func(role ui.Role, sign, text string) {
		lines = append(lines, ui.Hang(role.Text(sign+" "), role.Text(text), width)...)
	}
	if object.State.Drifted() {
		switch object.Action {
		case report.ActionCreate:
			add(ui.Plain, "+", "The object is missing. A repair creates it.")
		case report.ActionDelete:
			add(ui.Alarm, "!", "The object is not wanted. A repair deletes it.")
		case report.ActionRecreate:
			add(ui.Alarm, "!", "A repair deletes the object and creates it again.")
		case report.ActionUpdate:
		}
		if object.Effect != "" {
			add(ui.Warn, "!", "Effect of a repair: "+object.Effect)
		}
		if object.Irreversible != "" {
			add(ui.Alarm, "!", "After a repair, "+object.Irreversible+".")
		}
	}
	if object.ContestedBy != "" {
		add(ui.Bad, "!", object.ContestedBy+" keeps changing it back.")
	}
	if object.Unconfirmed {
		add(ui.Dim, "?", "Unconfirmed: the server refused a dry run.")
	}
	if object.State == report.ObjectError {
		add(ui.Bad, "✗", object.Message)
	} else if object.Message != "" {
		add(ui.Plain, "i", object.Message)
	}
	for _, accepted := range object.Accepted {
		add(ui.Accent, "≈", accepted.Field()+" is "+accepted.Terms())
	}
	return lines
}
