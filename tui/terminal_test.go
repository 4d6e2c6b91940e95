//go:build linux || darwin

package tui_test

import (
	"context"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"golang.org/x/term"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pseudoterm"
)

const (
	enter, backspace, ctrlC = "\r", "\x7f", "\x03"

	patience = 2 * time.Minute
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A terminal is a pseudo-terminal whose failures end the test.
type terminal struct {
	*pseudoterm.Terminal

	t      testing.TB
	cooked term.State
	// modes holds those that a program has switched on. The emulator's lock guards it.
	modes map[ansi.Mode]bool
}

func newTerminal(t testing.TB, width, height int) *terminal {
	t.Helper()
	opened, err := pseudoterm.Open(width, height)
	must(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	w := &terminal{Terminal: opened, t: t, modes: map[ansi.Mode]bool{}}
	w.cooked = w.state()
	w.With(func(e *vt.Emulator) {
		e.SetCallbacks(vt.Callbacks{
			EnableMode:  func(mode ansi.Mode) { w.modes[mode] = true },
			DisableMode: func(mode ansi.Mode) { delete(w.modes, mode) },
		})
	})
	return w
}

func (w *terminal) state() term.State {
	state, err := term.GetState(int(w.TTY.Fd()))
	must(w.t, err)
	return *state
}

// run shows the inspector within this process, and returns a wait for its end.
func (w *terminal) run(fleet tui.Fleet, options tui.Options) (wait func() error) {
	w.t.Setenv("TERM", "xterm-256color")
	options.In, options.Out = w.TTY, w.TTY
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = tui.Run(w.t.Context(), fleet, options)
	}()
	w.t.Cleanup(func() { <-ended })
	return func() error { <-ended; return err }
}

func (w *terminal) press(keys string) *terminal {
	w.t.Helper()
	must(w.t, w.Type(keys))
	return w
}

func (w *terminal) shows(texts ...string) *terminal {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	must(w.t, w.WaitFor(ctx, texts...))
	return w
}

// isRestored checks what the shell would find, once the program has ended.
func (w *terminal) isRestored() {
	w.t.Helper()
	// Once this is on the screen, so is all that the program wrote.
	const prompt = "shell$"
	_, err := w.TTY.WriteString(prompt)
	must(w.t, err)
	w.shows(prompt)
	if w.state() != w.cooked {
		w.t.Error("the terminal is still raw")
	}
	w.With(func(e *vt.Emulator) {
		if e.IsAltScreen() || e.CursorHidden() || w.modes[ansi.ModeBracketedPaste] {
			w.t.Errorf("left behind: alternate screen %t, hidden cursor %t, modes %v", e.IsAltScreen(), e.CursorHidden(), w.modes)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
