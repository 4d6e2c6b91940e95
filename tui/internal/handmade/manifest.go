package handmade

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/diff"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pager"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// A manifestPage shows a hand-made object as a clean manifest.
type manifestPage struct {
	*pager.Page
	env  *screen.Env
	copy key.Binding
	// text and err are both unset while the object is being read.
	text string
	err  error
}

func openManifest(env *screen.Env, r row) tea.Cmd {
	p := &manifestPage{env: env, copy: screen.Bind("c", "copy", "c")}
	p.Page = pager.NewPage(env, r.Object.Name, func() []ui.Line {
		lines := append(ui.Hang(nil, ui.Dim.Text(r.Message), env.Width), nil)
		switch {
		case p.err != nil:
			return append(lines, ui.Hang(ui.Bad.Text("✗ "), ui.Bad.Text("The object could not be read: "+p.err.Error()), env.Width)...)
		case p.text == "":
			return append(lines, ui.Dim.Text("Reading the object…"))
		}
		return append(lines, diff.NewOutline(p.text).Lines(env.Width)...)
	})
	return tea.Batch(env.Open(p), screen.Go(func() func() {
		text, err := env.Answers.Export(env.Context, r.cluster, r.Object)
		return func() { p.text, p.err = text, err }
	}, func(take func()) tea.Cmd {
		take()
		return p.Refresh()
	}))
}

// Press copies the manifest itself, and not its wrapped lines.
func (p *manifestPage) Press(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	if key.Matches(msg, p.copy) && p.text != "" {
		return p.env.Copy("the manifest", p.text), true
	}
	return p.Page.Press(msg)
}
