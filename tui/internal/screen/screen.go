// Package screen is the contract between the application and its screens.
package screen

import (
	"context"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A Screen is what fills the frame.
type Screen interface {
	// Name is the screen's part of the breadcrumb.
	Name() string
	// Refresh is called when the screen comes to the front and, while it is there,
	// when the snapshot, the size or the time changes.
	Refresh() tea.Cmd
	// Press handles a key, and reports whether the screen has a use for it.
	Press(tea.KeyPressMsg) (tea.Cmd, bool)
	// Keys lists what Press handles, most important first.
	Keys() []key.Binding
	View() []ui.Pane
}

// A Filterer is a Screen with a use for the text typed after a slash.
type Filterer interface {
	Filter() string
	SetFilter(text string) tea.Cmd
}

// A Searcher is a Filterer that finds the text, and hides nothing.
type Searcher interface{ Searches() }

// A Modal screen keeps every key but ctrl+c from the application.
type Modal interface{ Modal() }

// A Navigator changes screens. It does so at once, not through a message, or a
// key typed ahead would reach the screen that is being left.
type Navigator interface {
	Open(Screen) tea.Cmd
	Back() tea.Cmd
	// Flash shows a message for a few seconds.
	Flash(ui.Line)
	// Prompt asks for a line of text, which starts as initial.
	Prompt(question, initial string, entered func(text string) tea.Cmd)
	// IsInFront tells a late reply whether the user is still on its screen, and not typing.
	IsInFront(Screen) bool
}

// Fleet answers requests: see tui.Fleet.
type Fleet interface {
	Inspect(ctx context.Context, cluster string, id report.ObjectID) (report.Object, error)
	RepairShown(ctx context.Context, cluster string, shown []report.Object) ([]report.Object, error)
}

// Env is what all screens share. The application keeps it up to date.
type Env struct {
	Navigator

	// Context ends when the inspector does.
	Context  context.Context //nolint:containedctx // Bubble Tea passes none to Update.
	Fleet    Fleet
	Store    *state.Store
	Now      func() time.Time
	ReadOnly bool
	// PlanUndo is nil if repairs cannot be taken back.
	PlanUndo func(ctx context.Context, cluster string) (report.UndoPlan, error)
	Answers  Answers
	// Sources and HandMade add the views of those names.
	Sources, HandMade bool

	Snapshot *state.Snapshot
	// Width and Height are the space within the frame.
	Width, Height int
}

// Copy puts text on the clipboard through the terminal, which works over SSH too.
func (e *Env) Copy(what, text string) tea.Cmd {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		// The text may well be pasted into a terminal.
		lines[i] = ui.Escape(line)
	}
	e.Flash(ui.Good.Text("✓ Copied " + what))
	return tea.SetClipboard(strings.Join(lines, "\n"))
}

// Bind returns a binding that help shows as label.
func Bind(label, description string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, description))
}

// RepairKey returns a binding that read-only mode takes away.
func (e *Env) RepairKey(name, description string) key.Binding {
	binding := Bind(name, description, name)
	binding.SetEnabled(!e.ReadOnly)
	return binding
}

// UndoKey returns the binding that takes back a cluster's last repair, where that can be done.
func (e *Env) UndoKey() key.Binding {
	binding := Bind("U", "undo", "U")
	binding.SetEnabled(!e.ReadOnly && e.PlanUndo != nil)
	return binding
}
