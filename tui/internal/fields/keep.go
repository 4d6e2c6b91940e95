package fields

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/show"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A keepScreen shows the edit that keeps some fields, and asks.
type keepScreen struct {
	env                   *screen.Env
	pager                 *pager.Pager
	confirm, copy, cancel key.Binding
	// planned is nil until the edit is worked out.
	planned *answer[report.Edit]
	written func()
}

func askKeep(env *screen.Env, target screen.Target, written func()) tea.Cmd {
	k := &keepScreen{
		env: env, pager: pager.New(), written: written,
		confirm: screen.Bind("y", "edit the files", "y", "Y"), copy: screen.Bind("c", "copy", "c"), cancel: screen.Bind("n", "close", "n", "N", "esc", "q"),
	}
	k.confirm.SetEnabled(false)
	k.copy.SetEnabled(false)
	return tea.Batch(env.Open(k), screen.Go(func() answer[report.Edit] {
		return answerOf(env.Answers.PlanKeep(env.Context, target))
	}, func(a answer[report.Edit]) tea.Cmd {
		k.planned = &a
		k.confirm.SetEnabled(len(a.value.Files) > 0)
		k.copy.SetEnabled(k.text() != "")
		return k.Refresh()
	}))
}

func (k *keepScreen) Name() string        { return "Keep" }
func (k *keepScreen) Modal()              {}
func (k *keepScreen) Keys() []key.Binding { return []key.Binding{k.confirm, k.cancel, k.copy} }

func (k *keepScreen) text() string {
	return k.planned.value.Diff + strings.Join(k.planned.value.Advice, "---\n")
}

func (k *keepScreen) Refresh() tea.Cmd {
	if k.planned == nil {
		return nil
	}
	lines := errorLines(k.planned.err, k.env.Width)
	for _, left := range k.planned.value.Left {
		lines = append(lines, ui.Hang(ui.Warn.Text("! "), ui.Warn.Text("Not kept: "+left), k.env.Width)...)
	}
	isDiff := k.planned.value.Diff != ""
	for line := range strings.Lines(k.text()) {
		role := ui.Plain
		if isDiff && line[0] == '-' {
			role = ui.Bad
		} else if isDiff && line[0] == '+' {
			role = ui.Good
		}
		lines = append(lines, role.Text(strings.TrimSuffix(line, "\n")).Wrap(k.env.Width)...)
	}
	k.pager.SetLines(lines)
	return nil
}

func (k *keepScreen) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	switch {
	case key.Matches(msg, k.cancel):
		return k.env.Back(), true
	case key.Matches(msg, k.copy):
		return k.env.Copy("the text", k.text()), true
	case !key.Matches(msg, k.confirm):
		return nil, k.pager.Press(msg)
	}
	edit := k.planned.value
	if err := edit.Write(); err != nil {
		k.planned = &answer[report.Edit]{err: err}
		k.confirm.SetEnabled(false)
		return k.Refresh(), true
	}
	k.written()
	k.env.Flash(ui.Good.Text("✓ Kept " + show.Count(len(edit.Kept), "field") + " in " + strings.Join(edit.Files, ", ")))
	return k.env.Back(), true
}

func (k *keepScreen) View() []ui.Pane {
	question := []ui.Line{ui.Dim.Text("Working out the edit…")}
	if k.confirm.Enabled() {
		edit := k.planned.value
		text := "Keep " + show.Count(len(edit.Kept), "field") + " by editing " + strings.Join(edit.Files, ", ") + "?"
		question = slices.Concat(ui.Hang(nil, ui.Strong.Text(text), k.env.Width), []ui.Line{nil, show.Answers("edit")})
	} else if k.planned != nil {
		question = []ui.Line{ui.Strong.Text("No file is changed.")}
	}
	body := k.pager.View(k.env.Height - len(question) - 1)
	return []ui.Pane{{Title: ui.Heading.Text("Keep what is live"), Body: question}, {Info: k.pager.Position(), Body: body}}
}

func errorLines(err error, width int) (lines []ui.Line) {
	if err == nil {
		return nil
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		lines = append(lines, ui.Hang(ui.Bad.Text("✗ "), ui.Bad.Text(line), width)...)
	}
	return lines
}

// showError takes a page, since the reason seldom fits on the line of a flash.
func showError(env *screen.Env, title string, err error) tea.Cmd {
	env.Flash(nil)
	return env.Open(pager.NewPage(env, title, func() []ui.Line { return errorLines(err, env.Width) }))
}
