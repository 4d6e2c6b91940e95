//go:build unix

// Package pseudoterm is a terminal for tests and screenshots: a pseudo-terminal
// with an emulator where the window would be.
package pseudoterm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// A Terminal is safe for concurrent use, but only one caller may wait at a time.
type Terminal struct {
	// TTY is the end that a program uses.
	TTY *os.File

	window *os.File
	drawn  chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	output   strings.Builder
}

// Open returns a terminal of this size.
func Open(width, height int) (*Terminal, error) {
	window, tty, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("opening a pseudo-terminal: %w", err)
	}
	t := &Terminal{TTY: tty, window: window, drawn: make(chan struct{}, 1), emulator: vt.NewEmulator(width, height)}
	if err := t.Resize(width, height); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	// Both end with an error, when the terminal is closed.
	go func() { _, _ = io.Copy(display{t}, window) }()
	go func() { _, _ = io.Copy(window, t.emulator) }()
	return t, nil
}

type display struct{ *Terminal }

func (d display) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	select {
	case d.drawn <- struct{}{}:
	default:
	}
	d.output.Write(data)
	return d.emulator.Write(data)
}

// Start starts a command that has this as its controlling terminal, and as each
// standard stream that is not set.
func (t *Terminal) Start(cmd *exec.Cmd) error {
	if cmd.Stdin == nil {
		cmd.Stdin = t.TTY
	}
	if cmd.Stdout == nil {
		cmd.Stdout = t.TTY
	}
	cmd.Stderr = t.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: syscall.Stderr}
	return cmd.Start()
}

// Type sends bytes, as a keyboard would.
func (t *Terminal) Type(keys string) error {
	_, err := t.window.WriteString(keys)
	return err
}

// Resize changes the window's size.
func (t *Terminal) Resize(width, height int) error {
	t.With(func(e *vt.Emulator) { e.Resize(width, height) })
	return pty.Setsize(t.window, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// With lends out the emulator. Nothing is drawn meanwhile.
func (t *Terminal) With(use func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	use(t.emulator)
}

// Screen returns the text on the screen.
func (t *Terminal) Screen() (text string) {
	t.With(func(e *vt.Emulator) { text = e.String() })
	return text
}

// Output returns every byte that was sent to the screen.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// WaitFor waits until the screen shows all of these texts.
func (t *Terminal) WaitFor(ctx context.Context, texts ...string) error {
	for {
		screen := t.Screen()
		lacking := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
		if lacking < 0 {
			return nil
		}
		select {
		case <-t.drawn:
		case <-ctx.Done():
			return fmt.Errorf("waiting for %q: %w; the screen is:\n%s", texts[lacking], context.Cause(ctx), screen)
		}
	}
}

// Close closes the terminal.
func (t *Terminal) Close() error {
	// The emulator's own Close races with its Read.
	if answers, ok := t.emulator.InputPipe().(io.Closer); ok {
		defer answers.Close()
	}
	return errors.Join(t.TTY.Close(), t.window.Close())
}
